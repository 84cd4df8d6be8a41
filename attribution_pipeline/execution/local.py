"""The heavy steps, in this process."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import TypeVar

from attribution_pipeline.core.errors import each_despite_problems
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import Database, scratch_folder, side_by_side, threads_of
from attribution_pipeline.events.batches import Pass, Work, passes
from attribution_pipeline.events.labelling import label
from attribution_pipeline.events.log import Log
from attribution_pipeline.events.log_files import LogFile, LogInput
from attribution_pipeline.events.reading import load_log
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

T = TypeVar("T")
P = TypeVar("P")
Task = Callable[[Database], T]


class Engine:
    def __init__(self, db: Database, settings: Settings) -> None:
        self.db, self.settings = db, settings
        self.scratch: Path = scratch_folder(db)

    @property
    def threads(self) -> int:
        return threads_of(self.db)

    def close(self) -> None:
        self.db.close()

    def run(self, tasks: Sequence[Task[T]], description: str) -> Iterator[T]:
        """Each task's result, in order."""
        with side_by_side(self.db, tasks) as begun:
            return iter(each_despite_problems(track(begun, description, len(tasks))))

    def run_one(self, task: Task[T]) -> T:
        return next(self.run([task], ""))

    def share_out(self, work: Callable[["Engine", list[P]], Iterable[T]], parts: list[P]) -> Generator[T]:
        """The work's results, in order. A cluster gives each of its threads a run of the parts."""
        yield from work(self, parts) if parts else ()

    def read(self, inputs: Sequence[LogInput]) -> tuple[Log, list[LogFile]]:
        return load_log(self.db, inputs, self.settings)

    def each_batch(self, log: Log, goals: Sequence[GoalName], end: int, work: Work[T]) -> Iterator[T]:
        """The work's results for each goal and batch of whole users, before the instant `end`."""
        for each in passes(log.traits, self.settings, goals, end, work):
            yield from self._go_through(log, each)

    def total(self, log: Log, goal: GoalName, end: int, work: Work[T]) -> Callable[[], T]:
        """A function that gives the sum of `each_batch`, to whichever process `share_out` runs it in."""
        return lambda: reduce(add, self.each_batch(log, [goal], end, work))

    def _go_through(self, log: Log, each: Pass[T]) -> Iterator[T]:
        return each.run(self.db, label(self.db, log, each.for_logins))
