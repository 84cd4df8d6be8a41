"""A transaction on Postgres through ADBC, with its failures turned into messages for the user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from attribution_pipeline.core.addresses import Address
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.remote.failures import (
    SECONDS_TO_CONNECT,
    UnreachableError,
    cause_of,
    dropped,
    import_extra,
)

SCHEMES = ("postgres", "postgresql")
_SECONDS_FOR_LOCKS = 60
# Without the probes, a connection whose server has vanished would wait for hours.
_DEFAULTS = {
    "connect_timeout": SECONDS_TO_CONNECT,
    "application_name": "attribution-pipeline",
    "client_encoding": "UTF8",
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# The classes of SQLSTATE for a lost connection, a conflict with another transaction, and a shutdown.
_PASSING = ("08", "40", "57P")
_REMEDIES = {
    "42P01": "Check the name and its schema. Capitals count.",
    "42501": "Grant the user that privilege.",
    "55P03": "Another session holds a lock. Try again when it has finished.",
}


class Session:
    def __init__(self, connection: Any, address: Address, task: str) -> None:
        self._connection, self._address, self._task = connection, address, task

    def run(self, *statements: str) -> None:
        for statement in statements:
            with self._cursor() as cursor:
                cursor.adbc_statement.set_sql_query(statement)
                cursor.adbc_statement.execute_update()

    def stream(self, query: str) -> Iterator[pa.Table]:
        """The rows in batches, the first of which is empty. A bound parameter would stop the streaming."""
        with self._cursor() as cursor:
            reader = cursor.execute(query).fetch_record_batch()
            yield reader.schema.empty_table()
            yield from map(pa.table, reader)

    def table(self, query: str) -> pa.Table:
        return pa.concat_tables(self.stream(query))

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in self.table(query).columns), strict=True))

    def append(self, schema: str, table: str, rows: pa.RecordBatchReader) -> None:
        """Appends rows to a table. The driver does not check their types, so the caller must."""
        with self._cursor() as cursor:
            cursor.adbc_ingest(table, rows, mode="append", db_schema_name=schema)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        from adbc_driver_manager import Error

        try:
            with self._connection.cursor() as cursor:
                yield cursor
        except (Error, OSError, pa.ArrowException) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> InputError:
        state, cause = getattr(error, "sqlstate", None) or "", _cause(error, self._address)
        if state.startswith(_PASSING) or (not state and self._is_lost()):
            return dropped(self._address, cause)
        remedy = _REMEDIES.get(state, "Correct it, and try again.")
        # Class 42 is about names. Any other complaint may quote a row's value, which could be an id.
        quoted = [] if state.startswith("42") else re.findall(r'".*"?', cause)
        return InputError(f"Cannot {self._task} at {self._address}: {cause}. {remedy}", quoted)

    def _is_lost(self) -> bool:
        return bool(
            self._connection.adbc_connection.get_option("adbc.postgresql.transaction_status") == "unknown"
        )


@contextmanager
def transaction(address: Address, task: str, mode: str) -> Iterator[Session]:
    """A transaction that is rolled back unless the caller commits. `task` completes "Cannot ..."."""
    driver = import_extra("adbc_driver_postgresql.dbapi", address, "postgres")
    try:
        connection = driver.connect(_with_defaults(address.url), autocommit=True)
    except driver.Error as error:
        raise UnreachableError(
            f"Cannot connect to {address}: {_cause(error, address)}. "
            "Check the host, the port, the database, the user and the password."
        ) from None
    try:
        session = Session(connection, address, task)
        session.run(
            f"BEGIN {mode}",
            "SET LOCAL standard_conforming_strings = on",
            f"SET LOCAL lock_timeout = '{_SECONDS_FOR_LOCKS}s'",
        )
        yield session
    finally:
        with suppress(driver.Error, RuntimeError):
            connection.close()


def _with_defaults(url: str) -> str:
    """Adds our connection parameters before the URL's own, since the later of two values counts."""
    place, _, own = url.partition("://")[2].partition("?")
    defaults = [f"{name}={value}" for name, value in _DEFAULTS.items()]
    return f"postgresql://{place}?{'&'.join(filter(None, [*defaults, own]))}"


def _cause(error: Exception, address: Address) -> str:
    """The server's own sentence, without the driver's preamble or the lines that quote the statement."""
    line = str(error).partition("\n")[0]
    return cause_of(re.split(r"(?:ERROR|FATAL|failed|Failed to connect): ", line)[-1], address)
