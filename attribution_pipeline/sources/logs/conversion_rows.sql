-- One new row for each outcome, at the time of the conversion. The rows that repeated it stay as touches.
INSERT INTO {table} BY NAME
SELECT
    {extras}
    file,
    min(user_id) AS user_id,
    conversion_time AS occurred_at,
    conversion_id,
    true AS is_conversion,
    arg_max(revenue, (revenue <> 0, occurred_at, rowid)) AS revenue
FROM {table}
WHERE is_conversion AND conversion_time IS NOT NULL
GROUP BY file, {person}, conversion_time, conversion_id
ORDER BY min(rowid);

UPDATE {table}
SET is_conversion = false, revenue = NULL, conversion_id = NULL
WHERE is_conversion AND conversion_time IS NOT NULL;
