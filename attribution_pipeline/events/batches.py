"""The one pass over a log: sort it, and hand each batch of whole users to some work."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from attribution_pipeline.core.sql import Database, threads_of
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.events.labelling import Labelled
from attribution_pipeline.events.ordering import sorted_batches
from attribution_pipeline.events.screening import Screen, Screened
from attribution_pipeline.settings import Settings

T = TypeVar("T")
Work = Callable[[Screened], T]


def each_batch(db: Database, labelled: Labelled, settings: Settings, end: int, work: Work[T]) -> Iterator[T]:
    """The work's results on the rows before the instant `end`. There is at least one."""
    screen = Screen(labelled.labels, settings)
    return in_threads(lambda rows: work(screen(rows)), sorted_batches(db, labelled, end), threads_of(db))
