-- Among the first rows, the users with several rows who convert on all of them, and on only some.
SELECT count(*) FILTER (is_always), count(*) FILTER (NOT is_always)
FROM (
    SELECT bool_and(is_conversion) AS is_always
    FROM {table}
    WHERE rowid < 5000
    GROUP BY user_id
    HAVING count(*) > 1 AND bool_or(is_conversion)
)
