-- The keys of the listed ids, and of all that are the same person's. Each says which listed id it came from.
WITH RECURSIVE seen AS MATERIALIZED (
    SELECT DISTINCT user_id, email, device_id, account_id FROM {rows}
), logins AS (
    -- Who was on each device, once each person goes by one name.
    SELECT DISTINCT user_id AS person, device_id FROM {logins} WHERE user_id <> device_id
), shared AS (
    SELECT kind, id FROM renamed WHERE becomes IS NULL
), pairs AS (
    SELECT {renamed_id} AS one, {renamed_to} AS other FROM renamed WHERE becomes IS NOT NULL
    UNION ALL
    SELECT user_id, email FROM seen
    WHERE user_id <> email AND user_id NOT IN (SELECT id FROM shared WHERE kind = 'user')
    QUALIFY count(DISTINCT user_id) OVER (PARTITION BY email) <= {most_ids}
), devices AS (
    SELECT person, {device} AS device, count(*) OVER (PARTITION BY device_id) = 1 AS is_theirs_alone
    FROM logins WHERE device_id NOT IN (SELECT id FROM shared WHERE kind = 'device')
), links AS MATERIALIZED (
    FROM pairs UNION SELECT other, one FROM pairs
    -- A device that two people logged in on goes with either, but does not lead to the other.
    UNION SELECT person, device FROM devices
    UNION SELECT device, person FROM devices WHERE is_theirs_alone
), known AS (
    SELECT DISTINCT kind, id FROM (
        SELECT unnest(['user', 'user', 'device', 'account']) AS kind, unnest([user_id, email, device_id, account_id]) AS id
        FROM seen
        UNION ALL SELECT if(kind = 'email', 'user', kind), id FROM mapped
    )
    WHERE id IN (FROM listed)
), meant AS (
    -- A number is a user's if any user has it. Without logins, users and devices are one kind.
    SELECT id, coalesce(kind, 'user') AS kind, kind IS NOT NULL AS is_known FROM listed LEFT JOIN known USING (id)
    QUALIFY rank() OVER (PARTITION BY id ORDER BY kind = 'account', kind = 'device' AND {has_logins}) = 1
), found(listed_id, is_known, key) AS (
    SELECT id, is_known, {listed_key} FROM meant
    UNION
    SELECT listed_id, is_known, other FROM found JOIN links ON one = key
)
FROM found
