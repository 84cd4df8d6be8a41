"""What careful reading costs, against a bare typed DuckDB read of the same simulated log.

python benchmarks/reading.py [ROWS]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from attribution_pipeline.core.sql import Database, connect, literal
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources import open_source, read_events

REPEATS = 3
CHANNELS = ["Email", "Paid Search", "Direct", "Display", "Organic Search", "Referral", "Paid Social", "Video"]
LOG = """
SELECT
    'u' || hash(i) % ({rows} // 5) AS user_id,
    TIMESTAMP '2026-01-01' + to_seconds((hash(i, 1) % 7776000)::BIGINT) AS timestamp,
    CASE WHEN i % 30 > 0 THEN {channels}[1 + (hash(i, 2) % 8)::INT] END AS channel,
    (i % 30 = 0)::INT AS conversion,
    CASE WHEN i % 30 = 0 THEN i % 19997 / 100 END AS revenue
FROM range({rows}) AS rows(i)
"""
TYPES = "{user_id: VARCHAR, timestamp: TIMESTAMP, channel: VARCHAR, conversion: BOOLEAN, revenue: DOUBLE}"


def read_bare(path: Path, db: Database) -> None:
    text = f"read_csv({literal(path)}, auto_detect = false, header = true, columns = {TYPES})"
    db.execute(f"CREATE TABLE events AS FROM {text if path.suffix == '.csv' else literal(path)}")


def read_with_care(path: Path, zone: str, db: Database) -> None:
    read_events(db, open_source(path, Settings.model_validate({"input": {"timezone": zone}})), "events")


def seconds(read: Callable[[Database], None]) -> tuple[float, float]:
    """Wall and CPU time."""
    with connect() as db:
        wall, cpu = time.perf_counter(), time.process_time()
        read(db)
        return time.perf_counter() - wall, time.process_time() - cpu


def compare(label: str, path: Path, zone: str = "UTC") -> None:
    readers = (partial(read_bare, path), partial(read_with_care, path, zone))
    runs = [[seconds(read) for read in readers] for _ in range(REPEATS)]
    (bare_wall, bare_cpu), (wall, cpu) = (map(min, zip(*it, strict=True)) for it in zip(*runs, strict=True))
    print(
        f"{label:<28} bare {bare_wall:6.3f} s, ours {wall:6.3f} s: "
        f"{wall / bare_wall:.2f}x wall, {cpu / bare_cpu:.2f}x CPU ({cpu:.3f} s)"
    )


def main(rows: int) -> None:
    with TemporaryDirectory() as folder:
        csv, parquet, small = (Path(folder, name) for name in ("log.csv", "log.parquet", "small.csv"))
        with connect() as db:
            for path, count in ((csv, rows), (parquet, rows), (small, 1000)):
                db.execute(f"COPY ({LOG.format(rows=count, channels=literal(CHANNELS))}) TO {literal(path)}")
        compare(f"CSV, {rows:,} rows", csv)
        compare("the same in Europe/Berlin", csv, "Europe/Berlin")
        compare("the same as Parquet", parquet)
        compare("CSV, 1,000 rows", small)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
