"""Analyses from a project's stored tables: of a scheduled window, or of any range of days."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import duckdb

from attribution_pipeline.analysis.evidence import spelling_days
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window, choose_window
from attribution_pipeline.events.log_files import data_window
from attribution_pipeline.events.strays import stray_days
from attribution_pipeline.execution import open_engine
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.pipeline.partitions import between
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import analysis_of_days, history_until, stored_results
from attribution_pipeline.settings import SETTINGS_FILE
from attribution_pipeline.warehouse.migrations import FORMAT
from attribution_pipeline.warehouse.project import Project

_FILES_CHANGED = (
    "The input files have changed since the last refresh, and this report does not show that yet."
)
_OLDER = "An earlier release built these journeys. Run `attribution refresh` to build them as this one does."


def last_window(recipes: Recipes, asked: Window | None) -> date | None:
    if asked is None:
        return recipes.newest
    if not (ends := between(recipes.ends, asked)):
        raise InputError(
            f"No window ends on {asked}: the events are from {recipes.usual_days}. Choose among those days."
        )
    return ends[-1]


def no_window(recipes: Recipes) -> str:
    data = f"the events are from {recipes.usual_days}" if recipes.usual_days else "there are no events"
    scheduled = recipes.project.scheduled()
    return f"There is no window yet: windows may end from {scheduled}, and {data}. Check [schedule]."


def unreported_days(recipes: Recipes) -> Iterator[str]:
    end, today = recipes.settings.schedule.end, recipes.project.yesterday() + timedelta(1)
    files, usual = recipes.inputs.events.files, recipes.usual_days
    if not usual:
        return
    if end and between(recipes.event_days, Window(end + timedelta(1), min(today, usual.last))):
        yield f"There are events after schedule.end ({end}). Remove that setting to get their windows."
    for file in files:
        if future := [day for day in file.active_days if today < day <= usual.last]:
            yield f"{file.name} has events in the future, on {future[-1]}."
    yield from stray_days(files, usual)


@contextmanager
def window_results(pipeline: Pipeline, last: date) -> Iterator[Results]:
    with _reading(pipeline) as stored:
        report = stored.asset("attribution_report")
        stored.refuse({report: stored.recipes.stale(report, [last])})
        yield stored_results(stored, last)


def range_results(
    folder: Path, assets: Sequence[Asset], overrides: Mapping[str, Any], first: date | None, last: date | None
) -> Results:
    """Results for any range of days. A missing end defaults to that of the data, ignoring stray dates."""
    pipeline, settings = Pipeline(Project.open(folder), assets), Project.open(folder, overrides).settings
    free: dict[str, object] = {"model": settings.model, "plan": settings.plan, "compute": settings.compute}
    stored_segments = {it.casefold() for it in pipeline.project.settings.report.segments}
    if lacking := [it for it in settings.report.segments if it.casefold() not in stored_segments]:
        raise InputError(
            f"The project's journeys are not stored by {lacking[0]!r}. Add it to report.segments and "
            f"refresh, or read the files anew with --config {folder / SETTINGS_FILE}."
        )
    free["report"] = settings.report
    if pipeline.project.settings.model_copy(update=free).model_dump() != settings.model_dump():
        raise InputError(
            "A project's journeys are stored, so only [model], [plan] and [compute] settings can differ "
            "in a report. Change the settings and refresh, or read the files anew with "
            f"--config {folder / SETTINGS_FILE}."
        )
    if pipeline.project.format < FORMAT:
        with pipeline.writing(lambda line: None):
            pass
    if not pipeline.recipes.event_days:
        raise InputError(
            f"{pipeline.project.folder} has no stored journeys yet. Run `attribution refresh` first."
        )
    files = pipeline.recipes.inputs.events.files
    usual = pipeline.recipes.usual_days or data_window(files)
    window = choose_window(usual, first, last)
    with _reading(pipeline) as stored:
        notes = [*_caveats(pipeline, stored, window), *stray_days(files, usual)]
        histories = {goal: history_until(stored.of_goal(goal), window.last) for goal in settings.goal_names}
    with _reading(Pipeline(replace(pipeline.project, settings=settings), assets)) as stored:
        stored.check_plan_channels()
        timed = settings.model.wants_timing
        results = Results(
            analysis_of_days(stored.of_goal(goal), window, timed) for goal in histories
        ).checked()
    for goal, analysis in results.analyses.items():
        analysis.history, analysis.notes = histories[goal], [*notes, *analysis.notes]
    return results


def _caveats(pipeline: Pipeline, stored: Stored, window: Window) -> list[str]:
    """Refuses stale days, except that what an earlier release stored can be read until it is refreshed."""
    recipes = stored.recipes
    needed = {
        "journeys": stored.event_days(spelling_days(window, stored.settings)),
        "channel_spend": between(recipes.spend_days, window),
        "experiments": [*recipes.tests],
    }
    stale = {stored.asset(name): recipes.stale(stored.asset(name), days) for name, days in needed.items()}
    stored.refuse(
        {it: [day for day in days if not recipes.is_only_older(it, day)] for it, days in stale.items()}
    )
    if any(stale.values()):
        return [_OLDER]
    try:
        return [_FILES_CHANGED] * pipeline.files_changed()
    except (InputError, OSError):
        return [_FILES_CHANGED]  # Files that are out of reach have changed too, and the journeys still stand.


@contextmanager
def _reading(pipeline: Pipeline) -> Iterator[Stored]:
    try:
        with open_engine(pipeline.project.settings, heavy=False) as engine:
            yield Stored.open(pipeline.recipes, engine, pipeline.assets)
    except (FileNotFoundError, duckdb.IOException) as error:
        raise InputError(
            f"A stored table could not be read; if a refresh was running, try again. {error}"
        ) from None
