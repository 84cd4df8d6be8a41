-- The rows of spend that stand, and rows of none on the other days that their file spans.
WITH named AS (
    SELECT *, coalesce({platform}, exporter, lower(source)) AS platform
    FROM spend_files JOIN spend_exports USING (file)
), payers AS (
    -- Where the platform is not known, only the campaign can say whose days these are.
    SELECT
        file, platform, channel, source, medium, exporter_source, segments,
        CASE WHEN platform IS NULL AND channel IS NULL THEN campaign END AS campaign,
        list(DISTINCT day) AS days
    FROM named
    GROUP BY file, platform, channel, source, medium, exporter_source, segments, 8
), spans AS (
    SELECT file, list_transform(generate_series(min(day), max(day), INTERVAL 1 DAY), lambda it: it::DATE) AS span
    FROM named
    GROUP BY file
)
SELECT day, {keys}, platform, exporter_source, spend FROM named ANTI JOIN replaced_spend USING (position)
UNION ALL BY NAME
SELECT unnest(list_filter(span, lambda it: NOT list_contains(days, it))) AS day, payers.* EXCLUDE (file, days), 0 AS spend
FROM payers JOIN spans USING (file)
ORDER BY ALL
