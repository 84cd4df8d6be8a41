"""Any database that SQLAlchemy reaches. Scans can cost money, so later fetches read only recent days."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.days import today
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window, runs
from attribution_pipeline.remote.clocks import FIRST_DAY, Clock
from attribution_pipeline.remote.drivers import batches_of
from attribution_pipeline.remote.fetched import Copies, Copy, Fetched
from attribution_pipeline.remote.row_files import by_day, digest_of_rows, joined, write_rows
from attribution_pipeline.remote.tables import NO_DAY, Layout, RemoteTable, join
from attribution_pipeline.sources.formats.sheet import SAMPLE_ROWS

Condition = sa.ColumnElement[bool]


def fetch_whole(table: RemoteTable, target: Path, where: Condition | None = None) -> None:
    """Writes the rows to one file. Batches are stored first, as a column's type may show only in the last."""
    query = sa.select(sa.text("*")).select_from(_relation(table))
    parts = list[Path]()
    with table.workspace() as (_, arrived):
        for batch in batches_of(table, query if where is None else query.where(where)):
            parts.append(arrived.with_stem(f"part-{len(parts)}"))
            write_rows([table.labelled(batch)], parts[-1], is_kept=False)
        write_rows(joined(parts), target, is_kept=False)


def look(table: RemoteTable, earlier: Fetched) -> str:
    """Counts the recent rows, which reads one column of a few days."""
    if not earlier.at:
        return "not fetched yet"  # A constant, so a failing first fetch is not retried at each check.
    query = sa.select(sa.func.count()).select_from(_relation(table))
    if recent := _recent(table, earlier):
        query = query.where(_since(table, *recent))
    return str(pa.concat_tables([*batches_of(table, query)][1:])[0][0].as_py())


def fetch_days(table: RemoteTable, earlier: Fetched, copies: Copies) -> Fetched:
    recent = _recent(table, earlier)
    kept, where = _still_held(table, earlier, copies, *recent) if recent else ({}, None)
    with table.workspace() as (db, arrived):
        fetch_whole(table, arrived, where)
        layout = Layout(recent[0], earlier.notes["has_separate_days"]) if recent else _layout(table, arrived)
        new = {
            day: _stored(table, day, batches, copies, arrived.with_stem("day"))
            for day, batches in by_day(db, arrived, layout.clock, table.timezone)
            if day not in kept  # The server compares odd values in its own way.
        }
    days = dict(sorted((kept | new).items()))
    files = table.files(days, layout)
    join(files, copies)
    notes = layout._asdict() | {"origin": _origin(table)}
    fetched = Fetched([*files], days, notes=notes)
    since = str(now[1]) if (now := _recent(table, fetched)) else NO_DAY
    count = sum(it.rows for day, it in days.items() if not NO_DAY < day < since)
    return replace(fetched, state=str(count), news=_news(table, [*new.values()], recent and recent[1]))


def _still_held(
    table: RemoteTable, earlier: Fetched, copies: Copies, clock: Clock, first: date
) -> tuple[dict[str, Copy], Condition]:
    """The days before `first` that need no fetch, and a condition for all the other rows."""
    old = {day: it for day, it in earlier.days.items() if NO_DAY < day < str(first)}
    # A day's copy must still be on disk if it shares an input file with other days, or with the undated rows.
    alone = {*[*old][1:]} if earlier.notes["has_separate_days"] else set()
    lost = [day for day, it in old.items() if (copies.needs(it) if day in alone else copies.lacks(it))]
    spans = (_within(table, clock, it) for it in runs([*map(date.fromisoformat, lost)]))
    held = {day: it for day, it in old.items() if day not in lost}
    return held, sa.or_(_since(table, clock, first), *spans)


def _stored(table: RemoteTable, day: str, batches: Iterator[pa.Table], copies: Copies, spare: Path) -> Copy:
    """Stores one day's rows, under a hash that does not depend on their order."""
    rows = write_rows(batches, spare, is_kept=True)
    copy = table.copy(day, digest_of_rows(spare), rows)
    if copies.lacks(copy):
        with copies.writing(copy) as draft:
            shutil.copyfile(spare, draft)
    return copy


def _news(table: RemoteTable, days: list[Copy], first: date | None) -> str:
    if not first:
        return table.news(days)
    return (
        f"{table.title}: fetched {sum(it.rows for it in days):,} rows from {first} on. For changes to "
        "earlier days, raise its recent_days, or fetch all of them with --rebuild."
    )


def _layout(table: RemoteTable, arrived: Path) -> Layout:
    with pq.ParquetFile(arrived) as file:
        if (head := next(file.iter_batches(SAMPLE_ROWS), None)) is None:
            return Layout(None, False)
    layout = table.layout(pa.table(head))
    if layout.clock is None and table.entry.kind == "events":
        raise InputError(
            f"{table.title} has no column of times that the database can compare, so each refresh would scan "
            "all of it. Name one with columns.timestamp, or cast it to a timestamp in a query."
        )
    return layout


def _origin(table: RemoteTable) -> str:
    """A hash of what the source is. Stored days are reused while it is the same. The login is left out."""
    # The path and the parameters count, since they can name the database or the schema.
    place = re.sub(r"^[^/]*//([^/]*@)?", "", str(table.address))
    return digest(place, table.timezone, table.settings.name_of(table.entry))


def _recent(table: RemoteTable, earlier: Fetched) -> tuple[Clock, date] | None:
    """The clock and the first day to fetch again, counted back from the newest day that is held."""
    past = [day for day in earlier.days if NO_DAY < day <= str(today(table.timezone))]
    if not (past and earlier.notes.get("origin") == _origin(table) and earlier.notes["clock"]):
        return None
    first = date.fromisoformat(max(past)) - timedelta(table.entry.recent_days - 1)
    return Clock(*earlier.notes["clock"]), max(first, FIRST_DAY)


def _since(table: RemoteTable, clock: Clock, first: date) -> Condition:
    """A condition for the rows from the day `first` on, and for those that have no day."""
    time: sa.ColumnClause[Any] = sa.column(clock.column)
    start, earliest = (clock.start(day, table.timezone) for day in (first, FIRST_DAY))
    return sa.or_(time >= start, time < earliest, time.is_(None))


def _within(table: RemoteTable, clock: Clock, days: Window) -> Condition:
    time: sa.ColumnClause[Any] = sa.column(clock.column)
    start, end = (clock.start(day, table.timezone) for day in (days.first, days.last + timedelta(1)))
    return sa.and_(time >= start, time < end)


def _relation(table: RemoteTable) -> sa.FromClause:
    if not table.entry.table:
        # A colon would otherwise begin a parameter.
        return sa.text(table.query.replace(":", r"\:")).columns().subquery("source")
    *schema, name = table.entry.table_parts
    return sa.table(name, schema=".".join(schema) or None)
