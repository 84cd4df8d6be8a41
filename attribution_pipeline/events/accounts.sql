-- The account of each person's rows that name none: the map's, else that of the person's latest row with one.
WITH named AS (
    SELECT
        if(user_id IS NULL, 'devices_account', 'users_account') AS kind,
        coalesce(user_id, device_id) AS id,
        arg_max(account_id, (occurred_at, position)) AS becomes
    FROM {rows}
    WHERE account_id IS NOT NULL AND coalesce(user_id, device_id) IS NOT NULL
    GROUP BY ALL
), placed AS (
    -- Without logins, a person's id can stand in either column.
    SELECT unnest(if({has_logins}, [kind], ['devices_account', 'users_account'])) AS kind, id, becomes FROM named
)
FROM mapped_accounts
UNION ALL
SELECT kind, id, min(becomes) FROM placed ANTI JOIN mapped_accounts USING (kind, id) GROUP BY ALL
