-- Each stored row with the windows that hold it, numbered by their last day from the first of a run.
-- A row is in a window from its own day on, until it is too old or a later row continues it.
SELECT
    journey.*,
    greatest(journey.day - {first_end}::DATE, 0)::INTEGER AS first_window,
    least(
        journey.day + {window_days} - 1 - {first_end}::DATE, later.day - 1 - {first_end}::DATE, {windows} - 1
    )::INTEGER AS last_window
FROM {days} AS journey
LEFT JOIN (SELECT user_id, continues, day FROM {days} WHERE continues IS NOT NULL) AS later
    ON later.user_id = journey.user_id AND later.continues = if(journey.converted, NULL, journey.ended_at)
WHERE first_window <= last_window
