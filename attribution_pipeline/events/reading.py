"""Reading event files into a database, or into Parquet."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from itertools import accumulate, pairwise
from pathlib import Path
from threading import Lock
from typing import NamedTuple
from uuid import uuid4

import duckdb
import pyarrow as pa

from attribution_pipeline import sources
from attribution_pipeline.core.errors import InputError, each_despite_problems
from attribution_pipeline.core.parquet import ROWS_PER_GROUP, parquet_writer
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import Database, side_by_side, threads_of
from attribution_pipeline.events.log import LOG_SCHEMA, Log, Traits, event_columns
from attribution_pipeline.events.log_files import LogFile, LogInput, day_totals_by_file, is_refund
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.forgetting.rows import (
    FORGOTTEN,
    has_forgotten_events,
    joined_in_events,
    remove_events,
)
from attribution_pipeline.sources.lockstep import read_in_groups, single_out
from attribution_pipeline.sources.tables import EVENT_COLUMNS

_FEW_ROWS, _MOST_TABLES = 20_000, 400
_BATCH_FILES, _BATCH_BYTES = 500, 32_000_000
_OPENING = Lock()
"""Opening small files is all Python, so threads take turns at it, and the others scan meanwhile."""


def load_log(db: Database, inputs: Sequence[LogInput], settings: Settings) -> tuple[Log, list[LogFile]]:
    """Read the files into the database, which spills to disk what does not fit."""
    tasks = [
        partial(_read_batch, {it: inputs[it] for it in batch}, settings)
        for batch in batches(inputs, threads_of(db))
    ]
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


def ready_to_store(
    db: Database, inputs: Sequence[LogInput], settings: Settings
) -> Iterator[tuple[int, Callable[[Path], LogFile]]]:
    """Reads one of the `batches`, and yields each input's place with a function to call before the next.

    That raises the file's error, or writes its rows as Parquet, in order and with all the event columns.
    """
    for numbers, group in _read_batch(dict(enumerate(inputs)), settings, db, with_digests=True):
        if isinstance(group, InputError):
            yield numbers[0], partial(_refuse, group)
            continue
        rows = db.sql(f"SELECT * EXCLUDE (file, position) FROM {group.rows}")
        # A file that is alone may not fit in memory.
        parts = [rows.to_arrow_reader(ROWS_PER_GROUP)] if len(numbers) == 1 else _by_file(rows, group.files)
        for number, file, part in zip(numbers, group.files, parts, strict=True):
            yield number, partial(_write, file, part)
        db.execute(f"DROP TABLE {group.table}")


def _refuse(problem: InputError, target: Path) -> LogFile:
    raise problem


def _by_file(query: duckdb.DuckDBPyRelation, files: Sequence[LogFile]) -> list[Iterable[pa.RecordBatch]]:
    rows, counts = query.to_arrow_table(), (sum(it.rows for it in file.days.values()) for file in files)
    return [rows[first:stop].to_batches() for first, stop in pairwise(accumulate(counts, initial=0))]


def _write(file: LogFile, parts: Iterable[pa.RecordBatch], target: Path) -> LogFile:
    with parquet_writer(target, LOG_SCHEMA) as writer:
        for rows in parts:
            nulls = cache(partial(pa.nulls, len(rows)))
            columns = [rows[it.name] if it.name in rows.schema.names else nulls(it.type) for it in LOG_SCHEMA]
            writer.write_batch(pa.record_batch(columns, schema=LOG_SCHEMA), ROWS_PER_GROUP)
    return file


class _Group(NamedTuple):
    """Files that were read together."""

    table: str
    rows: str
    """A relation with the event columns, each row's `file`, and a `position` that orders a file's rows."""
    files: list[LogFile]


def batches(inputs: Sequence[LogInput], threads: int) -> list[list[int]]:
    """The inputs' numbers, in runs that keep each thread busy and that cost little to read again."""
    runs, size, most = list[list[int]](), 0, min(_BATCH_FILES, len(inputs) / threads)
    for number, item in enumerate(inputs):
        own = item.size
        if not runs or len(runs[-1]) >= most or size + own > _BATCH_BYTES:
            runs.append([])
            size = 0
        runs[-1].append(number)
        size += own
    return runs


def _read_batch(
    inputs: Mapping[int, LogInput], settings: Settings, db: Database, with_digests: bool = False
) -> list[tuple[list[int], _Group | InputError]]:
    """The inputs' numbers by group, each group with its rows or with its file's error."""
    opened, problems = dict[int, sources.Source](), dict[int, InputError]()
    with _OPENING if len(inputs) > 1 else nullcontext():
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
        return _read(db, source, inputs[first].may_convert, f"file_{uuid4().hex}", with_digests)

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
        readings[0].joined_hashes = joined_in_events(db, forgotten, table, columns)
        readings[0].left_out[FORGOTTEN] = remove_events(db, table, columns)
    columns |= {} if may_convert else {"is_conversion": is_refund(columns)}
    listed = ", ".join(f"{origin} AS {name}" for name, origin in columns.items())
    rows = f"(SELECT {listed}, file, rowid::UINTEGER AS position FROM {table})"
    days = day_totals_by_file(db, rows, [*columns], source.settings, with_digests, len(readings))
    return _Group(table, rows, [*map(LogFile, readings, days)])
