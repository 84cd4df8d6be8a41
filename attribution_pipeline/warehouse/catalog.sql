-- A day's file holds each journey as it stood that evening. Only the last state of each is shown.
CREATE OR REPLACE VIEW journeys AS
SELECT * EXCLUDE (continues) FROM {journeys} AS journey
WHERE converted OR NOT EXISTS (
    SELECT 1 FROM {journeys} AS later WHERE later.user_id = journey.user_id AND later.continues = journey.ended_at
        AND later.goal IS NOT DISTINCT FROM journey.goal
);

CREATE OR REPLACE VIEW attribution_latest AS
SELECT * FROM attribution_report
QUALIFY rank() OVER (ORDER BY last_day_has_events DESC, window_end DESC) = 1;

CREATE OR REPLACE VIEW partitions AS
SELECT table_name, day, "rows", built_at, stamp, settings, coalesce(files, inputs) AS inputs
FROM (
    SELECT parse_path(filename)[-2] AS table_name, *
    FROM read_json({manifests}, format = 'array', filename = true, hive_partitioning = false, columns = {{
        day: 'DATE', "rows": 'BIGINT', built_at: 'TIMESTAMPTZ', stamp: 'VARCHAR', settings: 'JSON', inputs: 'VARCHAR'
    }})
) AS built
LEFT JOIN read_json({names}, format = 'array', hive_partitioning = false, columns = {{
    table_name: 'VARCHAR', day: 'DATE', files: 'VARCHAR'
}}) AS named USING (table_name, day);

CREATE OR REPLACE VIEW quarantine AS
SELECT * FROM read_json({quarantine}, format = 'array', hive_partitioning = false, columns = {{
    file: 'VARCHAR', line: 'BIGINT', "column": 'VARCHAR', value: 'VARCHAR', problem: 'VARCHAR'
}});
