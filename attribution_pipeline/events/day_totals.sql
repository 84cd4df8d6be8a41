-- Every time zone's days begin on a quarter hour, so the slow calendar runs only on these few groups.
WITH quarters AS (
    SELECT
        {file} AS file,
        floor(epoch_us(occurred_at) / 900000000)::BIGINT AS quarter,
        count(*) AS rows,
        fsum({revenue}) AS revenue,
        count(*) FILTER ({is_sale}) AS sales,
        count(*) FILTER ({is_not_won}) AS not_won,
        min({place}) AS first,
        sum({hash}) AS hashes,
        sum({hash} % 2147483647 * {place}) AS placed,
        sum({hash} % 2147483647) AS weight
    FROM {rows}
    GROUP BY ALL
)
SELECT
    file,
    {day} AS day,
    sum(rows)::BIGINT,
    coalesce(fsum(revenue ORDER BY quarter), 0),
    -- Places count from the day's first row, so rows added or dropped on other days change nothing.
    md5(sum(hashes) || ' ' || sum(placed) - min(first) * sum(weight))[:16],
    sum(sales)::BIGINT,
    sum(not_won)::BIGINT
FROM quarters
GROUP BY ALL
ORDER BY ALL
