"""What reading from Postgres costs: a report against a bare fetch and a report from Parquet, and a new day.

python benchmarks/databases.py [EVENTS]

It starts its own server on loopback, and needs the extra `dev`.
"""

import json
import os
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from inputs import FIRST_DAY, log_query, write_log
from measuring import ATTRIBUTION, heading, in_turns, row, run

sys.path.append(str(Path(__file__).parent.parent))
from attribution_pipeline.core.sql import connect
from attribution_pipeline_tests.servers import load_rows, postgres_server, run_sql

REPEATS, DAYS = 2, 30
SETTINGS = """
[[sources]]
kind = "events"
database = "env:SHOP_DB"
table = "events"
"""
BARE_FETCH = """
import os, adbc_driver_postgresql.dbapi as driver
with driver.connect(os.environ["SHOP_DB"]) as connection, connection.cursor() as cursor:
    print(len(cursor.execute("SELECT * FROM events").fetch_arrow_table()))
"""
FETCH = """
import sys
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.warehouse.project import Project
pipeline = Pipeline(Project.open(sys.argv[1]), ASSETS)
with pipeline.writing(print):
    pipeline.fetch(print)
"""


def main(events: int) -> None:
    with (
        TemporaryDirectory() as scratch,
        postgres_server("-c wal_level=minimal -c max_wal_senders=0") as server,
    ):
        os.environ["SHOP_DB"] = url = server.url()
        folder, last = Path(scratch), FIRST_DAY + timedelta(DAYS - 1)
        (folder / "attribution.toml").write_text(SETTINGS)
        file = write_log(folder / "events.parquet", events, DAYS)
        with connect(2_000_000_000) as db:
            load_rows(url, "events", db.sql(log_query(events, DAYS)).to_arrow_reader(100_000))
        run_sql(url, "VACUUM (FREEZE, ANALYZE) events")
        report = [*ATTRIBUTION, "report", "--format", "json"]
        ours, bare, parquet = in_turns(
            REPEATS,
            partial(run, [*report, "--config", folder / "attribution.toml"]),
            partial(run, [sys.executable, "-c", BARE_FETCH]),
            partial(run, [*report, file]),
        )
        one, other = ([it["revenue"] for it in json.loads(cost.output)] for cost in (ours, parquet))
        if not np.allclose(one, other, rtol=1e-9):
            raise SystemExit("The table and the file gave different credit.")
        heading(f"{events:,} events", "Cost", "Against", "Ratio")
        ratio = ours.seconds / (bare.seconds + parquet.seconds)
        row(
            "A report from Postgres",
            ours,
            f"a bare fetch: {bare}; a report from Parquet: {parquet}",
            f"{ratio:.2f}x",
        )

        fetch = partial(run, [sys.executable, "-c", FETCH, folder])
        heading("A refresh's fetch", "Cost", "Brought")
        for name, change in {
            "The first": None,
            "Nothing changed": None,
            "One new day": f"""INSERT INTO events SELECT user_id, "timestamp" + '1 day', channel,
                conversion, revenue FROM events WHERE "timestamp" >= '{last}'""",
        }.items():
            if change:
                run_sql(url, change)
            cost = fetch()
            row(name, cost, cost.output.strip() or "nothing")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
