"""Works out what each asset has to build, and builds it, for commands, jobs, the schedule and the sensor."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from time import monotonic
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.window import describe_days
from attribution_pipeline.execution import open_engine
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.writing import FailedCheckError, Writer
from attribution_pipeline.warehouse.erasing import Eraser
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.input_files import InputRecord
from attribution_pipeline.warehouse.later_ids import later_ids
from attribution_pipeline.warehouse.migrations import FORMAT
from attribution_pipeline.warehouse.mirror import Mirror
from attribution_pipeline.warehouse.project import Project, Say
from attribution_pipeline.warehouse.removals import refuse_removals
from attribution_pipeline.warehouse.store import Store, Update
from attribution_pipeline.warehouse.versions import PresentFiles

_SECONDS_BETWEEN_NEWS = 5
_MOST_BYTES_TO_HASH = 2e9


class Scope(NamedTuple):
    """What a run is asked for. By default that is whatever is missing or stale."""

    ends: Sequence[date] | None = None
    """The last days of the windows that are wanted, with all that they need."""
    rebuild: bool = False
    """All of that is built even if it is current."""
    forced: Sequence[date] = ()
    """These partitions are built even if they are current."""


class Step(NamedTuple):
    days: list[date]
    dropped: list[date]


@dataclass
class Outcome:
    step: Step
    failed: dict[str, str] = field(default_factory=dict)
    """What a check found, by its name. If there is any, nothing was stored."""
    moved: dict[date, str] = field(default_factory=dict)

    def news(self, asset: Asset) -> list[str]:
        built, dropped = describe_days(self.step.days), describe_days(self.step.dropped)
        changes = [f"built {built}"] * bool(built) + [f"dropped {dropped}"] * bool(dropped)
        return [f"{asset.name}: {'; '.join(changes)}"] * bool(changes) + [*self.moved.values()]


class Pipeline:
    """A project's assets, in the order of building, with its store."""

    def __init__(self, project: Project, assets: Sequence[Asset]) -> None:
        self.project, self.assets = project, assets
        self.store = Store(project.warehouse, [table for asset in assets for table in asset.tables])

    @cached_property
    def recipes(self) -> Recipes:
        return Recipes(self.project, self.store, InputRecord.load(self.project.warehouse))

    @contextmanager
    def writing(self, say: Say, remake_views: bool = False) -> Iterator[None]:
        with self.project.writing(self.store, say, remake_views):
            if self._apply_forgotten():
                say("Applied the list of forgotten ids to the warehouse.")
            try:
                yield
            finally:
                Eraser(self.project, self.store).drop_new_copies()

    def _apply_forgotten(self) -> bool:
        """Takes up the list of forgotten ids as it is now, and returns whether it had to be applied."""
        eraser = Eraser(self.project, self.store)
        self.project, is_applied = eraser.project, eraser.erase()
        self.reload()
        return is_applied

    def reload(self) -> None:
        """See what another process, or another `Pipeline`, has stored since."""
        self.store.forget()
        vars(self).pop("recipes", None)

    def files_changed(self) -> bool:
        """Parses no file, so it is quick enough for a sensor."""
        present = PresentFiles(self.project)
        return present.unhashed_bytes() > _MOST_BYTES_TO_HASH or present.state() != self.recipes.inputs.state

    def has_work(self, scope: Scope) -> bool:
        if self.project.format < FORMAT or self.files_changed():
            return True
        return any(any(self.step(asset, scope)) for asset in self.assets)

    def fetch(self, say: Say, afresh: bool = False, run: str | None = None) -> None:
        """Bring the copies of remote sources up to date, but only once a run, so that its steps agree."""
        if Mirror(self.project).sources:
            present = PresentFiles(self.project)
            present.mirror.update(FileCache(self.project).already_read(present.fetched), afresh, run, say)

    def read_files(self, accept_removals: bool = False, afresh: bool = False) -> None:
        """Record the files as they are now. Only those that are new are parsed."""
        project, cache, present = self.project, FileCache(self.project), PresentFiles(self.project)
        earlier = self.recipes.inputs
        if not afresh and present.state() == earlier.state and cache.holds(earlier):
            return
        with open_engine(project.settings) as engine:
            record = cache.read(engine, present, earlier, afresh)
            if not accept_removals:
                timezone = project.settings.input.timezone
                engine.run_one(partial(refuse_removals, cache, earlier, record, timezone))
            if later := engine.run_one(partial(later_ids, cache, record, project.settings.forgotten)):
                project.settings.forgotten.with_hashes(later).save(project.folder)
        record.save(project.warehouse)
        cache.forget_all_but(record)
        present.mirror.sweep()
        self.recipes = Recipes(project, self.store, record)
        if later:
            self._apply_forgotten()
            self.read_files(accept_removals)

    def step(self, asset: Asset, scope: Scope) -> Step:
        recipes, every = self.recipes, {*asset.partitions.every(self.recipes)}
        ends = None if scope.ends is None else sorted({*scope.ends} & {*recipes.ends})
        wanted = asset.partitions.wanted(recipes, ends)
        forced = wanted if scope.rebuild else every & {*scope.forced}
        days = sorted({*recipes.stale(asset, wanted), *forced})
        if asset.partitions.is_single and ends is not None and days and self._unmet(asset, days):
            return Step([], [])  # The run is about other windows, and leaves the newest as it is.
        return Step(days, sorted(self.store.partitions(asset.name).keys() - every))

    def build(self, asset: Asset, step: Step, say: Say) -> Outcome:
        """Checks its inputs, runs it, checks its rows, and stores all or nothing."""
        outcome = Outcome(step)
        if not any(step):
            return outcome
        pa.default_memory_pool().release_unused()  # What the asset before this one left behind.
        try:
            with open_engine(self.project.settings, asset.is_heavy) as engine, ExitStack() as stack:
                stored = Stored.open(self.recipes, engine, asset.ancestors)
                stored.refuse(self._unmet(asset, step.days))
                updates = [stack.enter_context(self.store.update(table.name)) for table in asset.tables]
                self._fill(asset, stored, updates, outcome, say)
        except FailedCheckError as failure:
            return Outcome(step, failed=dict([failure.args]))
        self.recipes = Recipes(self.project, self.store, self.recipes.inputs)
        return outcome

    def _unmet(self, asset: Asset, days: list[date]) -> dict[Asset, list[date]]:
        """The upstream partitions that these days need and that are missing or stale."""
        needed: dict[Asset, set[date]] = {}
        for day in days:
            for upstream, inputs in self.recipes.inputs_of(asset, day).items():
                needed.setdefault(upstream, set()).update(inputs)
        return {
            it: stale for it, inputs in needed.items() if (stale := self.recipes.stale(it, sorted(inputs)))
        }

    def _fill(self, asset: Asset, stored: Stored, updates: list[Update], outcome: Outcome, say: Say) -> None:
        (days, dropped), last_news = outcome.step, monotonic()
        goals = stored.settings.goal_names if asset.is_per_goal else [None]
        prepared = {goal: asset.prepare(stored.of_goal(goal), days) for goal in goals if days}
        writer = Writer(asset, self.recipes, prepared, updates)
        with closing(stored.engine.share_out(writer, days)) as written:
            for done, (day, partitions, moved) in enumerate(written, 1):
                for update, partition in zip(updates, partitions, strict=True):
                    update.partitions[day] = partition  # A worker had only a copy of the update.
                outcome.moved |= {day: moved} if moved else {}
                if monotonic() - last_news > _SECONDS_BETWEEN_NEWS:
                    say(f"{asset.name}: {done:,} of {len(days):,} done")
                    last_news = monotonic()
        for update in updates:
            update.drop(dropped)
        if asset.stores_newest_only:
            # A stale window keeps its rows, since the view could not work them out any more.
            updates[0].drop_rows({*self.recipes.fresh(asset)} - {self.recipes.newest})
