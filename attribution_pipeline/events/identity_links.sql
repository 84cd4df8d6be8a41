-- The maps as a graph: a node for each id, and a link each way between the ids of a row.
-- Users and addresses share their names, as they do in a log. Devices have their own.
CREATE OR REPLACE TEMP TABLE map_ids AS
SELECT map, row, identities.kind = 'device' AS is_device, coalesce(becomes, identities.id) AS id,
    CASE WHEN is_device THEN 2 WHEN identities.kind = 'email' OR contains(identities.id, '@') THEN 1 ELSE 0 END AS kind
FROM identities LEFT JOIN aliases
    ON aliases.id = identities.id AND aliases.kind = if(identities.kind = 'device', 'device', 'user')
-- What the logs show to be nobody's id is none here either.
WHERE identities.kind <> 'account' AND (aliases.id IS NULL OR becomes IS NOT NULL);

-- A device's only login is its owner too. The map may know that device by another of the person's ids.
INSERT INTO map_ids
WITH logins AS (
    SELECT row_number() OVER () AS row, device_id, any_value(user_id) AS login
    FROM {rows}
    WHERE user_id <> device_id AND device_id IN (SELECT id FROM map_ids WHERE is_device)
    GROUP BY device_id
    HAVING min(user_id) = max(user_id)
)
SELECT -1, row, true, device_id, 2 FROM logins UNION ALL SELECT -1, row, false, login, contains(login, '@')::INTEGER FROM logins;

CREATE OR REPLACE TEMP TABLE nodes AS
SELECT
    row_number() OVER (ORDER BY is_device, id) - 1 AS node, is_device, id, min(kind) AS kind,
    is_device AND (id IN (SELECT device_id FROM {rows}) OR id IN (SELECT user_id FROM {rows})) IS TRUE AS is_seen
FROM map_ids
GROUP BY is_device, id;

CREATE OR REPLACE TEMP TABLE links AS
WITH placed AS (SELECT map, row, node FROM map_ids JOIN nodes USING (is_device, id))
SELECT DISTINCT a.node AS one, b.node AS other FROM placed AS a JOIN placed AS b USING (map, row) WHERE one <> other;
