"""Keeps the connections to Dagster's SQLite event log open, since a backfill records thousands of events.

Dagster otherwise connects, compiles the statement, syncs the disk and empties the write-ahead log for each.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS


@contextmanager
def staying_connected(instance: dg.DagsterInstance, own_run: str) -> Iterator[None]:
    """To the index of all runs, and to the log of this one, which must have begun."""
    storage = instance.event_log_storage
    if type(storage) is not SqliteEventLogStorage or "run_connection" in vars(storage):
        yield
        return
    with _engine(storage, INDEX_SHARD_NAME) as index, _engine(storage, own_run) as own:
        of_any_run = storage.run_connection
        vars(storage).update(
            index_connection=index.begin,
            run_connection=lambda run_id=None: own.begin() if run_id == own_run else of_any_run(run_id),
        )
        try:
            yield
        finally:
            del vars(storage)["index_connection"], vars(storage)["run_connection"]


@contextmanager
def _engine(storage: SqliteEventLogStorage, shard: str) -> Iterator[sqlalchemy.Engine]:
    url = storage.conn_string_for_shard(shard)
    engine = sqlalchemy.create_engine(url, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS})
    # A power cut can then lose the last events, but damages nothing. The next refresh records them again.
    sqlalchemy.event.listen(
        engine, "connect", lambda opened, _: opened.execute("PRAGMA synchronous = NORMAL")
    )
    try:
        yield engine
    finally:
        engine.dispose()
