-- For each pair of files, the earlier one's rows for which the next later one has a figure too.
WITH earlier AS (
    SELECT file, recency, coalesce(day, DATE '1900-01-01') AS day, lower({earlier_key}::VARCHAR) AS key,
        fsum(spend) AS spend, list(position) AS positions
    FROM spend_files JOIN spend_exports USING (file)
    WHERE list_contains({earlier}::INTEGER[], file)
    GROUP BY ALL
), later AS (
    SELECT file, recency, coalesce(day, DATE '1900-01-01') AS day, lower({later_key}::VARCHAR) AS key, fsum(spend) AS spend
    FROM spend_files JOIN spend_exports USING (file)
    WHERE list_contains({later}::INTEGER[], file)
    GROUP BY ALL
), ended AS (
    SELECT *, day = max(day) OVER (PARTITION BY file) AS is_last_day FROM earlier
)
SELECT
    ended.file,
    later.file,
    count(DISTINCT ended.day),
    fsum(ended.spend),
    -- The usual difference. An export that is made before midnight has only part of its last day.
    median(CASE
        WHEN is_last_day AND ended.spend < later.spend AND ended.day < (SELECT max(day) FROM later) THEN 0
        ELSE coalesce(abs(ended.spend - later.spend) / nullif(greatest(abs(ended.spend), abs(later.spend)), 0), 0)
    END),
    flatten(list(positions))
FROM ended ASOF JOIN later ON ended.day = later.day AND ended.key = later.key AND ended.recency < later.recency
GROUP BY ALL
ORDER BY 1, 2
