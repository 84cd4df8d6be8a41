"""Stored tables, read back as what the stages take. An asset's function is given one of these."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.analysis.evidence import Evidence, spelling_days, spellings_of
from attribution_pipeline.analysis.reconciliation import imbalance, reconcile_log
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.goal_column import GOAL, of_goal
from attribution_pipeline.core.sql import cursor_of
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.core.window import Window, describe_days
from attribution_pipeline.events.log import Log
from attribution_pipeline.execution import Engine, open_engine
from attribution_pipeline.journeys.gaps import gaps_beyond
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.partitions import WINDOW_COLUMNS, between
from attribution_pipeline.pipeline.recent_days import RecentDays
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.windows import ROWS_PER_QUERY, Block, journeys_of
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.warehouse.store import Store

T = TypeVar("T")
R = TypeVar("R")
_UNDATED = "Spend without dates cannot be shared out over a project's windows. Add a date column."


@dataclass(frozen=True)
class Stored:
    recipes: Recipes
    engine: Engine
    assets: Collection[Asset]
    """The assets whose tables may be read."""
    recent: RecentDays
    goal: GoalName = None
    """If it is set, only that goal's rows are read, and the settings have its lookback."""
    prepared: Any = None
    """What the asset's `prepare` gave."""

    @classmethod
    def open(cls, recipes: Recipes, engine: Engine, assets: Collection[Asset]) -> Self:
        return cls(recipes, engine, assets, RecentDays(recipes.store, engine.db))

    def of_goal(self, goal: GoalName) -> Self:
        return replace(self, goal=goal)

    @property
    def store(self) -> Store:
        return self.recipes.store.of_goal(self.goal)

    @property
    def settings(self) -> Settings:
        return self.recipes.settings.for_goal(self.goal)

    def asset(self, name: str) -> Asset:
        return next(it for it in self.assets if it.name == name)

    def has(self, name: str, day: date) -> bool:
        """Whether that partition may be read, and is current."""
        return any(it.name == name and not self.recipes.stale(it, [day]) for it in self.assets)

    def refuse(self, stale: Mapping[Asset, list[date]]) -> None:
        if problems := [f"{asset.name} for {describe_days(days)}" for asset, days in stale.items() if days]:
            raise InputError(
                f"Missing or out of date: {'; '.join(problems)}. Run `attribution refresh` or the "
                "refresh_everything job, or materialize the upstream assets too."
            )

    def each(self, work: Callable[[T], R], items: Iterable[T], days: int = 0) -> Iterator[R]:
        """Does the work for several windows at a time, or for several items that each cover so many days."""
        return in_threads(work, items, self.recipes.at_once(days or self.settings.schedule.window_days))

    def window_rows(self, name: str, last: date) -> pa.Table:
        return self.store.read(name, [last]).drop_columns([*WINDOW_COLUMNS.names, GOAL.name])

    def event_days(self, window: Window) -> list[date]:
        return between(self.recipes.event_days, window)

    def raw_days(self, window: Window) -> list[date]:
        """The days whose events can change the window's journeys."""
        return self.event_days(window.widened(*self.recipes.traits.reach(self.settings)))

    def log(self, window: Window) -> Log:
        """The events that the window's journeys are cut from."""
        return Log.as_settled(self.store.files("raw_events", self.raw_days(window)), self.recipes.traits)

    def log_with_customers(self, window: Window) -> Log:
        """The window's events, with all earlier conversions and the logins that say who made them."""
        traits, near = self.recipes.traits, window.widened(*self.recipes.traits.reach(self.settings))
        files = self.store.files("raw_events", self.event_days(Window(date.min, near.last)))
        since, _ = near.instants(self.settings.input.timezone)
        needed = [
            f"epoch_us(occurred_at) >= {since}",
            "is_conversion",
            *["user_id <> device_id"] * traits.has_logins,
        ]
        return Log.as_settled(files, traits).then("FROM", f"WHERE {' OR '.join(needed)}")

    def conversions(self, days: list[date]) -> pa.Table:
        return of_goal(self.recent.rows("journeys", days), self.goal)

    def of_days(self, name: str, days: list[date]) -> pa.Table:
        rows = self.recent.rows(name, days).combine_chunks()
        return of_goal(rows, self.goal) if GOAL.name in rows.column_names else rows

    def paths(self, windows: list[Window]) -> Iterator[Callable[[], Paths]]:
        """For each window, a function that gives its paths."""
        return (partial(block.paths, it) for block in self.path_blocks(windows) for it in block.windows)

    def path_blocks(self, windows: list[Window]) -> Iterator[Block]:
        """The windows' paths. Neighbours are read together."""
        for neighbours in self.blocks(windows, self.event_days, ROWS_PER_QUERY):
            is_stored = not neighbours[1:] and self._has_paths_of(neighbours[0])
            with cursor_of(self.engine.db) as db:
                block = Block.read(db, self.store, neighbours, is_stored)
            pa.default_memory_pool().release_unused()  # Arrow would keep memory that numpy cannot use.
            yield block

    def _has_paths_of(self, window: Window) -> bool:
        is_scheduled = window == self.recipes.window(window.last)
        return (
            is_scheduled and bool(self.store.files("paths", [window.last])) and self.has("paths", window.last)
        )

    def spellings(self, window: Window) -> dict[str, str]:
        counts = self.of_days("event_counts", spelling_days(window, self.settings).days())
        return spellings_of(counts, window, self.settings)

    def evidence(
        self, window: Window, paths: Paths, spellings: dict[str, str], timing: pa.Table | None
    ) -> Evidence:
        recipes, inputs, days = self.recipes, self.recipes.inputs, window.days()
        evidence = Evidence.of_log(
            inputs.events.files,
            recipes.coverage(window, self.goal),
            self.of_days("event_counts", days),
            self.of_days("copied_rows", days),
            paths=paths,
            spellings=spellings,
            remarks=inputs.events.remarks,
            skipped=inputs.skipped,
            conversions=self.conversions(days),
            gaps=partial(self._gaps, window),
            timing=timing,
            tests=self.store.read("experiments", [*recipes.tests]),
            journeys=partial(self._journeys, window),
            goal=self.goal,
        )
        span = Window(recipes.spend_days[0], recipes.spend_days[-1]) if recipes.spend_days else None
        readings = [
            file.reading for file in (*inputs.spend.files, *inputs.experiments.files, *inputs.lookups.files)
        ]
        evidence = evidence.with_spend(
            self.of_days("channel_spend", days), span, readings, inputs.spend.remarks
        )
        if has_undated_spend(recipes):
            gaps = dict.fromkeys(evidence.spend.amounts, "some spend has no dates")
            return replace(evidence, spend=replace(evidence.spend, problem=_UNDATED, gaps=gaps))
        return evidence

    def check_plan_channels(self) -> None:
        if (plan := self.settings.plan).fixed or plan.bounds:
            tables = (
                self.store.read(it, [*self.store.partitions(it)], ["channel"])
                for it in ("channel_spend", "event_counts")
            )
            decisions.check_plan_channels(
                plan, [name for it in tables for name in it["channel"].unique().drop_null().to_pylist()]
            )

    def imbalance(self, window: Window, credit: pa.Table) -> str | None:
        counts, copies = (self.of_days(name, window.days()) for name in ("event_counts", "copied_rows"))
        return imbalance(reconcile_log(self.recipes.inputs.events.files, counts, copies, window), credit)

    # These two are seldom wanted, and may be asked for after this object's engine has closed.

    def _journeys(self, window: Window) -> pa.Table:
        with open_engine(self.settings, heavy=False) as engine:
            return journeys_of(engine.db, self.store, window)

    def _gaps(self, window: Window) -> Floats:
        log = self.log(Window(self.recipes.event_days[0], window.last))
        work = partial(gaps_beyond, self.settings.journeys.lookback_days, window.first)
        with open_engine(self.settings, heavy=False) as engine:
            return np.concatenate(
                [*engine.each_batch(log, [self.goal], window.instants(self.settings.input.timezone)[1], work)]
            )

    def blocks(
        self, windows: list[Window], days_read: Callable[[Window], list[date]], most_events: int
    ) -> list[list[Window]]:
        """Neighbours that can be worked together, as far as memory allows."""
        stored = self.store.partitions("raw_events")
        blocks: list[list[Window]] = []
        for window in windows:
            follows = bool(blocks) and window.last > blocks[-1][-1].last
            days = days_read(Window(blocks[-1][0].first, window.last)) if follows else []
            if follows and sum(stored[day]["rows"] for day in days) <= most_events:
                blocks[-1].append(window)
            else:
                blocks.append([window])
        return blocks


def has_undated_spend(recipes: Recipes) -> bool:
    return any(file.reading.rows_read and not file.days for file in recipes.inputs.spend.files)
