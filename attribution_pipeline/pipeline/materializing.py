"""Builds one asset's partitions: checks its inputs, runs it, checks its rows, and stores all or nothing."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from time import monotonic

import pyarrow as pa

from attribution_pipeline.core.window import describe_days
from attribution_pipeline.execution import open_engine
from attribution_pipeline.pipeline import day_assets, window_assets
from attribution_pipeline.pipeline.build import Build, Built
from attribution_pipeline.pipeline.checks import CHECKS
from attribution_pipeline.pipeline.movements import movement
from attribution_pipeline.pipeline.planning import FROM_FILES, Plan, Step, read_files, requested_step
from attribution_pipeline.pipeline.recipes import BY_DAY, COMPANIONS, Recipes
from attribution_pipeline.pipeline.reports import latest_window, window_findings
from attribution_pipeline.report.exports import write_report
from attribution_pipeline.warehouse import pages
from attribution_pipeline.warehouse import tables as t
from attribution_pipeline.warehouse.intake import Intake
from attribution_pipeline.warehouse.project import Project, Say
from attribution_pipeline.warehouse.store import Store
from attribution_pipeline.warehouse.tables import Table

_SECONDS_BETWEEN_NEWS = 5


@dataclass
class Outcome:
    recipes: Recipes
    step: Step
    problems: dict[str, list[str]]
    """What each check found."""
    moved: list[str] = field(default_factory=list)
    """How windows that were already published changed."""
    is_stored: bool = False
    page: Path | None = None

    def news(self, asset: Table) -> list[str]:
        built, dropped = describe_days(self.step.days), describe_days(self.step.dropped)
        changes = [f"built {built}"] * bool(built) + [f"dropped {dropped}"] * bool(dropped)
        return [f"{asset.name}: {'; '.join(changes) or 'no change'}", *self.moved]


class _BlockedError(Exception):
    """A blocking check failed, so the update is thrown away."""


def materialize(project: Project, store: Store, asset: Table, asked: Plan | list[date], say: Say) -> Outcome:
    """Do a plan's step for the asset, or build the partitions that a run names."""
    if isinstance(asked, Plan):
        recipes, step = asked.recipes, asked.steps[asset]
    else:
        recipes = Recipes.stored(project.settings, store)
        if asset in FROM_FILES:
            recipes = read_files(project, store, recipes, accept_removals=False, afresh=False)
        recipes.ledger_windows = sorted({*asked, *recipes.fresh(store, t.REMOVAL_EFFECTS)})
        step = requested_step(recipes, store, asset, asked)
    pa.default_memory_pool().release_unused()  # What the asset before this one left behind.
    outcome = Outcome(recipes, step, {check.name: [] for check in CHECKS.get(asset, ())})
    with open_engine(project.settings, heavy=asset in (t.JOURNEYS, t.TIME_TO_EVENT)) as engine:
        build = Build(store, recipes, engine, Intake(project))
        if asset not in FROM_FILES:
            build.require(_needed(recipes, asset, step.days), step.days if isinstance(asked, Plan) else asked)
        with suppress(_BlockedError):
            _store(project, build, asset, outcome, say)
            outcome.is_stored = True
    if asset in FROM_FILES:
        stored = Recipes.stored(project.settings, store)
        Intake(project).forget_all_but([stored.events, stored.spend, recipes.events, recipes.spend])
    if asset is t.ATTRIBUTION_REPORT and outcome.is_stored:
        latest = latest_window(store, recipes)
        for last in (day for day in step.days if day in (latest, step.days[-1])):
            findings = window_findings(project, store, recipes, last, history=True)
            outcome.page = pages.publish(project, last, partial(write_report, findings))
        pages.mark_latest(project, latest)
    return outcome


def _needed(recipes: Recipes, asset: Table, days: list[date]) -> dict[Table, list[date]]:
    needed: dict[Table, set[date]] = {}
    for day in days:
        for table, inputs in recipes.inputs(asset, day).items():
            needed.setdefault(table, set()).update(inputs)
    if asset is t.PATHS:
        needed[t.JOURNEYS] = {*recipes.journey_days(map(recipes.window, days))}
    return {table: sorted(inputs) for table, inputs in needed.items()}


def _store(project: Project, build: Build, asset: Table, outcome: Outcome, say: Say) -> None:
    step, recipes, checks = outcome.step, build.recipes, CHECKS.get(asset, ())
    function: Callable[[Build, list[date]], Iterator[Built]]
    function = getattr(day_assets if asset in BY_DAY else window_assets, asset.name)
    with ExitStack() as stack:
        updates = [stack.enter_context(build.store.update(it)) for it in (asset, COMPANIONS.get(asset)) if it]
        last_news = monotonic()
        for done, built in enumerate(function(build, step.days), 1):
            for check in checks:
                if problem := check.test(build, built):
                    outcome.problems[check.name].append(f"{recipes.window(built.day)}: {problem}")
            if any(check.blocking and outcome.problems[check.name] for check in checks):
                raise _BlockedError
            if asset is t.ATTRIBUTION_REPORT:
                outcome.moved += movement(build.store.read(asset, [built.day]), built.rows)
            recipe = recipes.recipe(asset, built.day)
            for update, rows in zip(updates, (built.rows, built.companion), strict=False):
                update.put(built.day, recipe, rows)
            if monotonic() - last_news > _SECONDS_BETWEEN_NEWS:
                say(f"{asset.name}: {done:,} of {len(step.days):,} done")
                last_news = monotonic()
        for update in updates:
            update.drop(step.dropped)
        if asset is t.ATTRIBUTION_REPORT:
            pages.withdraw(project, [*step.days, *step.dropped])
        if asset in FROM_FILES:
            (recipes.events if asset is t.RAW_EVENTS else recipes.spend).save(updates[0].folder)
