"""Formats whose columns have types: frames, Parquet files and DuckDB tables."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, connect, identifier, literal
from attribution_pipeline.sources.formats.sheet import (
    SAMPLE_ROWS,
    Column,
    Sheet,
    Skip,
    columns_of,
    registered,
)

ORIGIN = b"attribution.origin"
"""The key of the Parquet metadata that names the database from which a file's rows were fetched."""


class Frame(Sheet):
    format = "frame"

    def __init__(self, names: Sequence[str], arrays: Sequence[pa.Array | pa.ChunkedArray]) -> None:
        self.arrays = {f"c{place}": array for place, array in enumerate(arrays)}
        self.columns = []
        self._arrays_by_column = {}
        for name, (key, array) in zip(names, self.arrays.items(), strict=True):
            columns = columns_of(name, key, array)
            self.columns += columns
            if not pa.types.is_struct(array.type):
                self._arrays_by_column[columns[0]] = array

    def array(self, column: Column) -> pa.Array | pa.ChunkedArray | None:
        return self._arrays_by_column.get(column)

    def scan(self, db: Database, skip: Skip) -> Iterator[str]:
        return registered(db, pa.table(self.arrays))


def open_frame(frame: Any) -> Frame:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        return Frame([str(name) for name in frame.columns], [_from_pandas(it) for _, it in frame.items()])
    frame = frame.collect() if hasattr(frame, "collect_schema") and hasattr(frame, "collect") else frame
    if not hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "dtype"):
        raise InputError(
            f"Cannot read a {type(frame).__name__}. Pass a path, or a pandas, Polars or Arrow table."
        )
    table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
    return Frame(table.column_names, table.columns)


def _from_pandas(series: Any) -> pa.Array | pa.ChunkedArray:
    if not (series.dtype.name.startswith("period") or _has_mixed_values(series)):
        with suppress(pa.ArrowException):
            return pa.array(series, from_pandas=True)
    return pa.array(series.astype("string"), from_pandas=True)


def _has_mixed_values(series: Any) -> bool:
    """Whether the values are objects that Arrow would refuse, or force to the first one's type and zone."""
    if series.dtype != object:
        return False
    kinds = {kind.__name__ for kind in set(map(type, series.dropna()))}
    return not (kinds <= {"list", "ndarray", "tuple"} or kinds in ({"dict"}, {"str"}))


def _columns(head: pa.Table | pa.RecordBatch) -> list[Column]:
    named = zip(head.column_names, head.columns, strict=True)
    return [column for name, values in named for column in columns_of(name, identifier(name), values)]


class Parquet(Sheet):
    format = "Parquet"

    def __init__(self, path: Path) -> None:
        from pyarrow.parquet import ParquetFile

        self.paths = [path]
        with ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
            head = next(file.iter_batches(SAMPLE_ROWS, use_threads=False), file.schema_arrow.empty_table())
            self.format = (file.schema_arrow.metadata or {}).get(ORIGIN, b"Parquet").decode()
        self.columns, self._schema = _columns(head), head.schema.remove_metadata()

    @property
    def layout(self) -> Hashable | None:
        # A column of this name would hide the one in which DuckDB numbers the files.
        is_hidden = "file_index" in map(str.lower, self._schema.names)
        return None if is_hidden else (self.format, self._schema.serialize().to_pybytes())

    def scan(self, db: Database, skip: Skip) -> Iterator[str]:
        yield f"read_parquet({self._listed_paths()})"


class DatabaseTable(Sheet):
    def __init__(self, db: Database, path: Path, schema: str, name: str) -> None:
        self.path, self.title = path, name if schema == "main" else f"{schema}.{name}"
        self.format = f"DuckDB table {self.title}"
        self.relation = f"input_file.{identifier(schema)}.{identifier(name)}"
        self.columns = _columns(db.sql(f"FROM {self.relation} LIMIT {SAMPLE_ROWS}").to_arrow_table())

    def scan(self, db: Database, skip: Skip) -> Iterator[str]:
        _attach(db, self.path)
        try:
            yield self.relation
        finally:
            db.execute("DETACH input_file")


def open_database(path: Path, wanted: str | None) -> list[Sheet]:
    """The database's tables. A view can read other files, so it is opened only when asked for by name."""
    with connect() as db:
        _attach(db, path)
        tables = db.execute(
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_catalog = 'input_file' "
            "AND (table_type = 'BASE TABLE' OR ? IN (table_name, table_schema || '.' || table_name)) "
            "ORDER BY ALL",
            [wanted],
        ).fetchall()
        return [DatabaseTable(db, path, schema, name) for schema, name in tables]


def _attach(db: Database, path: Path) -> None:
    db.execute(f"ATTACH {literal(path)} AS input_file (TYPE duckdb, READ_ONLY)")
