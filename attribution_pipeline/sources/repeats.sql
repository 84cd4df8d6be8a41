-- Among the first rows, the users with several rows who convert on all of them, and on only some.
SELECT file, count(*) FILTER (is_always), count(*) FILTER (NOT is_always)
FROM (
    SELECT file, bool_and(is_conversion) AS is_always
    FROM {table}
    -- The hashes only narrow the search.
    WHERE {is_early} AND hash(file, user_id) IN (
        SELECT hash(file, user_id) FROM {table} WHERE is_conversion AND {is_early}
    )
    GROUP BY file, user_id
    HAVING count(*) > 1 AND bool_or(is_conversion)
)
GROUP BY file
