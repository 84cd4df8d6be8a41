"""A query through SQLAlchemy and whichever driver a URL names, as batches of Arrow."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from threading import Thread
from types import NoneType
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import sqlalchemy as sa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.remote.failures import SECONDS_TO_CONNECT, UnreachableError, cause_of, dropped
from attribution_pipeline.remote.row_files import as_text, distinct_names
from attribution_pipeline.remote.tables import RemoteTable

_ROWS_PER_FETCH = 50_000


def batches_of(table: RemoteTable, query: sa.Select[Any]) -> Iterator[pa.Table]:
    """The query's rows in batches. The first batch is empty, and only names the columns."""
    try:
        with _connection(table) as connection:
            result = connection.execution_options(stream_results=True).execute(query)
            names = distinct_names([*result.keys()])
            yield pa.table([pa.nulls(0)] * len(names), names)
            for rows in result.partitions(_ROWS_PER_FETCH):
                yield pa.table([*map(_array, zip(*rows, strict=True))], names)
    except InputError:
        raise
    except Exception as error:  # Some drivers raise errors of their own, which SQLAlchemy does not wrap.
        cause = _cause(error, table)
        if _is_lost(error):
            raise dropped(table.address, cause) from None
        raise InputError(
            f"Cannot read {table.title} at {table.address}: {cause}. Check the name or the query, "
            "and the user's privileges.",
            # The server's message may quote a row's value, which could be an id.
            [it[0] for it in re.finditer(r"""(['"]).*\1""", cause)],
        ) from None


def _is_lost(error: Exception) -> bool:
    return getattr(error, "connection_invalidated", False) or isinstance(error, ConnectionError)


def _array(values: Sequence[object]) -> pa.Array:
    """One column. It becomes text if its values have mixed types, or a type that Parquet lacks."""
    first = next((it for it in values if it is not None), None)
    if isinstance(first, NoneType | str | int | float | Decimal | date | list | dict):
        with suppress(pa.ArrowException, OverflowError):
            if "struct<>" not in str((array := pa.array(values)).type):
                return array
    return as_text(values)


@contextmanager
def _connection(table: RemoteTable) -> Iterator[sa.Connection]:
    """A connection on which nothing is ever committed, and which is read-only if the database allows."""
    url = _url_of(table)
    try:
        engine = sa.create_engine(url, hide_parameters=True)
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise InputError(
            f"{table.address} needs a driver that is not installed: {_cause(error, table)}. Install "
            "SQLAlchemy's dialect for it, such as sqlalchemy-bigquery or snowflake-sqlalchemy, or name a "
            "driver that you have, as in mysql+pymysql://."
        ) from None
    except Exception as error:
        raise InputError(f"Cannot use {table.address}: {_cause(error, table)}. Check the URL.") from None
    try:
        with _connected(engine, table) as connection:
            try:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            except Exception as error:
                if _is_lost(error):
                    raise
                connection.rollback()  # The statement is standard SQL, but not every database has it.
            yield connection
    finally:
        engine.dispose()


def _connected(engine: sa.Engine, table: RemoteTable) -> sa.Connection:
    """Connects in a thread that can be abandoned, since drivers have no common setting for a time limit."""
    outcome: Future[sa.Connection] = Future()

    def connect() -> None:
        try:
            outcome.set_result(engine.connect())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=connect, daemon=True).start()
    try:
        return outcome.result(2 * SECONDS_TO_CONNECT)
    except Exception as error:
        cause = _cause(error, table) if outcome.done() else "it did not answer"
        raise UnreachableError(
            f"Cannot connect to {table.address}: {cause}. Check the URL, the user and the password."
        ) from None


def _url_of(table: RemoteTable) -> sa.URL:
    try:
        url = sa.make_url(table.address.url)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            f"{table.address} is not a database URL. Write it as scheme://user@host/name."
        ) from None
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        return url
    # Read-only, or SQLite would create a file that does not exist.
    file = quote((table.base / Path(url.database or "").expanduser()).as_posix())
    return url.set(database=f"file:{file}").update_query_dict({"mode": "ro", "uri": "true"})


def _cause(error: Exception, table: RemoteTable) -> str:
    """The driver's own words, without the statement."""
    return cause_of(str(getattr(error, "orig", error)).partition("\n")[0], table.address)
