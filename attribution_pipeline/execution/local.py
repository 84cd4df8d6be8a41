"""The heavy steps, in this process."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from attribution_pipeline.core.errors import each_despite_problems
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import Database, one_row, parquet_files, scratch_folder
from attribution_pipeline.events.batches import Work, each_batch
from attribution_pipeline.events.labelling import label
from attribution_pipeline.events.log import Log
from attribution_pipeline.events.log_files import LogFile, LogInput, load_log
from attribution_pipeline.execution.shards import WITHIN_A_PROCESS, scatter_users, shards_needed
from attribution_pipeline.settings import Settings

T = TypeVar("T")
Task = Callable[[Database], T]


class Engine:
    def __init__(self, db: Database, settings: Settings) -> None:
        self.db, self.settings = db, settings
        self.scratch: Path = scratch_folder(db)

    def close(self) -> None:
        self.db.close()

    def run(self, tasks: Sequence[Task[T]], description: str) -> Iterator[T]:
        """Each task's result, in order."""
        return iter(each_despite_problems(partial(task, self.db) for task in track(tasks, description)))

    def read(self, inputs: Sequence[LogInput]) -> tuple[Log, list[LogFile]]:
        return load_log(self.db, inputs, self.settings)

    def each_batch(self, log: Log, end: int, work: Work[T]) -> Iterator[T]:
        """The work's results on batches of whole users, with the rows before the instant `end`."""
        db, settings = self.db, self.settings
        count = shards_needed(one_row(db, f"SELECT count(*) FROM {log.source}")[0], settings.compute)
        labelled = label(db, log, settings)
        if count < 2:
            yield from each_batch(db, labelled, settings, end, work)
            return
        for files in scatter_users(labelled, WITHIN_A_PROCESS, count, self.scratch, db).values():
            yield from each_batch(db, replace(labelled, rows=parquet_files(files)), settings, end, work)
            shutil.rmtree(files[0].parent)
