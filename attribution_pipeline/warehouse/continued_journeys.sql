-- A day's file holds each journey as it stood that evening. `continued_on` is the day of its next state.
SELECT journey.*, later.day AS continued_on
FROM {days} AS journey
LEFT JOIN (SELECT user_id, continues, goal, day FROM {days} WHERE continues IS NOT NULL) AS later
    ON later.user_id = journey.user_id
    AND later.continues = CASE WHEN NOT journey.converted THEN journey.ended_at END
    AND later.goal IS NOT DISTINCT FROM journey.goal
