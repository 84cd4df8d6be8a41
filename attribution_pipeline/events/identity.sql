-- A row without a user takes that of its device's next login within the lookback, else of its last.
-- Some trackers fill in the device's id for the user's, and that is no login.
WITH known_devices AS (
    SELECT DISTINCT device_id FROM {events} WHERE user_id <> device_id
), beside_logins AS (
    SELECT
        *,
        CASE WHEN user_id <> device_id THEN {login} END AS login,
        CASE WHEN login IS NOT NULL THEN epoch_us(occurred_at) END AS login_at,
        first_value(login IGNORE NULLS) OVER onward AS next_login,
        first_value(login_at IGNORE NULLS) OVER onward - epoch_us(occurred_at) AS until_next,
        last_value(login IGNORE NULLS) OVER so_far AS last_login,
        epoch_us(occurred_at) - last_value(login_at IGNORE NULLS) OVER so_far AS since_last,
        CASE WHEN until_next <= {lookback} THEN next_login WHEN since_last <= {lookback} THEN last_login END AS nearest
    FROM {events} SEMI JOIN known_devices USING (device_id)
    WINDOW
        device AS (PARTITION BY device_id ORDER BY occurred_at, is_conversion, position),
        onward AS (device ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING),
        so_far AS (device ROWS UNBOUNDED PRECEDING)
), joined AS (
    SELECT * EXCLUDE (login, login_at, next_login, until_next, last_login, since_last, nearest) REPLACE ({from_nearest})
    FROM beside_logins
    UNION ALL BY NAME
    FROM {events} ANTI JOIN known_devices USING (device_id)
)
-- The prefix keeps device 7 apart from user 7.
SELECT * REPLACE (coalesce(user_id, 'device:' || device_id) AS user_id) FROM joined
