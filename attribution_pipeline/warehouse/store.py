"""Each table is a folder with a Parquet file per day and a manifest, and changes as a whole.

An update builds a new folder, links the unchanged days into it and swaps it in. A reader sees all of
the old table, all of the new one, or an error. Only the holder of the project's lock may write.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Self, TypedDict

import pyarrow as pa
import pyarrow.parquet as pq

from attribution_pipeline.core.atomic import link, read_json, replacing, write_json
from attribution_pipeline.core.goal_column import GOAL, of_goal
from attribution_pipeline.core.sql import literal, parquet_files
from attribution_pipeline.warehouse.packing import packed_names, unpacked, write_packed

MANIFEST, _NO_ROWS = "manifest.json", "columns.parquet"


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    description: str
    """What one row is."""
    schema: pa.Schema
    meanings: Mapping[str, str] = field(default_factory=dict)
    """What a column means here, where that differs from its meaning in `columns.py`."""


class Recipe(TypedDict):
    """What a partition is built from. The stamp changes whenever its rows could."""

    stamp: str
    code: str
    """The versions of the code that built it and all that it read."""
    settings: dict[str, Any]
    inputs: str


class Partition(Recipe):
    day: str
    rows: int
    built_at: str


def recipe_of(partition: Partition, stamp: str) -> Recipe:
    """The partition's recipe with a new stamp, for rows that were changed outside a build."""
    return Recipe(
        stamp=stamp,
        code=partition.get("code", ""),
        settings=partition["settings"],
        inputs=partition["inputs"],
    )


class Update:
    def __init__(self, table: Table, folder: Path, partitions: dict[date, Partition]) -> None:
        self._table, self.folder, self.partitions = table, folder, dict(partitions)

    def put(self, day: date, recipe: Recipe, rows: pa.Table) -> Partition:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.partitions[day] = partition = Partition(day=str(day), rows=len(rows), built_at=now, **recipe)
        if len(rows):
            self.write(_file_name(partition), rows)
        return partition

    def drop(self, days: Iterable[date]) -> None:
        for day in days:
            self.partitions.pop(day, None)

    def drop_rows(self, days: Iterable[date]) -> None:
        """The partitions stay current, but have no files."""
        for day in days:
            self.partitions[day] = {**self.partitions[day], "rows": 0}

    def write(self, name: str, rows: pa.Table) -> None:
        with replacing(self.folder / name) as draft:  # A cluster may run a task twice.
            write_packed(with_columns(rows, self._table.schema), draft)


class Store:
    def __init__(self, root: Path, tables: Iterable[Table]) -> None:
        self.root, self.tables = root, {table.name: table for table in tables}
        self._manifests: dict[str, dict[date, Partition]] = {}
        self._goal: str | None = None

    def of_goal(self, goal: str | None) -> Self:
        """The same store, but reading only one goal's rows of the tables that have goals."""
        view = copy(self)
        view._goal = goal
        return view

    def folder(self, name: str) -> Path:
        return self.root / "tables" / name

    def partitions(self, name: str) -> dict[date, Partition]:
        """The table's stored partitions. One whose file is missing counts as never built."""
        if name not in self._manifests:
            listed = read_json(self.folder(name) / MANIFEST, [])
            present = set(os.listdir(self.folder(name))) if listed else set()  # noqa: PTH208
            self._manifests[name] = {
                date.fromisoformat(it["day"]): it
                for it in listed
                if not it["rows"] or _file_name(it) in present
            }
        return self._manifests[name]

    def states(self) -> list[int]:
        """Changes whenever a table that has partitions does."""
        return [(self.folder(it) / MANIFEST).stat().st_mtime_ns for it in self.tables if self.partitions(it)]

    def forget(self) -> None:
        self._manifests.clear()

    def files(self, name: str, days: Iterable[date]) -> list[Path]:
        stored = self.partitions(name)
        return [self.folder(name) / _file_name(it) for day in days if (it := stored.get(day)) and it["rows"]]

    def relation(self, name: str, days: Iterable[date]) -> str:
        rows = parquet_files(self.files(name, days) or [self.folder(name) / _NO_ROWS])
        rows = unpacked(rows, self.tables[name].schema)
        return f"(FROM {rows} WHERE {GOAL.name} = {literal(goal)})" if (goal := self._goal_in(name)) else rows

    def read(self, name: str, days: Iterable[date], columns: list[str] | None = None) -> pa.Table:
        """Quicker than `relation`, but it leaves the times of journeys packed."""
        goal = self._goal_in(name)
        read = columns and [*{*columns, GOAL.name}] if goal else columns
        parts = [of_goal(pq.ParquetFile(file).read(read), goal) for file in self.files(name, days)]
        rows = pa.concat_tables(parts) if parts else self.tables[name].schema.empty_table()
        return rows.select(columns) if columns else rows

    def _goal_in(self, name: str) -> str | None:
        return self._goal if GOAL.name in self.tables[name].schema.names else None

    @contextmanager
    def update(self, name: str) -> Iterator[Update]:
        table, current = self.tables[name], self.folder(name)
        draft, retired = self._spare("drafts", name), self._spare("retired", name)
        for folder in (draft, retired):
            shutil.rmtree(folder, ignore_errors=True)
        draft.mkdir()
        try:
            yield (update := Update(table, draft, self.partitions(name)))
            update.write(_NO_ROWS, table.schema.empty_table())
            written = set(os.listdir(draft))  # noqa: PTH208
            for partition in update.partitions.values():
                if partition["rows"] and (file := _file_name(partition)) not in written:
                    link(current / file, draft / file)
            write_json(draft / MANIFEST, [update.partitions[day] for day in sorted(update.partitions)])
            if current.exists():
                current.rename(retired)
            draft.rename(current)
            self._manifests[name] = update.partitions
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def repair(self) -> None:
        """Undo a swap that was cut short, and give every table a folder for its view to read."""
        self.forget()
        (self.root / "tables").mkdir(parents=True, exist_ok=True)
        for name in self.tables:
            if not self.folder(name).exists() and (retired := self._spare("retired", name)).exists():
                retired.rename(self.folder(name))
            if not (self.folder(name) / _NO_ROWS).exists():
                with self.update(name):
                    pass

    def conform(self, name: str) -> None:
        """Write a table of an earlier format in today's layout. The columns that it lacks are null."""
        if pq.read_schema(self.folder(name) / _NO_ROWS).names != packed_names(self.tables[name].schema):
            with self.update(name) as update:
                for file in self.files(name, update.partitions):
                    update.write(file.name, pq.ParquetFile(file).read())

    def tidy(self) -> None:
        for name in self.tables:
            if self.folder(name).exists():
                shutil.rmtree(self._spare("retired", name), ignore_errors=True)
        shutil.rmtree(self.root / "drafts", ignore_errors=True)

    def _spare(self, kind: str, name: str) -> Path:
        (self.root / kind).mkdir(exist_ok=True)
        return self.root / kind / name


def with_columns(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [
        _as_type(rows[it.name], it.type) if it.name in rows.column_names else pa.nulls(len(rows))
        for it in schema
    ]
    return pa.table(columns, schema.names).cast(schema)


def _as_type(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    """Wraps single values in lists, for an old column that now has a value for each goal."""
    if not pa.types.is_list(kind) or pa.types.is_nested(values.type) or pa.types.is_null(values.type):
        return values
    single = values.combine_chunks()
    return pa.ListArray.from_arrays(pa.arange(0, len(single) + 1), single, mask=single.is_null())


def _file_name(partition: Partition) -> str:
    return f"{partition['day']}-{partition['stamp']}.parquet"
