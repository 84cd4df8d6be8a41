"""A list of lift tests."""

from dataclasses import replace

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.sql import Database
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading import typed_rows
from attribution_pipeline.sources.loading.typed_rows import Field, Loader
from attribution_pipeline.sources.opening.experiment_columns import experiment_role
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.tables import REPORTED_SCHEMA, TEST_FIGURES, Reading

_DAYS = {"start": "first_day", "end": "last_day"}
"""What the loader calls them, since `end` is a word of SQL's."""


def read_experiments(db: Database, source: Source) -> tuple[pa.Table, Reading]:
    """The tests in `REPORTED_SCHEMA`."""
    columns = _columns(source)
    with source.gathering_problems():
        loader = Loader(db, source, "test_rows", columns, is_temporary=True)
        roles, figures = loader.roles, [name for name in TEST_FIGURES if name in columns]
        days, numbers = loader.times(roles["start"]), loader.numbers(*(roles[name] for name in figures))
        fields = {field: Field(roles[name], days, is_required=True) for name, field in _DAYS.items()}
        fields |= {name: Field(roles[name], numbers) for name in figures}
        goal = cells.text(roles["goal"]) if "goal" in roles and source.settings.goals else "NULL::VARCHAR"
        loader.load({"channel": cells.text(roles["channel"]), "goal": goal}, fields)
        loader.set_aside_filler(["channel"])
        loader.reject_unreadable()
    zone = source.settings.input.timezone
    selected = [f'{local_day(field, zone)} AS "{name}"' for name, field in _DAYS.items()] + figures
    rows = db.sql(f"SELECT rowid, channel, goal, {', '.join(selected)} FROM {loader.table} ORDER BY rowid")
    tests = rows.to_arrow_table().to_pylist()
    db.execute(f"DROP TABLE {loader.table}")
    lines = source.sheet.locate([test["rowid"] for test in tests]) if tests else []
    loader.reading.roles = {name: column.name for name, column in columns.items()}
    typed_rows.describe(source, loader.reading, days.note, numbers.note)
    placed = [test | {"file": source.name, "line": line} for test, line in zip(tests, lines, strict=True)]
    return pa.Table.from_pylist(placed, REPORTED_SCHEMA), loader.reading


def _columns(source: Source) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for column in source.header:
        if (role := experiment_role(column.name)) and columns.setdefault(role, column) is not column:
            names = f"{columns[role].name!r} and {column.name!r}"
            raise source.error(f"{names} could each be the {role} column", "Remove or rename one of them.")
    if missing := [role for role in ("channel", *_DAYS) if role not in columns]:
        raise source.error(f"no column is named {missing[0]}", "Give each test's channel, start and end.")
    if (level := columns.get("confidence")) and level.kind == "text":
        columns["confidence"] = replace(level, sql=f"replace({level.sql}, '%', '')")
    return columns
