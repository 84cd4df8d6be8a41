"""A database's rows as Parquet files: all in one, or one for each day."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.sql import Database, one_row, parquet_files, scratch_database
from attribution_pipeline.remote.clocks import Clock

ROWS_PER_BATCH = 122_880


def write_rows(batches: Iterable[pa.Table], target: Path, is_kept: bool) -> int:
    """Writes the batches, of which there must be at least one, and returns the number of rows.

    The file is compressed only if it `is_kept`, and not read just once.
    """
    batches, rows = iter(batches), 0
    first = next(batches)
    options = {"compression": "zstd" if is_kept else "none", "use_dictionary": is_kept}
    with pq.ParquetWriter(target, first.schema, write_statistics=False, **options) as writer:
        for batch in chain([first], batches):
            if len(batch):
                writer.write_table(batch, ROWS_PER_BATCH)
                rows += len(batch)
    return rows


def joined(files: Sequence[Path]) -> Iterator[pa.Table]:
    """The files' rows in turn, with all their columns, each in a type that holds all its values."""
    schemas, fields = [*map(pq.read_schema, files)], dict[str, pa.Field]()
    for field in (field for schema in schemas for field in schema):
        fields[field.name] = _wider(fields.get(field.name, field), field)
    schema = pa.schema(fields.values(), schemas[-1].metadata)
    yield schema.empty_table()
    for path in files:
        with pq.ParquetFile(path) as file:
            yield from (_conformed(pa.table(it), schema) for it in file.iter_batches(ROWS_PER_BATCH))


def by_day(
    db: Database, file: Path, clock: Clock | None, timezone: str
) -> Iterator[tuple[str, Iterator[pa.Table]]]:
    """Each day with its rows, in the file's order."""
    schema = pq.read_schema(file)
    # Columns are renamed by position, so that none can clash with `day` or `place`.
    places = [f"c{place}" for place in range(len(schema))]
    day = clock._replace(column=places[schema.names.index(clock.column)]).day(timezone) if clock else "''"
    rows = f"{parquet_files([file])} WITH ORDINALITY AS rows({', '.join(places)}, place)"
    query = f"SELECT {day} AS day, {', '.join(places)} FROM {rows} ORDER BY day, place"

    def parts() -> Iterator[tuple[str, pa.Table]]:
        for batch in db.sql(query).to_arrow_reader(ROWS_PER_BATCH):
            rest = _conformed(pa.table(batch.columns[1:], schema.names), schema)
            for run in pc.value_counts(batch["day"]).to_pylist():
                yield run["values"], rest[: run["counts"]]
                rest = rest[run["counts"] :]

    return ((day, map(itemgetter(1), same)) for day, same in groupby(parts(), itemgetter(0)))


def digest_of_rows(file: Path) -> str:
    """A hash of the file's rows that does not depend on their order."""
    with scratch_database() as db:
        return digest(one_row(db, f"SELECT sum(hash(to_json(rows))) FROM {parquet_files([file])} AS rows"))


def distinct_names(names: Sequence[str]) -> list[str]:
    """Renames each column whose name an earlier one has, as happens when a query joins tables."""
    lowered = [name.lower() for name in names]
    return [
        f"{name} (column {place + 1})" if name.lower() in lowered[:place] else name
        for place, name in enumerate(names)
    ]


def as_text(values: Iterable[object]) -> pa.Array:
    def text(value: object) -> str:
        return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)

    return pa.array([None if it is None else text(it) for it in values], pa.string())


def _wider(one: pa.Field, other: pa.Field) -> pa.Field:
    with suppress(pa.ArrowException):
        return pa.unify_schemas([pa.schema([one]), pa.schema([other])], promote_options="permissive")[0]
    return one.with_type(pa.string())


def _conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in rows.column_names or rows[field.name].null_count == len(rows):
            return pa.nulls(len(rows), field.type)
        with suppress(pa.ArrowNotImplementedError):
            return rows[field.name].cast(field.type, safe=False)
        return as_text(rows[field.name].to_pylist())

    return pa.table([*map(column, schema)], schema=schema)
