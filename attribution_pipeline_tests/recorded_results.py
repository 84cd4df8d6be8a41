"""What the reader and each asset make of a fixed project, beside the version that made it.

After raising a version, record anew: python -m attribution_pipeline_tests.recorded_results
"""

import json
import random
import sys
from datetime import datetime, timedelta
from math import floor, isfinite
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from attribution_pipeline.core.atomic import digest
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.project import READER_VERSION, Project
from attribution_pipeline_tests.projects import add_file, build, configure, day, events_of

RECORD = Path(__file__).with_suffix(".json")
READER = "READER_VERSION"
_SOURCES = {"Email": "newsletter,email", "Paid Search": "google,cpc", "Paid Social": "facebook,paid_social"}


def write_project(folder):
    """Awkward rows, and visits that cause enough orders for every model to give an estimate."""
    inputs = {"spend": ["spend.csv"], "experiments": ["tests.csv"]}
    configure(folder, input=inputs, schedule={"start": day(8), "window_days": 7})
    for name, days in (("first.csv", range(6)), ("second.csv", range(5, 10))):
        add_file(folder, name, "".join(events_of(day(n), rows=20) for n in days))
    rng, visits = random.Random(0), ["user_id,timestamp,utm_source,utm_medium,conversion,revenue\n"]
    for user in range(900):
        for _ in range(1 + user % 3):
            number, minutes = int(rng.random() * 3), int(rng.random() * 9 * 1440)
            time = datetime.combine(day(0), datetime.min.time()) + timedelta(minutes=minutes)
            visits.append(f"v{user},{time},{[*_SOURCES.values()][number]},0,\n")
            if rng.random() < 0.1 * (1 + number):
                visits.append(f"v{user},{time + timedelta(minutes=5 + user)},,,1,{20 + user % 7}\n")
    (folder / "events/visits.csv").write_text("".join(visits))
    spend = (f"{day(n)},{channel},{n + len(channel)}.50\n" for n in range(10) for channel in _SOURCES)
    (folder / "spend.csv").write_text("date,channel,spend\n" + "".join(spend))
    test = f"channel,start,end,incremental_conversions,standard_error\nEmail,{day(1)},{day(5)},30,8\n"
    (folder / "tests.csv").write_text(test)
    return folder


def results_of(folder):
    """An asset's version covers its settings and all that it reads, since those rebuild it too."""
    files = sorted(it for it in folder.rglob("*.csv") if "warehouse" not in it.relative_to(folder).parts)
    inputs = digest([it.read_text() for it in files])
    build(folder)
    pipeline = Pipeline(project := Project.open(folder), ASSETS)
    recipes, store = pipeline.recipes, pipeline.store
    read = [pq.read_table(FileCache(project).rows_of(it)) for it in recipes.inputs.files]
    made = {READER: (f"{READER_VERSION}-{project.reading_key[:8]}", read)}
    for asset in ASSETS:
        tables = [store.read(it.name, store.partitions(it.name)) for it in asset.tables]
        made[asset.name] = (recipes.versions.whole(asset), tables)
    return {
        name: {"version": version, "inputs": inputs, "rows": digest([*map(_rounded_rows, tables)])}
        for name, (version, tables) in made.items()
    }


def unversioned_changes(recorded, results):
    return [
        f"{name} gives other rows under the same version. "
        f"Raise {'it' if name == READER else 'its code_version'}, so that stored projects get them too."
        for name, now in results.items()
        if name in recorded and [key for key in now if now[key] != recorded[name][key]] == ["rows"]
    ]


def record(results, file):
    if problems := unversioned_changes(json.loads(file.read_text()) if file.exists() else {}, results):
        sys.exit("\n".join(problems))
    lines = (f"  {json.dumps(name)}: {json.dumps(it)}" for name, it in results.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _rounded_rows(table):
    return table.column_names, sorted(json.dumps(_rounded([*row.values()])) for row in table.to_pylist())


def _rounded(value):
    if isinstance(value, list):
        return [*map(_rounded, value)]
    if isinstance(value, float) and isfinite(value):
        # Exact figures often lie halfway, where the last bit would decide. None lies at this odd place.
        return floor(value * 1000 + 0.4142135)
    return value.timestamp() if isinstance(value, datetime) else str(value)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        record(results_of(write_project(Path(scratch))), RECORD)
