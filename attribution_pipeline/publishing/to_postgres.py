"""Publishing to a Postgres schema, in one transaction. No table is dropped, so views and grants stand."""

import json
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from attribution_pipeline.core.addresses import Address
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import identifier, literal
from attribution_pipeline.publishing.tables import Changes, Publication, Publisher
from attribution_pipeline.remote.postgres import Session, transaction
from attribution_pipeline.warehouse.columns import meaning

_RECORD = "_published"
_RECORD_COLUMNS = {"relation": "regclass", "project": "text", "warehouse": "text", "stamps": "jsonb"}
_REMEDY = "set another publish.schema"
# Each of Postgres's types, with the Arrow type that the driver writes as it.
_TYPES = {
    pa.types.is_boolean: ("boolean", pa.bool_()),
    pa.types.is_integer: ("bigint", pa.int64()),
    pa.types.is_floating: ("double precision", pa.float64()),
    pa.types.is_date: ("date", pa.date32()),
    pa.types.is_timestamp: ("timestamp with time zone", pa.timestamp("us", "UTC")),
}


def publish(
    address: Address, schema: str, published: Sequence[Publication], publisher: Publisher, dry_run: bool
) -> Changes:
    with transaction(address, f"publish to the schema {schema}", "READ ONLY" * dry_run) as session:
        session.run("SET LOCAL DateStyle = ISO")
        target = _Schema(session, schema, publisher, address)
        if not dry_run:
            target.prepare()
        changes = {it.name: days for it in published if (days := target.changes(it)) is not None}
        if not dry_run:
            for it in published:
                if it.name in changes:
                    target.replace(it, changes[it.name])
            session.run("COMMIT")
    return changes


class _Schema:
    """The target schema. Its table `_published` lists the tables that we made, by oid and not by name."""

    def __init__(self, session: Session, name: str, publisher: Publisher, address: Address) -> None:
        self._session, self._name, self._publisher, self._address = session, name, publisher, address
        self._record = self._quoted(_RECORD)

    def prepare(self) -> None:
        run = self._session.run
        run(f"SELECT pg_advisory_xact_lock(hashtext({literal(self._record)}))")
        # IF NOT EXISTS would ask for a privilege even where there is nothing to create.
        if not self._session.rows(f"SELECT 1 FROM pg_namespace WHERE nspname = {literal(self._name)}"):
            run(f"CREATE SCHEMA {identifier(self._name)}")
        if not self._has_record():
            run(f"CREATE TABLE {self._record} ({', '.join(map(' '.join, _RECORD_COLUMNS.items()))})")
        run(f"DELETE FROM {self._record} WHERE relation NOT IN (SELECT oid FROM pg_class)")

    def changes(self, it: Publication) -> list[str] | None:
        """The days to replace or remove, or None if the table is up to date."""
        if (columns := self._columns(it.name)) is None:
            return [*it.days]
        table = self._quoted(it.name)
        query = f"SELECT project, warehouse, stamps::text {self._entry_of(table)}"
        made = self._session.rows(query) if self._has_record() else []
        self._publisher.refuse_others(
            Publisher(*made[0][:2]) if made else None, self._place(it.name), _REMEDY
        )
        stamps, day = json.loads(made[0][2]), identifier(it.day_column)
        if {*it.table.schema.names} - columns.keys():
            return it.changes(dict.fromkeys(stamps, ""))
        counts = self._session.rows(
            f"SELECT {day}::text, count(*) FROM {table} WHERE {day} IS NOT NULL GROUP BY 1"
        )
        # A day whose rows someone has deleted or added to is replaced too.
        sizes = {day: held.rows for day, held in it.days.items()}
        return (
            it.changes({day: stamps.get(day, "") if sizes.get(day) == rows else "" for day, rows in counts})
            or None
        )

    def replace(self, it: Publication, days: list[str]) -> None:
        table, run = self._quoted(it.name), self._session.run
        self._conform(it)
        run(f"DELETE FROM {table} WHERE {identifier(it.day_column)} = ANY(ARRAY{literal(days)}::date[])")
        schema = pa.schema({field.name: _type(field.type)[1] for field in it.table.schema})
        batches = (
            pa.record_batch([*map(_without_nul, batch.cast(schema).columns)], schema=schema)
            for day in days
            if day in it.days
            for batch in pq.ParquetFile(it.days[day].file).iter_batches()
        )
        self._session.append(self._name, it.name, pa.RecordBatchReader.from_batches(schema, batches))
        stamps = json.dumps({day: held.stamp for day, held in it.days.items()})
        entry = ", ".join(map(literal, (table, *self._publisher, stamps)))
        run(
            f"DELETE {self._entry_of(table)}",
            f"INSERT INTO {self._record} VALUES ({entry})",
        )

    def _conform(self, it: Publication) -> None:
        """Make the table, or add the columns that a newer release has."""
        table, run, columns = self._quoted(it.name), self._session.run, self._columns(it.name)
        if columns is None:
            run(f"CREATE TABLE {table} ()", f"COMMENT ON TABLE {table} IS {literal(it.table.description)}")
        for field in it.table.schema:
            name, wanted = identifier(field.name), _type(field.type)[0]
            if (found := (columns or {}).get(field.name)) is None:
                comment = literal(meaning(field.name, it.table.meanings))
                run(
                    f"ALTER TABLE {table} ADD {name} {wanted}",
                    f"COMMENT ON COLUMN {table}.{name} IS {comment}",
                )
            elif found != wanted:
                raise InputError(
                    f"The column {field.name} of {self._place(it.name)} is {found}, and must be {wanted}. "
                    "Change it back, or drop the table to have it made again."
                )
        if columns is None:
            run(f"CREATE INDEX ON {table} ({identifier(it.day_column)})")

    def _entry_of(self, table: str) -> str:
        return f"FROM {self._record} WHERE relation = {literal(table)}::regclass"

    def _has_record(self) -> bool:
        if (columns := self._columns(_RECORD)) not in (None, _RECORD_COLUMNS):
            self._publisher.refuse_others(None, self._place(_RECORD), _REMEDY)
        return columns is not None

    def _columns(self, table: str) -> dict[str, str] | None:
        """The type of each of the table's columns, or None if the schema has nothing of that name."""
        rows = self._session.rows(
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_class "
            "LEFT JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped "
            f"WHERE pg_class.oid = to_regclass({literal(self._quoted(table))})"
        )
        return dict(rows) if rows else None

    def _quoted(self, table: str) -> str:
        return f"{identifier(self._name)}.{identifier(table)}"

    def _place(self, table: str) -> str:
        return f"{self._name}.{table} at {self._address}"


def _without_nul(values: pa.Array) -> pa.Array:
    """Replaces the character NUL, which Postgres refuses, so that one odd name cannot stop publishing."""
    if pa.types.is_list(values.type):
        return pa.ListArray.from_arrays(values.offsets, _without_nul(values.values), mask=values.is_null())
    return pc.replace_substring(values, "\0", "\ufffd") if pa.types.is_string(values.type) else values


def _type(arrow: pa.DataType) -> tuple[str, pa.DataType]:
    if pa.types.is_list(arrow) or pa.types.is_large_list(arrow):
        name, item = _type(arrow.value_type)
        return f"{name}[]", pa.list_(item)
    return next((it for fits, it in _TYPES.items() if fits(arrow)), ("text", pa.string()))
