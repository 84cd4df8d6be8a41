"""Event files, read into a database or into Parquet, and what each holds by day."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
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
from attribution_pipeline.core.sql import Database, literal, side_by_side, statement, threads_of
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log import Log, Traits, event_columns, with_all_columns
from attribution_pipeline.events.recency import Export
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.finding import SourceData
from attribution_pipeline.sources.forgetting import FORGOTTEN, has_forgotten_events, remove_events
from attribution_pipeline.sources.lockstep import read_in_groups, rows_by_file, single_out
from attribution_pipeline.sources.tables import EVENT_COLUMNS, NOT_WON, REFUND, Reading, is_sale

LOG_ROLES: tuple[Role, ...] = ("events", "conversions")
_FEW_ROWS, _MOST_TABLES = 20_000, 400
_BATCH_FILES, _BATCH_BYTES = 500, 32_000_000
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

    def open(self, settings: Settings) -> sources.Source:
        if isinstance(self.data, sources.Source):
            return self.data
        return sources.open_source(self.data, settings, self.entry, self.known_as)

    @property
    def size(self) -> int:
        """The file's bytes. A frame has none, and nor has a missing file, which opening reports."""
        paths = self.data.sheet.paths if isinstance(self.data, sources.Source) else [self.data]
        with suppress(OSError):
            return sum(it.stat().st_size for it in paths if isinstance(it, Path))
        return 0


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
    """Read the files into the database, which spills to disk what does not fit."""
    batches = _batches(inputs, threads_of(db))
    tasks = [partial(_read_batch, {it: inputs[it] for it in batch}, settings) for batch in batches]
    files, parts, present = dict[int, LogFile](), list[str](), set[str]()

    def add(numbers: list[int], group: _Group | InputError) -> None:
        if isinstance(group, InputError):
            raise group
        files.update(zip(numbers, group.files, strict=True))
        if len(inputs) == 1:
            parts.append(f"FROM {group.rows}")
            return
        db.execute(f"ALTER TABLE {group.table} ALTER file SET DATA TYPE USING {numbers}[file + 1]")
        part = f"SELECT * REPLACE ((file::UBIGINT << 32) + position AS position) FROM {group.rows}"
        # Copying a large table takes as long as reading it, and planning a query over many small ones longer.
        if sum(it.reading.rows_read for it in group.files) > _FEW_ROWS and len(parts) < _MOST_TABLES:
            parts.append(part)
            return
        if not present:
            db.execute("CREATE TABLE small_files (file INTEGER, position UBIGINT)")
            parts.append("FROM small_files")
        for name in event_columns(group.files[0].reading).keys() - present:
            db.execute(f"ALTER TABLE small_files ADD {name} {EVENT_COLUMNS[name][0]}")
            present.add(name)
        db.execute(f"INSERT INTO small_files BY NAME {part}; DROP TABLE {group.table}")

    with side_by_side(db, tasks) as begun:
        groups = (group for batch in track(begun, "Reading", len(tasks)) for group in batch())
        each_despite_problems(partial(add, *it) for it in groups)
    in_order = [files[number] for number in range(len(inputs))]
    return Log(f"({' UNION ALL BY NAME '.join(parts)})", Traits.of(it.reading for it in in_order)), in_order


def store_file(db: Database, item: LogInput, settings: Settings, target: Path) -> LogFile:
    """Write the file's rows as Parquet, in order and with all the event columns."""
    table, rows, (file,) = _read(db, item.open(settings), item.may_convert, f"file_{uuid4().hex}", True)
    whole = with_all_columns(rows, event_columns(file.reading))
    db.execute(f"COPY {whole} TO {literal(target)} ({_COMPACT}); DROP TABLE {table}")
    return file


class _Group(NamedTuple):
    """Files that were read together."""

    table: str
    rows: str
    """A relation with the event columns, each row's `file`, and a `position` that orders a file's rows."""
    files: list[LogFile]


def _batches(inputs: Sequence[LogInput], threads: int) -> list[list[int]]:
    """The inputs' numbers, in runs that keep each thread busy and that cost little to read again."""
    batches, size, most = list[list[int]](), 0, min(_BATCH_FILES, len(inputs) / threads)
    for number, item in enumerate(inputs):
        own = item.size
        if not batches or len(batches[-1]) >= most or size + own > _BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(number)
        size += own
    return batches


def _read_batch(
    inputs: Mapping[int, LogInput], settings: Settings, db: Database
) -> list[tuple[list[int], _Group | InputError]]:
    """The inputs' numbers by group, each group with its rows or with its file's error."""
    opened, problems = dict[int, sources.Source](), dict[int, InputError]()
    for number, item in inputs.items():
        try:
            opened[number] = item.open(settings)
        except InputError as problem:
            problems[number] = problem

    def read(numbers: list[int]) -> _Group:
        first, *others = numbers
        if first in problems:
            raise problems[first]
        source = opened[first].joined([opened[it] for it in others])
        return _read(db, source, inputs[first].may_convert, f"file_{first}", False)

    # Finding a layout takes a pass over the file, which a file that is alone does not need.
    layouts = {it: opened[it].layout if it in opened and len(inputs) > 1 else it for it in inputs}
    return read_in_groups(layouts, read)


def _read(db: Database, source: sources.Source, may_convert: bool, table: str, with_digests: bool) -> _Group:
    if source.is_path_table:
        raise InputError(
            f"{source.name} is a path table, and event logs are needed here. "
            "Give it to `attribution report` without them."
        )
    readings, forgotten = sources.read_events(db, source, table, may_convert), source.settings.forgotten
    columns = event_columns(readings[0])
    if forgotten and has_forgotten_events(db, forgotten, table, columns):
        single_out([True] * len(readings))
        readings[0].left_out[FORGOTTEN] = remove_events(db, table, columns)
    columns |= {} if may_convert else {"is_conversion": is_refund(readings[0].columns)}
    listed = ", ".join(f"{origin} AS {name}" for name, origin in columns.items())
    rows = f"(SELECT {listed}, file, rowid::UINTEGER AS position FROM {table})"
    days = _days_of_each_file(db, rows, [*columns], source.settings, with_digests, len(readings))
    return _Group(table, rows, [*map(LogFile, readings, days)])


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
    """The totals of one file's rows."""
    return _days_of_each_file(db, rows, columns, settings, with_digests, files=1)[0]


def _days_of_each_file(
    db: Database, rows: str, columns: list[str], settings: Settings, with_digests: bool, files: int
) -> list[dict[date, DayTotals]]:
    totals = statement(
        __package__,
        "day_totals",
        rows=rows,
        file="file" if files > 1 else "0",
        revenue="revenue" if "revenue" in columns else "0.0::DOUBLE",
        is_sale=is_sale(columns),
        is_not_won=f"order_status = '{NOT_WON}'" if "order_status" in columns else "false",
        hash=f"hash({literal(' '.join(columns))}, {', '.join(columns)})" if with_digests else "0",
        place="position" if with_digests else "0",
        day=local_day("to_timestamp(quarter * 900)", settings.input.timezone),
    )
    return [{day: DayTotals(*rest) for day, *rest in days} for days in rows_by_file(db, totals, files)]
