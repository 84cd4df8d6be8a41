-- The rows that another file supplies. Only rows of one day are ever compared.
WITH events AS NOT MATERIALIZED (
    SELECT
        *,
        -- The rows of an order were compared when it was settled, and must stay as they were judged.
        is_conversion AND conversion_id IS NOT NULL AS is_order,
        coalesce(device_id, user_id, account_id) AS visitor
    FROM {rows} JOIN exports USING (file)
    WHERE left_out[1] IS DISTINCT FROM {COPY}
), resent AS (
    -- Of the rows with one event id, the latest export's stands. Hashes only narrow the search.
    SELECT position FROM events
    WHERE event_id IS NOT NULL
        AND hash(event_id) IN (SELECT hash(event_id) FROM events GROUP BY ALL HAVING min(file) <> max(file))
    QUALIFY recency < max(recency) OVER (PARTITION BY event_id, {day})
), identified AS NOT MATERIALIZED (
    SELECT *, {ids} AS id FROM events ANTI JOIN resent USING (position)
), shared AS MATERIALIZED (
    SELECT *, {day} AS day FROM identified
    WHERE hash(id, occurred_at) IN (
        SELECT hash(id, occurred_at) FROM identified GROUP BY ALL HAVING min(file) <> max(file)
    )
), moments AS (
    -- What one file has of one person at one instant. A date is no instant, so there the source counts too.
    SELECT
        file, day, occurred_at, id,
        (
            is_conversion, goal_event, is_impression IS TRUE, coalesce(revenue < 0, false),
            CASE WHEN date_only AND NOT is_conversion THEN concat(channel, source) END
        ) AS kind,
        list(position) AS positions,
        {{
            has_order: bool_or(is_order), recency: any_value(recency), file: file, size: count(*),
            event_id: min(split_part(event_id, chr(31), 1))
        }} AS version
    FROM shared
    WHERE {corrects} AND NOT (id = '' AND date_only IS TRUE)
    GROUP BY file, day, occurred_at, id, kind
), restated AS (
    SELECT DISTINCT file, day, unnest(positions) AS position, standing.file AS later
    FROM (SELECT *, max(version) OVER (PARTITION BY id, occurred_at, kind) AS standing FROM moments)
    WHERE standing.file <> file AND standing.size >= version.size AND NOT version.has_order
        AND coalesce(standing.event_id = version.event_id, true)
), spans AS (
    SELECT file AS later, series, {day} AS day, min(occurred_at) AS first, max(occurred_at) AS last
    FROM events
    WHERE file IN (SELECT later FROM restated)
    GROUP BY ALL
), shared_hours AS (
    SELECT file, day, min(first) AS first, max(last) AS last, count(DISTINCT position) AS restated,
        bool_or(exports.series = spans.series) AS is_one_series
    FROM restated JOIN spans USING (later, day) JOIN exports USING (file)
    GROUP BY ALL
), exported_again AS (
    -- A later export has nearly all that an earlier one has of their hours. Other files meet by chance.
    SELECT shared_hours.file, day
    FROM shared_hours JOIN (
        SELECT file, occurred_at, {day} AS day FROM events ANTI JOIN resent USING (position) WHERE NOT is_order
    ) USING (file, day)
    WHERE occurred_at BETWEEN first AND last
    GROUP BY ALL
    HAVING any_value(restated) >= greatest(0.9 * count(*), if(any_value(is_one_series), 1, 2))
), corrected AS (
    SELECT position FROM restated SEMI JOIN exported_again USING (file, day)
), numbered AS (
    -- Any other row that several files hold counts as often as the file with the most copies has it.
    SELECT *, row_number() OVER (PARTITION BY file, {values} ORDER BY position) AS nth
    FROM shared ANTI JOIN corrected USING (position)
    WHERE id = coalesce(visitor, '') AND NOT is_order
)
FROM resent
UNION FROM corrected
UNION SELECT position FROM numbered QUALIFY file > min(file) OVER (PARTITION BY {values}, nth)
