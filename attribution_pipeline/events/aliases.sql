-- The ids that stand for another one, or for nobody.
WITH logins AS (
    SELECT user_id, device_id, min(epoch(occurred_at)) AS first, max(epoch(occurred_at)) AS last
    FROM {rows}
    WHERE user_id <> device_id
    GROUP BY ALL
), shared_users AS (
    -- Some browsers drop a cookie after a week, so a loyal customer gains a device that often.
    SELECT user_id FROM logins GROUP BY ALL HAVING count(*) > {max_devices} + (max(last) - min(first)) / 604800
), shared_devices AS (
    SELECT device_id FROM logins ANTI JOIN shared_users USING (user_id) GROUP BY ALL HAVING count(*) > {max_devices}
), addresses AS (
    -- An order that is known by email joins the visits of the user who has that address.
    SELECT email, list(DISTINCT user_id) AS ids, arg_min(user_id, (is_list, user_id)) AS person
    FROM {rows} JOIN exports USING (file) ANTI JOIN shared_users USING (user_id)
    WHERE user_id <> email
    GROUP BY email
    HAVING len(ids) <= {most_ids}
), renamed AS (
    SELECT id AS user_id, min(person) AS becomes
    FROM (SELECT unnest(list_append(ids, email)) AS id, person FROM addresses)
    GROUP BY ALL
    HAVING user_id <> becomes
)
SELECT 'user' AS kind, user_id AS id, becomes FROM renamed {only_those_in_use}
WHERE user_id NOT IN (FROM shared_users)
UNION ALL SELECT 'user', user_id, NULL FROM shared_users
UNION ALL SELECT 'device', device_id, NULL FROM shared_devices
