-- Of the rows that repeat an outcome, the latest keeps it.
UPDATE {table} AS touches
SET
    is_conversion = outcome.is_last,
    revenue = CASE WHEN outcome.is_last THEN outcome.revenue END,
    conversion_id = CASE WHEN outcome.is_last THEN coalesce(touches.conversion_id, touches.journey_id) END
FROM (
    SELECT
        rowid AS place,
        rowid = arg_max(rowid, (occurred_at, rowid)) OVER journey AS is_last,
        arg_max(revenue, (revenue <> 0, occurred_at, rowid)) OVER journey AS revenue
    FROM {table}
    WHERE is_conversion AND journey_id IS NOT NULL
    WINDOW journey AS (PARTITION BY file, user_id, journey_id, conversion_id)
) AS outcome
WHERE touches.rowid = outcome.place;
