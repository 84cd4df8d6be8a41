-- Each stored row with the windows that hold it, numbered by their last day from the first of a run.
-- A row is in a window from its own day on, until it is too old or a later row continues it.
SELECT
    * EXCLUDE (continued_on),
    greatest(day - {first_end}::DATE, 0)::INTEGER AS first_window,
    (least(day + {window_days}, continued_on, {last_end}::DATE + 1) - 1 - {first_end}::DATE)::INTEGER AS last_window
FROM {continued}
WHERE first_window <= last_window
