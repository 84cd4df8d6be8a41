WITH periods AS (
    SELECT *, {first} AS start, coalesce({last} - {first}, 0) + 1 AS days FROM {table}
), spread AS (
    SELECT start + unnest(range(days))::INTEGER AS day, {keys}, names, coalesce(spend, 0) / days AS spend
    FROM periods
)
FROM spread
-- The file spans its title's period even if nothing was spent at either end.
UNION ALL
SELECT edge, row.* EXCLUDE (day) REPLACE (0 AS spend)
FROM unnest([{edges}]) AS edges(edge), (FROM spread LIMIT 1) AS row
WHERE edge NOT IN (SELECT day FROM spread)
    AND (SELECT bool_and(day BETWEEN least({edges}) AND greatest({edges})) FROM spread)
