"""Findings from a project's stored tables: for a scheduled window, or for any range of days."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window, choose_window
from attribution_pipeline.events.files import data_window
from attribution_pipeline.execution import open_engine
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.pipeline.planning import files_changed
from attribution_pipeline.pipeline.reading import Reader
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.window_assets import stored_attribution
from attribution_pipeline.results.attribution import Attribution
from attribution_pipeline.results.credit import CREDIT_SCHEMA
from attribution_pipeline.results.findings import Findings
from attribution_pipeline.settings import SETTINGS_FILE
from attribution_pipeline.warehouse import tables as t
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.store import Store


@dataclass(frozen=True)
class _StoredFindings(Findings):
    stored_credit: pa.Table | None = None
    project_notes: tuple[str, ...] = ()

    @cached_property
    def credit(self) -> pa.Table:
        return super().credit if self.stored_credit is None else self.stored_credit

    @cached_property
    def notes(self) -> list[str]:
        return [*self.project_notes, *super().notes]


def latest_window(store: Store, recipes: Recipes) -> date | None:
    return recipes.latest(recipes.fresh(store, t.ATTRIBUTION_REPORT))


def no_window(project: Project, recipes: Recipes) -> str:
    days = recipes.event_days
    data = f"the events are from {Window(days[0], days[-1])}" if days else "there are no events"
    return (
        f"There is no window yet: windows may end from {project.scheduled()}, and {data}. Check [schedule]."
    )


def unreported_days(project: Project, recipes: Recipes) -> Iterator[str]:
    end, today = project.settings.schedule.end, project.yesterday() + timedelta(1)
    if end and recipes.days_in(Window(end + timedelta(1), today)):
        yield f"There are events after schedule.end ({end}). Remove that setting to get their windows."
    if future := recipes.days_in(Window(today + timedelta(1), date.max)):
        yield f"{recipes.events.by_day[future[-1]][0].name} has events in the future, on {future[-1]}."


def window_findings(project: Project, store: Store, recipes: Recipes, last: date, history: bool) -> Findings:
    with _reader(project, store, recipes) as reader:
        credit = store.read(t.ATTRIBUTION_REPORT, [last]).select(CREDIT_SCHEMA.names)
        return _StoredFindings(
            stored_attribution(reader, last), _history(store, recipes, last) if history else None, credit
        )


def range_findings(
    folder: Path, overrides: Mapping[str, Any], first: date | None, last: date | None
) -> Findings:
    """An open side reaches to the edge of the stored days."""
    project, configured = Project.open(folder, overrides), Project.open(folder).settings
    free = {"model": project.settings.model, "compute": project.settings.compute}
    if configured.model_copy(update=free).model_dump() != project.settings.model_dump():
        raise InputError(
            "A project's journeys are stored, so only [model] and [compute] settings can differ in a report. "
            f"Change the settings and refresh, or read the files anew with --config {folder / SETTINGS_FILE}."
        )
    store = Store(project.warehouse)
    recipes = Recipes.stored(project.settings, store)
    if not recipes.event_days:
        raise InputError(f"{project.folder} has no stored journeys yet. Run `attribution refresh` first.")
    window = choose_window(data_window(recipes.events.files), first, last)
    with _reader(project, store, recipes) as reader:
        spent = [day for day in recipes.spend.digests if day in window]
        needed = {t.JOURNEYS: recipes.journey_days([window]), t.CHANNEL_SPEND: spent}
        reader.require(needed, window.days())
        timing = (
            next(reader.timings([window])) if project.settings.model.wants(t.TIME_TO_EVENT.name) else None
        )
        paths = Paths.from_table(next(reader.paths([window])))
        evidence = reader.evidence(window, paths, reader.spellings(window), timing)
        history = _history(store, Recipes(configured, recipes.events, recipes.spend), window.last)

    def journeys() -> pa.Table:
        with _reader(project, store, recipes) as reader:
            return reader.journeys(window)

    attribution = Attribution(replace(evidence, journeys=journeys), project.settings)
    return _StoredFindings(attribution, history, None, _unread_changes(project, recipes))


def _history(store: Store, recipes: Recipes, last: date) -> pa.Table:
    ends = [day for day in recipes.fresh(store, t.ATTRIBUTION_REPORT) if day <= last]
    return store.read(t.ATTRIBUTION_REPORT, ends).select(CREDIT_SCHEMA.names)


def _unread_changes(project: Project, recipes: Recipes) -> tuple[str, ...]:
    try:
        if not files_changed(project, recipes):
            return ()
    except (InputError, OSError):
        pass  # Files that are out of reach have changed too, and the stored journeys still stand.
    return ("The input files have changed since the last refresh, and this report does not show that yet.",)


@contextmanager
def _reader(project: Project, store: Store, recipes: Recipes) -> Iterator[Reader]:
    try:
        with open_engine(project.settings, heavy=False) as engine:
            yield Reader(store, recipes, engine)
    except (FileNotFoundError, duckdb.IOException) as error:
        raise InputError(
            f"A stored table could not be read; if a refresh was running, try again. {error}"
        ) from None
