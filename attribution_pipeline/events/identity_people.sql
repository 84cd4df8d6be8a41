-- Each person goes by their first user id, else their first address, else their first device.
CREATE OR REPLACE TEMP TABLE named_nodes AS
SELECT *, first(id) OVER (PARTITION BY person ORDER BY kind, id) AS name,
    first(is_device) OVER (PARTITION BY person ORDER BY kind, id) AS is_anonymous,
    count(*) OVER (PARTITION BY person) > 1 AS is_joined
FROM nodes JOIN people USING (node);

CREATE OR REPLACE TEMP TABLE mapped_ids AS
SELECT 'mapped_user' AS kind, id, name AS becomes
FROM named_nodes
-- A log's only column of ids can hold devices under any name. But device 7 is not user 7.
WHERE is_joined AND (NOT is_device OR (id NOT SIMILAR TO '\d+' AND id NOT IN (SELECT id FROM nodes WHERE NOT is_device)))
UNION ALL
SELECT if({has_logins} AND NOT is_anonymous, 'owner', 'mapped_device'), id, name
FROM named_nodes
WHERE is_joined AND is_device;

-- A person's last row in the maps names their account.
CREATE OR REPLACE TEMP TABLE mapped_accounts AS
WITH found AS (
    SELECT name, is_anonymous, arg_max(account.id, (map, row)) AS account
    FROM (FROM identities WHERE kind = 'account') AS account
    JOIN map_ids USING (map, row)
    JOIN named_nodes ON named_nodes.is_device = map_ids.is_device AND named_nodes.id = map_ids.id
    WHERE NOT is_dropped
    GROUP BY ALL
), placed AS (
    -- Without logins, a person's id can stand in either column.
    SELECT *, unnest(if({has_logins}, [is_anonymous], [true, false])) AS is_device FROM found
)
SELECT if(is_device, 'devices_account', 'users_account') AS kind, name AS id, arg_min(account, is_anonymous) AS becomes
FROM placed
GROUP BY ALL;
