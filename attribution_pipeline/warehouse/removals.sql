-- For each file that has gone, and each of its days: what it held, and how much of that no present file holds.
WITH rows AS (
    SELECT file_index AS file, {day} AS on_day, hash({row}) AS row_hash, {sells} AS sells, abs({amount}) AS amount
    FROM {files}
), in_each_file AS (
    SELECT file, row_hash, min(on_day) AS on_day, count(*) AS copies, bool_or(sells) AS sells, fsum(amount) AS amount
    FROM rows
    GROUP BY ALL
), present AS (
    SELECT row_hash, max(copies) AS copies, count(amount) > 0 AS has_amount FROM in_each_file WHERE file >= {gone} GROUP BY ALL
), compared AS (
    SELECT was.*, greatest(was.copies - coalesce(present.copies, 0), 0) AS lost, has_amount
    FROM in_each_file AS was LEFT JOIN present USING (row_hash)
    WHERE file < {gone}
)
SELECT
    file, on_day,
    {{
        "rows": [sum(lost), sum(copies)]::DOUBLE[],
        orders: [sum(lost) FILTER (sells), sum(copies) FILTER (sells)]::DOUBLE[],
        revenue: [fsum(if(has_amount, amount * lost / copies, amount)) FILTER (sells), fsum(amount) FILTER (sells)]
    }}
FROM compared
WHERE on_day IS NOT NULL
GROUP BY ALL
ORDER BY on_day, file
