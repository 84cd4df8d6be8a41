"""Where the work that grows with the events is done: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from attribution_pipeline.core.errors import LostConnectionError
from attribution_pipeline.core.sql import Database, connect
from attribution_pipeline.execution.local import Engine
from attribution_pipeline.settings import Settings

__all__ = ["Engine", "on_any_worker", "open_engine"]
T = TypeVar("T")


@contextmanager
def open_engine(settings: Settings, heavy: bool = True) -> Iterator[Engine]:
    """Work that is not `heavy` stays in this process, and needs no cluster to be up."""
    compute = settings.compute
    with connect(compute.database_bytes, compute.threads, compute.scratch_dir) as db:
        if not (heavy and compute.dask_scheduler):
            yield Engine(db, settings)
            return
        from attribution_pipeline.execution.cluster import Cluster, open_client

        with open_client(compute.dask_scheduler) as client:
            yield Cluster(db, settings, client)


def on_any_worker(settings: Settings, work: Callable[[], T]) -> T:
    """Runs work that reads stored tables on a worker, or here if there is no cluster or it is down."""
    if settings.compute.dask_scheduler:
        with suppress(LostConnectionError), open_engine(settings) as engine:
            return engine.run_one(partial(_without_database, work))
    return work()


def _without_database(work: Callable[[], T], db: Database) -> T:
    return work()
