"""Small projects for the tests, and ways to build and to read them."""

import random
import shutil
from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pandas as pd
import pyarrow.parquet as pq
from click.testing import CliRunner

from attribution_pipeline.cli import main
from attribution_pipeline.core.sql import OFFLINE
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline, Scope
from attribution_pipeline.settings.template import as_toml
from attribution_pipeline.warehouse.project import Project

QUICK = {"model": {"models": ["markov"], "intervals": False}}
TABLES = [table for asset in ASSETS for table in asset.tables]
HEADER = "user_id,device_id,timestamp,channel,conversion,revenue,conversion_id\n"
# Berlin's clocks go forward on 29 March 2026.
FIRST_DAY = date(2026, 3, 22)
DEFAULTS = {
    "input": {"events": ["events"], "timezone": "Europe/Berlin"},
    "journeys": {"lookback_days": 2},
    "schedule": {"window_days": 4, "start": FIRST_DAY + timedelta(2)},
}


def day(number):
    return FIRST_DAY + timedelta(number)


def events_of(when, seed=0, rows=60, logins=True):
    """A day's rows, with ties, repeated orders, refunds, odd spellings and rows that only have a device."""
    rng = random.Random(f"{when} {seed}")
    lines = []
    for _ in range(rows):
        person = rng.randrange(45)
        user = f"u{person}" if not logins or rng.random() < 0.4 else ""
        device = f"d{person % 40}" if logins else ""
        # In UTC, and within the local day.
        time = datetime.combine(when, datetime.min.time()) + timedelta(hours=rng.randrange(-1, 22))
        channel = rng.choice(["Email", "Email", "email", "Search", "Social", "Direct"])
        converts = rng.random() < 0.2
        order = f"1,{rng.choice([-5, 10, 19.99, 250])},o{person}-{rng.randrange(12)}" if converts else "0,,"
        lines.append(
            f"{user},{device},{time}Z,{'' if converts and rng.random() < 0.7 else channel},{order}\n"
        )
    return "".join(lines)


def configure(folder, **sections):
    merged = {name: DEFAULTS.get(name, {}) | sections.get(name, {}) for name in {**DEFAULTS, **sections}}
    lines = [
        line
        for name, values in merged.items()
        for line in (f"[{name}]", *(f"{key} = {as_toml(value)}" for key, value in values.items()))
    ]
    (folder / "events").mkdir(parents=True, exist_ok=True)
    (folder / "attribution.toml").write_text("\n".join(lines))
    return folder


def add_sources(folder, *sources):
    with (folder / "attribution.toml").open("a") as file:
        for source in sources:
            file.write(
                "\n".join(["\n[[sources]]", *(f"{key} = {as_toml(it)}" for key, it in source.items())])
            )
    return folder


def add_file(folder, name, rows):
    (folder / "events" / name).write_text(HEADER + rows)


def make_project(folder, days=6, **sections):
    configure(folder, **sections)
    for when in map(day, range(days)):
        add_file(folder, f"{when}.csv", events_of(when))
    return folder


def build(folder, accept_removals=False, **scope):
    """A refresh without Dagster's bookkeeping. Returns the days built of each asset that had any work."""
    pipeline, built = Pipeline(Project.open(folder), ASSETS), {}
    with pipeline.writing(print):
        pipeline.fetch(print, afresh=scope.get("rebuild", False))
        pipeline.read_files(accept_removals, afresh=scope.get("rebuild", False))
        for asset in ASSETS:
            if any(step := pipeline.step(asset, Scope(**scope))):
                assert not pipeline.build(asset, step, print).failed
                built[asset.name] = step.days
    return built


def read(folder, accept_removals=False, afresh=False):
    """The first step of a refresh alone. Returns what it said, and the record of the files."""
    pipeline, said = Pipeline(Project.open(folder), ASSETS), []
    with pipeline.writing(said.append):
        pipeline.fetch(said.append, afresh)
        pipeline.read_files(accept_removals, afresh)
    return said, pipeline.recipes.inputs


def files_with(folder, *texts):
    """Those under the folder that hold any of the texts, as bytes or once their Parquet is decoded."""

    def holds(file):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content += str(pq.ParquetFile(file).read().to_pydict()).encode()
        return any(text.encode(encoding) in content for text in texts for encoding in ("utf-8", "utf-16-le"))

    return sorted(str(it.relative_to(folder)) for it in folder.rglob("*") if it.is_file() and holds(it))


def rebuilt(folder, **scope):
    """The tables that the same files and settings give in a new warehouse."""
    clean = Path(mkdtemp(dir=folder.parent))
    shutil.copytree(folder, clean, ignore=shutil.ignore_patterns("warehouse"), dirs_exist_ok=True)
    build(clean, **scope)
    return snapshot(clean)


def from_here_on(*names):
    """These assets, and all that read them however indirectly."""
    return {asset.name for asset in ASSETS if {it.name for it in (asset, *asset.ancestors)} & {*names}}


def command(*arguments, code=0):
    run = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert run.exit_code == code, run.stderr
    return run


def query(folder, sql):
    with duckdb.connect(Path(folder, "warehouse/attribution.duckdb"), read_only=True, config=OFFLINE) as db:
        return db.sql(sql).df()


def snapshot(folder):
    """Every table, in an order that does not hang on a float's last digits."""
    with duckdb.connect(Path(folder, "warehouse/attribution.duckdb"), read_only=True, config=OFFLINE) as db:
        frames = {table.name: db.sql(f"FROM {table.name}").df() for table in TABLES}
    for name, frame in frames.items():
        keys = frame.map(lambda it: str(round(it, 5) + 0.0) if isinstance(it, float) else str(it))
        labels = [column for column in frame if frame[column].dtype not in (float, object)]
        order = keys.sort_values([*labels, *(column for column in frame if column not in labels)]).index
        frames[name] = frame.loc[order].reset_index(drop=True)
    return frames


def are_equal(one, other):
    try:
        pd.testing.assert_frame_equal(one, other, rtol=1e-9, atol=1e-9)
    except AssertionError:
        return False
    return True


def assert_same_tables(one, other):
    for name in one:
        pd.testing.assert_frame_equal(one[name], other[name], rtol=1e-9, atol=1e-9, obj=name)
