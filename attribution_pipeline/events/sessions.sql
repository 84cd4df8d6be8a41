-- A session makes a touch when it opens, and another whenever it shows a new source.
WITH visits AS (
    SELECT *, coalesce(device_id, user_id, account_id) AS visitor, epoch_us(occurred_at) AS instant
    FROM {events}
    WHERE is_visit AND coalesce(device_id, user_id, account_id) IS NOT NULL
), marked AS (
    SELECT
        *,
        -- Coming back from paying continues the visit before it, even in a new session.
        coalesce({resumes} AND instant - lag(instant) OVER (
            PARTITION BY visitor ORDER BY instant, is_conversion, position
        ) <= {day_length}, false) AS goes_on,
        NOT goes_on AND (is_page_view IS NOT TRUE OR coalesce(
            instant - lag(instant) OVER session > if(session_id IS NULL, {idle}, {day_length}), true
        )) AS opens,
        -- A page that is never reloaded keeps the referrer that it was opened with.
        coalesce(is_referred AND referrer_code = lag(referrer_code) OVER session, false) AS is_stale,
        has_source AND NOT goes_on AND (opens OR NOT is_stale) AS is_sourced
    FROM visits
    WINDOW session AS (PARTITION BY visitor, session_id ORDER BY instant, is_conversion, position)
), compared AS (
    SELECT
        *,
        last_value(CASE WHEN opens OR is_sourced THEN (instant, origin_code, campaign_code) END IGNORE NULLS)
            OVER (session ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before,
        first_value(CASE WHEN opens OR is_sourced OR is_conversion THEN if(is_sourced AND NOT opens, instant, -1) END IGNORE NULLS)
            OVER (session ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS next_source_at
    FROM marked
    WINDOW session AS (PARTITION BY visitor, session_id ORDER BY instant, is_conversion, position)
)
SELECT {kept}, CASE
    -- A source that comes just after the opening is the opening's own. A day never depends on the next.
    WHEN opens AND NOT has_source AND NOT is_conversion
        AND next_source_at - instant BETWEEN 0 AND if(starts_session, {idle}, {moment}) AND {next_day} = {day}
        THEN {same_session}
    WHEN opens THEN label
    WHEN is_sourced AND coalesce(
        instant - before[1] > {day_length} OR origin_code <> before[2] OR campaign_code <> before[3], before IS NULL
    ) THEN label
    ELSE {same_session}
END AS label
FROM compared
UNION ALL
SELECT {kept}, label FROM {events} WHERE is_visit IS NOT TRUE OR coalesce(device_id, user_id, account_id) IS NULL
