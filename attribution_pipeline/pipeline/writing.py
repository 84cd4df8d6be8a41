"""Builds some of an asset's partitions, checks them and writes their files. Any process can do that."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.goal_column import with_goal
from attribution_pipeline.core.threads import begun_in_threads
from attribution_pipeline.execution import Engine
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.partitions import with_window
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.warehouse.store import Partition, Recipe, Update

_MOST_WRITERS = 2


class FailedCheckError(Exception):
    """Its arguments are the check's name and what it found."""


class Written(NamedTuple):
    day: date
    partitions: Sequence[Partition]
    """One for each of the asset's tables."""
    moved: str
    """How it differs from what was stored, if it does."""


class _Checked(NamedTuple):
    day: date
    recipe: Recipe
    tables: Sequence[pa.Table]
    moved: str


@dataclass(frozen=True)
class Writer:
    asset: Asset
    recipes: Recipes
    prepared: Mapping[GoalName, object]
    """What the asset's `prepare` gave for each goal that it is built for."""
    updates: Sequence[Update]

    def __call__(self, engine: Engine, days: list[date]) -> Generator[Written]:
        checked = self._checked(engine, days)
        # If memory allows, partitions are written while the next are worked out.
        days_each = engine.settings.schedule.window_days if self.asset.partitions.are_windows else 1
        threads = min(self.recipes.at_once(days_each), _MOST_WRITERS)
        in_turn = (partial(self._write, it) for it in checked)
        writes = begun_in_threads(self._write, checked, threads) if threads > 1 else in_turn
        with closing(writes):
            yield from (wait() for wait in writes)

    def _write(self, it: _Checked) -> Written:
        tables = zip(self.updates, it.tables, strict=True)
        return Written(it.day, [update.put(it.day, it.recipe, rows) for update, rows in tables], it.moved)

    def _checked(self, engine: Engine, days: list[date]) -> Iterator[_Checked]:
        """Each day's rows for each of the asset's tables, with all goals together."""
        asset, recipes = self.asset, self.recipes
        stored = Stored.open(recipes, engine, asset.ancestors)
        views = [replace(stored, goal=goal, prepared=it) for goal, it in self.prepared.items()]
        for day, *built in zip(days, *(asset.build(view, days) for view in views), strict=True):
            moved = [self._judge(view, day, rows) for view, (rows, *_) in zip(views, built, strict=True)]
            tables = []
            for parts in zip(*built, strict=True):
                if asset.is_per_goal:
                    parts = tuple(with_goal(it, view.goal) for it, view in zip(parts, views, strict=True))
                rows = pa.concat_tables(parts, promote_options="permissive")
                tables.append(
                    with_window(rows, recipes.window(day)) if asset.partitions.are_windows else rows
                )
            yield _Checked(day, recipes.recipe(asset, day), tables, " ".join(filter(None, moved)))

    def _judge(self, stored: Stored, day: date, rows: pa.Table) -> str | None:
        """Checks one goal's rows of a partition, and says how they differ from those that are stored."""
        asset, goal = self.asset, f" for {stored.goal}" * bool(stored.goal)
        for check in asset.checks:
            if problem := check.test(stored, day, rows):
                raise FailedCheckError(check.test.__name__, f"{stored.recipes.window(day)}{goal}: {problem}")
        moved = asset.movement and asset.movement(stored.store.read(asset.name, [day]), rows)
        return f"The window ending {day}{goal} {moved}" if moved else None
