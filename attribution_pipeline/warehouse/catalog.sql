CREATE OR REPLACE VIEW journeys AS
SELECT * EXCLUDE (continues, continued_on) FROM {continued} WHERE continued_on IS NULL;

-- A window whose rows are not stored is summed from the journeys that stood on its last day.
-- It has no rows while those are built with different settings or code, as after a partial backfill.
CREATE OR REPLACE VIEW paths AS
WITH unstored AS (
    SELECT day - (settings."schedule.window_days" - 1) AS window_start, day AS window_end
    FROM read_json({paths_manifest}, format = 'array', hive_partitioning = false, columns = {{
        day: 'DATE', "rows": 'BIGINT', settings: 'STRUCT("schedule.window_days" INTEGER)'
    }})
    WHERE "rows" = 0
), windows AS (
    SELECT window_start, window_end
    FROM unstored JOIN read_json({journeys_manifest}, format = 'array', hive_partitioning = false, columns = {{
        day: 'DATE', code: 'VARCHAR', settings: 'JSON'
    }}) ON day BETWEEN window_start AND window_end
    GROUP BY ALL
    HAVING count(DISTINCT concat(code, settings)) = 1
), held AS (
    FROM {continued} JOIN windows
        ON day BETWEEN window_start AND window_end AND coalesce(continued_on, DATE '9999-01-01') > window_end
)
FROM {stored_paths} UNION ALL {summed_paths};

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
