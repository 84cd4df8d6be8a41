-- The orders that have an amount on several items, and those of them whose amounts differ.
SELECT file, count(*), count(*) FILTER (amounts > 1)
FROM (
    SELECT file, count(DISTINCT revenue) AS amounts
    FROM {table}
    WHERE is_conversion AND revenue > 0 AND conversion_id IS NOT NULL
    GROUP BY file, conversion_id, user_id
    HAVING count(DISTINCT item) > 1
)
GROUP BY file
