"""The same steps as shards on a Dask cluster. Events move between workers as Parquet on shared storage.

A task writes only to a new folder and returns its files' names, so one that runs twice does no harm.
"""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import chain
from math import ceil
from operator import add
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypeVar
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from attribution_pipeline.core.errors import InputError, LostConnectionError, each_despite_problems
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import Database, connect, parquet_files
from attribution_pipeline.events.batches import Pass, Work
from attribution_pipeline.events.labelling import LABELLED_COLUMNS, LABELS_SCHEMA, Labelled, label
from attribution_pipeline.events.log import Log, Traits
from attribution_pipeline.events.log_files import LogFile, LogInput
from attribution_pipeline.events.ordering import rows_in_memory
from attribution_pipeline.events.reading import batches, ready_to_store
from attribution_pipeline.events.screening import Screened
from attribution_pipeline.execution.local import Engine, Task
from attribution_pipeline.execution.shards import Shards, scatter
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

T = TypeVar("T")
P = TypeVar("P")
_FILES_PER_SUM = 32
_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER = 60


@contextmanager
def open_client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('compute.dask_scheduler needs Dask: install "attribution-pipeline[dask]".') from None
    remedy = "Start it, correct compute.dask_scheduler, or remove that setting."
    try:
        client: Any = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise LostConnectionError(f"No Dask scheduler answers at {address}. {remedy}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start at least one.") from None
        yield client


class Cluster(Engine):
    def __init__(self, db: Database, settings: Settings, client: Any) -> None:
        super().__init__(db, settings)
        self._client = client

    def run(self, tasks: Sequence[Task[T]], description: str) -> Iterator[T]:
        futures = [
            self._client.submit(partial(_on_a_worker, task, self.settings, self.scratch), pure=False)
            for task in tasks
        ]
        try:
            for number, future in enumerate(track(futures, description, len(futures))):
                if isinstance(future.exception(), InputError):
                    each_despite_problems(it.result for it in futures[number:])
                yield future.result()
                future.release()
        finally:
            self._client.cancel(futures)

    def share_out(self, work: Callable[[Engine, list[P]], Iterable[T]], parts: list[P]) -> Generator[T]:
        tasks = [partial(_share, work, run, self.settings) for run in _in_runs(parts, self.threads)]
        for results in self.run(tasks, "Building partitions"):
            yield from results

    def total(self, log: Log, goal: GoalName, end: int, work: Work[T]) -> Callable[[], T]:
        files = [*self.each_batch(log, [goal], end, partial(_spill_work, work, self.scratch))]
        while len(files) > 1:
            runs = _in_runs(files, ceil(len(files) / _FILES_PER_SUM))
            files = [*self.run([partial(_spill_sum, run, self.scratch) for run in runs], "Adding up")]
        return partial(_load, files[0])

    @property
    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def read(self, inputs: Sequence[LogInput]) -> tuple[Log, list[LogFile]]:
        runs = batches(inputs, self.threads)
        tasks = [partial(_store, [inputs[it] for it in run], self.settings, self.scratch) for run in runs]
        are_files = all(isinstance(item.data, Path) for item in inputs)
        stored = [*chain(*(self.run if are_files else super().run)(tasks, "Reading"))]
        files = [file for _, file in stored]
        traits = Traits.of(file.reading for file in files)
        return Log.as_read([path for path, _ in stored], traits, range(len(files))), files

    def _go_through(self, log: Log, each: Pass[T]) -> Iterator[T]:
        rows = sum(pq.read_metadata(file).num_rows for file in log.files)
        if not rows:
            yield from super()._go_through(log, each)
            return
        count = max(2 * self.threads, ceil(rows / rows_in_memory(self.settings.compute)))
        shards = [Log(parquet_files(files), log.traits) for files in self._by_device(log, count)]
        finish = partial(_finish, each)
        if log.traits.has_logins or self.settings.journeys.are_of_accounts:
            tasks = [partial(finish, labelled) for labelled in self._by_user(shards, count, each.for_logins)]
        else:
            tasks = [partial(finish, shard) for shard in shards]
        for results in self.run(tasks, "Building journeys"):
            yield from results

    def _by_device(self, log: Log, count: int) -> list[list[Path]]:
        """Logins and sessions are both found among one device's rows."""
        ids = [name for name in ("device_id", "user_id") if name in log.traits.columns]
        pieces = map(log.of_some, _in_runs([*range(len(log.files))], count))
        tasks = [partial(scatter, piece.rows, ids, count, self.scratch) for piece in pieces]
        dealt = list(self.run(tasks, "Sharding"))
        return [files for n in range(count) if (files := [it for part in dealt for it in part.get(n, [])])]

    def _by_user(self, shards: list[Log], count: int, settings: Settings) -> list[Labelled]:
        tasks = [partial(_label, shard, settings, count, self.scratch) for shard in shards]
        selects: dict[int, list[str]] = {}
        labels, size = LABELS_SCHEMA.empty_table(), 0
        for labelled, dealt in self.run(tasks, "Joining devices"):
            shifted = f"if(label < 0, label, label + {len(labels)}) AS label"
            for shard, files in dealt.items():
                selects.setdefault(shard, []).append(
                    f"SELECT * REPLACE ({shifted}) FROM {parquet_files(files)}"
                )
            labels, size = pa.concat_tables([labels, labelled.labels]), size + labelled.size
        return [
            Labelled(f"({' UNION ALL '.join(selects[shard])})", labelled.extras, labels, size // count)
            for shard in sorted(selects)
        ]


def _on_a_worker(task: Task[T], settings: Settings, scratch: Path) -> T:
    if not scratch.is_dir():
        raise InputError(
            f"A Dask worker cannot see {scratch.parent}. Set compute.scratch_dir to a shared folder."
        )
    with connect(settings.compute.database_bytes, settings.compute.threads or 1) as db:
        return task(db)


def _in_runs(parts: list[P], most: int) -> list[list[P]]:
    size = max(1, ceil(len(parts) / most))
    return [parts[first : first + size] for first in range(0, len(parts), size)]


def _share(
    work: Callable[[Engine, list[P]], Iterable[T]], parts: list[P], settings: Settings, db: Database
) -> list[T]:
    return [*work(Engine(db, settings), parts)]


def _spill_work(work: Work[T], scratch: Path, events: Screened) -> Path:
    return _spill(work(events), scratch)


def _spill_sum(files: Sequence[Path], scratch: Path, db: Database) -> Path:
    return _spill(reduce(add, map(_load, files)), scratch)


def _spill(value: object, scratch: Path) -> Path:
    file = scratch / uuid4().hex
    file.write_bytes(pickle.dumps(value))
    return file


def _load(file: Path) -> Any:
    return pickle.loads(file.read_bytes())


def _store(
    inputs: Sequence[LogInput], settings: Settings, scratch: Path, db: Database
) -> list[tuple[Path, LogFile]]:
    folder, stored = Path(mkdtemp(dir=scratch)), {}

    def keep(place: int, write: Callable[[Path], LogFile]) -> None:
        stored[place] = (target := folder / f"{place}.parquet", write(target))

    each_despite_problems(partial(keep, *it) for it in ready_to_store(db, inputs, settings))
    return [stored[place] for place in range(len(inputs))]


def _label(log: Log, settings: Settings, count: int, scratch: Path, db: Database) -> tuple[Labelled, Shards]:
    labelled = label(db, log, settings)
    rows = f"(SELECT {', '.join([*LABELLED_COLUMNS, *labelled.extras])} FROM {labelled.rows})"
    return labelled, scatter(rows, ["user_id"], count, scratch, db)


def _finish(each: Pass[T], shard: Log | Labelled, db: Database) -> list[T]:
    return list(each.run(db, shard if isinstance(shard, Labelled) else label(db, shard, each.for_logins)))
