"""An asset's declaration, which both the planner and Dagster's definitions read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from attribution_pipeline.core.goal_column import GOAL
from attribution_pipeline.warehouse.store import Table

if TYPE_CHECKING:
    from attribution_pipeline.pipeline.partitions import Days, Partitions
    from attribution_pipeline.pipeline.recipes import Recipes
    from attribution_pipeline.pipeline.stored import Stored
    from attribution_pipeline.settings import Settings

Build = Callable[["Stored", list[date]], Iterator[tuple[pa.Table, ...]]]
"""For each day in turn, yields the asset's rows and then those of each companion."""


class Dep(NamedTuple):
    asset: Asset
    days: Days
    when: Callable[[Settings], bool] = lambda _: True


class RowCheck(NamedTuple):
    """A check that a partition's rows must pass to be stored. `test` returns the problem, or None."""

    test: Callable[[Stored, date, pa.Table], str | None]


class Caution(NamedTuple):
    """A check of the whole asset that only warns. `test` yields the warnings."""

    test: Callable[[Recipes], Iterator[str]]


class Preview(NamedTuple):
    """What Dagster shows of a partition: the `sums` for each value of the columns `by`, largest first."""

    by: Sequence[str]
    sums: Sequence[str] = ()
    table: str | None = None
    """A companion, if it tells more than the asset's own table."""
    where: str = "true"
    """SQL for the rows to use."""


@dataclass(frozen=True, eq=False)
class Asset:
    table: Table
    build: Build
    partitions: Partitions
    code_version: int
    """Raise it whenever the same inputs would give other rows. It and what follows are then rebuilt."""
    deps: Sequence[Dep] = ()
    settings: Sequence[str] = ()
    """The sections and keys that it uses."""
    reads_files: bool = False
    also_depends_on: Callable[[Recipes, date], object] = lambda recipes, day: None
    """What else decides a partition's rows."""
    is_intact: Callable[[Recipes, date], bool] = lambda recipes, day: True
    """Whether what it writes outside its table is still there."""
    companions: Sequence[Table] = ()
    """Small tables that are built with its own."""
    checks: Sequence[RowCheck] = ()
    cautions: Sequence[Caution] = ()
    preview: Preview | None = None
    describe: Callable[[Recipes, date], Mapping[str, Any]] = lambda recipes, day: {}
    """Dagster's metadata for each partition."""
    movement: Callable[[pa.Table, pa.Table], str | None] | None = None
    """A sentence on how a partition that was already stored has changed."""
    prepare: Callable[[Stored, list[date]], object] = lambda stored, days: None
    """A pass over the events that all the partitions of a run share. Its result is `Stored.prepared`."""
    is_heavy: bool = False
    """Whether its work grows with the events, and so runs on the cluster if there is one."""
    stores_newest_only: bool = False
    """Whether only the newest window's rows are kept. Its view must work out the others."""
    is_per_goal: bool = False
    """Whether it is built once for each goal, from that goal's rows alone. Its tables get the column."""

    def __reduce__(self) -> tuple[object, ...]:
        """Assets are told apart by identity, so a worker imports its own instead of getting a copy."""
        return resolve_name, (f"{self.build.__module__}:{self.name}",)

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def tables(self) -> list[Table]:
        return [self.table, *self.companions]

    def deps_under(self, settings: Settings) -> list[Dep]:
        return [dep for dep in self.deps if dep.when(settings)]

    @property
    def ancestors(self) -> set[Asset]:
        return {it for dep in self.deps for it in (dep.asset, *dep.asset.ancestors)}


def asset(
    schema: pa.Schema | dict[str, pa.DataType],
    *,
    partitions: Partitions,
    meanings: Mapping[str, str] | None = None,
    **facts: Any,
) -> Callable[[Build], Asset]:
    """The function's name is the asset's and its table's, and its docstring says what one row is."""

    def declare(build: Build) -> Asset:
        columns = partitions.columns(pa.schema(schema))
        table = Table(build.__name__, " ".join(str(build.__doc__).split()), columns, meanings or {})
        if facts.get("is_per_goal"):
            table, facts["companions"] = _with_goal(table), [*map(_with_goal, facts.get("companions", ()))]
        return Asset(table, build, partitions, **facts)

    return declare


def _with_goal(table: Table) -> Table:
    return table if GOAL.name in table.schema.names else replace(table, schema=table.schema.append(GOAL))
