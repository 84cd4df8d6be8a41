"""Event files, read into a database or into Parquet, and what each holds by day."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

from attribution_pipeline import sources
from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError, each_despite_problems
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import Database, literal, side_by_side, statement
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log import Log, Traits, event_columns, with_all_columns
from attribution_pipeline.events.recency import Export
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.finding import SourceData
from attribution_pipeline.sources.forgetting import (
    FORGOTTEN,
    has_forgotten_events,
    joined_in_events,
    remove_events,
)
from attribution_pipeline.sources.tables import EVENT_COLUMNS, NOT_WON, REFUND, Reading, is_sale

LOG_ROLES: tuple[Role, ...] = ("events", "conversions")
_FEW_ROWS, _MOST_TABLES = 20_000, 400
_COMPACT = (
    "FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false"
)


@dataclass(frozen=True)
class LogInput:
    data: object
    """A path, a frame or an opened source."""
    entry: SourceEntry
    may_convert: bool
    known_as: Path | None = None
    """Where the original of a copy lay."""


class DayTotals(NamedTuple):
    rows: int
    revenue: float
    digest: str
    """Of the day's rows and their order, in a file that is stored."""
    sales: int = 0
    not_won: int = 0


@dataclass(frozen=True)
class LogFile:
    reading: Reading
    days: dict[date, DayTotals]

    @property
    def export(self) -> Export:
        return Export(self.reading.name, min(self.days, default=None), max(self.days, default=None))

    @property
    def active_days(self) -> list[date]:
        """An open deal's close date is only a forecast, so it adds no day to the data."""
        return [day for day, totals in self.days.items() if totals.rows > totals.not_won]


def log_inputs(items: Sequence[SourceData], settings: Settings) -> list[LogInput]:
    """The event logs among the items, and then the order lists."""
    has_lists = any(it.entry.kind == "conversions" for it in items)
    return [
        LogInput(data, entry, may_convert(entry.kind, has_lists, settings))
        for role in LOG_ROLES
        for data, entry in items
        if entry.kind == role
    ]


def may_convert(role: Role, has_lists: bool, settings: Settings) -> bool:
    """Where there are order lists, only they supply conversions. Under goals that is settled by event."""
    return role == "conversions" or not has_lists or bool(settings.goals)


def data_window(files: Sequence[LogFile]) -> Window:
    days = {day for file in files for day in file.active_days} or {day for file in files for day in file.days}
    if not days:
        raise InputError("The input has no events. Export it again, with at least one row.")
    return Window(min(days), max(days))


class DataDays(NamedTuple):
    touched: list[date]
    """The days of the files that can hold touches, in order. Orders alone do not cover a day."""
    sales: Counter[date]

    @classmethod
    def of(cls, files: Sequence[LogFile], selling: Sequence[LogFile]) -> Self:
        """`selling` are the files that supply the conversions."""
        logs = [file for file in files if file.reading.has_touches] or files
        sales = Counter[date]()
        for file in selling:
            sales.update({day: totals.sales for day, totals in file.days.items() if totals.sales})
        return cls(sorted({day for file in logs for day in file.active_days}), sales)


def load_log(db: Database, inputs: Sequence[LogInput], settings: Settings) -> tuple[Log, list[LogFile]]:
    """Into the database, which spills to disk what does not fit."""
    tables = [f"file_{number}" for number in range(len(inputs))]
    tasks = [partial(_read, item, settings, table, False) for item, table in zip(inputs, tables, strict=True)]
    parts, present, before = list[str](), set[str](), 0

    def add(number: int, read: Callable[[], tuple[str, LogFile]]) -> LogFile:
        nonlocal before
        rows, file = read()
        part = f"SELECT * REPLACE (position + {before} AS position), {number} AS file FROM {rows}"
        before += file.reading.rows_read + file.reading.rows_made
        # Copying a large file takes as long as reading it, and planning a query over many small ones longer.
        if len(inputs) == 1 or (file.reading.rows_read > _FEW_ROWS and len(parts) < _MOST_TABLES):
            parts.append(part)
            return file
        if not present:
            db.execute("CREATE TABLE small_files (file INTEGER, position UINTEGER)")
            parts.append("FROM small_files")
        for name in event_columns(file.reading).keys() - present:
            db.execute(f"ALTER TABLE small_files ADD {name} {EVENT_COLUMNS[name][0]}")
            present.add(name)
        db.execute(f"INSERT INTO small_files BY NAME {part}; DROP TABLE {tables[number]}")
        return file

    with side_by_side(db, tasks) as begun:
        files = each_despite_problems(
            partial(add, *it) for it in enumerate(track(begun, "Reading", len(tasks)))
        )
    return Log(f"({' UNION ALL BY NAME '.join(parts)})", Traits.of(it.reading for it in files)), files


def store_file(db: Database, item: LogInput, settings: Settings, target: Path) -> LogFile:
    """As Parquet with all the event columns, in the file's order."""
    rows, file = _read(item, settings, table := f"file_{uuid4().hex}", True, db)
    whole = with_all_columns(rows, event_columns(file.reading))
    db.execute(f"COPY {whole} TO {literal(target)} ({_COMPACT}); DROP TABLE {table}")
    return file


def _read(
    item: LogInput, settings: Settings, table: str, with_digests: bool, db: Database
) -> tuple[str, LogFile]:
    data = item.data
    source = (
        data
        if isinstance(data, sources.Source)
        else sources.open_source(data, settings, item.entry, item.known_as)
    )
    if source.is_path_table:
        raise InputError(
            f"{source.name} is a path table, and event logs are needed here. "
            "Give it to `attribution report` without them."
        )
    reading = sources.read_events(db, source, table)
    if settings.forgotten and has_forgotten_events(db, settings.forgotten, table, event_columns(reading)):
        reading.joined_hashes = joined_in_events(db, settings.forgotten, table, event_columns(reading))
        reading.left_out[FORGOTTEN] = remove_events(db, table, event_columns(reading))
    columns = event_columns(reading) | (
        {} if item.may_convert else {"is_conversion": is_refund(reading.columns)}
    )
    listed = ", ".join(f"{origin} AS {name}" for name, origin in columns.items())
    rows = f"(SELECT {listed}, rowid::UINTEGER AS position FROM {table})"
    return rows, LogFile(reading, day_totals(db, rows, [*columns], settings, with_digests))


def is_refund(columns: Collection[str]) -> str:
    """A log that supplies no conversions can still tell of an order's refund."""
    signs = {"revenue": "revenue < 0", "order_status": f"order_status = '{REFUND}'"}
    found = [sign for name, sign in signs.items() if name in columns]
    if not (found and "conversion_id" in columns):
        return "false"
    return f"coalesce(is_conversion AND conversion_id IS NOT NULL AND ({' OR '.join(found)}), false)"


def day_totals(
    db: Database, rows: str, columns: list[str], settings: Settings, with_digests: bool
) -> dict[date, DayTotals]:
    totals = statement(
        __package__,
        "day_totals",
        rows=rows,
        revenue="revenue" if "revenue" in columns else "0.0::DOUBLE",
        is_sale=is_sale(columns),
        is_not_won=f"order_status = '{NOT_WON}'" if "order_status" in columns else "false",
        hash=f"hash({literal(' '.join(columns))}, {', '.join(columns)})" if with_digests else "0",
        place="position" if with_digests else "0",
        day=local_day("to_timestamp(quarter * 900)", settings.input.timezone),
    )
    return {day: DayTotals(*rest) for day, *rest in db.execute(totals).fetchall()}
