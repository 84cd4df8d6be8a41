"""The heavy steps, in this process."""

import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import TypeVar

from attribution_pipeline.core.errors import each_despite_problems
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import Database, one_row, parquet_files, scratch_folder, side_by_side
from attribution_pipeline.events.batches import Pass, Work, passes
from attribution_pipeline.events.labelling import label
from attribution_pipeline.events.log import Log
from attribution_pipeline.events.log_files import LogFile, LogInput
from attribution_pipeline.events.reading import load_log
from attribution_pipeline.execution.shards import WITHIN_A_PROCESS, scatter_users, shards_needed
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

T = TypeVar("T")
P = TypeVar("P")
Task = Callable[[Database], T]


class Engine:
    def __init__(self, db: Database, settings: Settings) -> None:
        self.db, self.settings = db, settings
        self.scratch: Path = scratch_folder(db)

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
        db = self.db
        count = shards_needed(one_row(db, f"SELECT count(*) FROM {log.source}")[0], self.settings.compute)
        labelled = label(db, log, each.for_logins)
        if count < 2:
            yield from each.run(db, labelled)
            return
        for files in scatter_users(labelled, WITHIN_A_PROCESS, count, self.scratch, db).values():
            yield from each.run(db, replace(labelled, rows=parquet_files(files)))
            shutil.rmtree(files[0].parent)
