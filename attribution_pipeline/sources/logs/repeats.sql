-- Of the users who convert and have several rows: those who have one outcome on several different touches,
-- and those who show that the file does not repeat outcomes.
SELECT file, count(*) FILTER (is_repeated AND touches > 1), count(*) FILTER (NOT is_repeated)
FROM (
    SELECT file, bool_and(is_conversion) AND {is_one_order} AS is_repeated, count(DISTINCT hash({touch})) AS touches
    FROM {table}
    -- The hashes only narrow the search.
    WHERE {among_rows} AND hash(file, user_id) IN (
        SELECT hash(file, user_id) FROM {table} WHERE is_conversion AND {among_rows}
    )
    GROUP BY file, user_id
    HAVING count(*) > 1 AND bool_or(is_conversion)
)
GROUP BY file
