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
from attribution_pipeline.remote.row_files import (
    as_text,
    distinct_names,
)
from attribution_pipeline.remote.tables import RemoteTable

_ROWS_PER_FETCH = 50_000


def batches_of(table: RemoteTable, query: sa.Select[Any]) -> Iterator[pa.Table]:
    """The first is empty."""
    with _connection(table) as connection:
        try:
            result = connection.execution_options(stream_results=True).execute(query)
            names = distinct_names([*result.keys()])
            yield pa.table([pa.nulls(0)] * len(names), names)
            for rows in result.partitions(_ROWS_PER_FETCH):
                yield pa.table([*map(_array, zip(*rows, strict=True))], names)
        except Exception as error:  # Some drivers raise errors of their own, past SQLAlchemy.
            cause = _cause(error, table)
            if getattr(error, "connection_invalidated", False) or isinstance(error, ConnectionError):
                raise dropped(table.address, cause) from None
            raise InputError(
                f"Cannot read {table.title} at {table.address}: {cause}. Check the name or the query, "
                "and the user's privileges.",
                # The server's words may quote a row's value, which could be an id.
                [it[0] for it in re.finditer(r"""(['"]).*\1""", cause)],
            ) from None


def _array(values: Sequence[object]) -> pa.Array:
    """Values of several types, and those that Parquet has no plain type for, become text."""
    first = next((it for it in values if it is not None), None)
    if isinstance(first, NoneType | str | int | float | Decimal | date | list | dict):
        with suppress(pa.ArrowException, OverflowError):
            if "struct<>" not in str((array := pa.array(values)).type):
                return array
    return as_text(values)


@contextmanager
def _connection(table: RemoteTable) -> Iterator[sa.Connection]:
    """Nothing on it is ever committed."""
    try:
        engine = sa.create_engine(_url_of(table), hide_parameters=True)
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise InputError(
            f"{table.address} needs a driver that is not installed: {_cause(error, table)}. Install "
            "SQLAlchemy's dialect for it, such as sqlalchemy-bigquery or snowflake-sqlalchemy, or name a "
            "driver that you have, as in mysql+pymysql://."
        ) from None
    try:
        with _connected(engine, table) as connection:
            try:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            except Exception:  # It is standard SQL, but not every database has it.
                connection.rollback()
            yield connection
    finally:
        engine.dispose()


def _connected(engine: sa.Engine, table: RemoteTable) -> sa.Connection:
    """Drivers share no setting for a time limit, so the wait is in a thread that can be left behind."""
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
            f"{table.address} is no URL of a database. Write it as scheme://user@host/name."
        ) from None
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        return url
    # Opened in the usual way, a file that does not exist would be made.
    file = quote((table.base / Path(url.database or "").expanduser()).as_posix())
    return url.set(database=f"file:{file}").update_query_dict({"mode": "ro", "uri": "true"})


def _cause(error: Exception, table: RemoteTable) -> str:
    """The driver's own words, without the statement."""
    return cause_of(str(getattr(error, "orig", error)).partition("\n")[0], table.address)
