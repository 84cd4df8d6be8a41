"""The schedule and the sensor that start a refresh."""

import json
from time import time
from typing import NamedTuple

import dagster as dg

from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.launching import close_killed_runs
from attribution_pipeline.defs.refreshing import needs_a_run, waits_for
from attribution_pipeline.defs.watching import Answer, ask_sources, changes_in
from attribution_pipeline.pipeline.building import Pipeline, Scope
from attribution_pipeline.warehouse.mirror import Mirror
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.versions import PresentFiles

_SECONDS_BETWEEN_LOOKS = 30
_SECONDS_AT_REST = 60


def daily_schedule(graph: Graph, job: dg.JobDefinition) -> dg.ScheduleDefinition:
    def daily_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Each day, refreshes whatever is missing or stale."""
        return _request(context.instance, graph, must_fetch=True)

    try:
        return dg.schedule(
            graph.project.settings.schedule.cron,
            name=graph.name("daily_refresh"),
            job=job,
            execution_timezone=graph.project.settings.input.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )(daily_refresh)
    except dg.DagsterInvalidDefinitionError:
        raise InputError(
            'schedule.cron must have five fields, as in "0 6 * * *" for 06:00 each day.'
        ) from None


def file_sensor(graph: Graph, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=graph.name("changed_files"),
        job=job,
        minimum_interval_seconds=_SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def changed_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Refreshes when the sources or the settings have changed, once files have stopped changing."""
        cursor = json.loads(context.cursor or "{}")
        answers = {key: Answer(*it) for key, it in cursor.get("answers", {}).items()}
        now, at_rest, is_busy, answers, must_fetch = _look(context.instance, graph, answers)

        def remember(name: str) -> None:
            context.update_cursor(json.dumps({name: now, "answers": answers}))

        # What was handled once is not asked for again, so a bad file fails one run and not one a minute.
        if now == cursor.get("handled"):
            remember("handled")
            return dg.SkipReason("Nothing has changed since the last look.")
        if is_busy or not (at_rest or now == cursor.get("seen")):
            remember("seen")
            return dg.SkipReason("A run is under way." if is_busy else "Waiting for files to stop changing.")
        remember("handled")
        return _request(context.instance, graph, must_fetch)

    return changed_files


class _Look(NamedTuple):
    state: str
    """A hash of all that can call for a run."""
    at_rest: bool
    is_busy: bool
    answers: dict[str, Answer]
    must_fetch: bool


def _look(instance: dg.DagsterInstance, graph: Graph, answers: dict[str, Answer]) -> _Look:
    try:
        pipeline = Pipeline(Project.open(graph.project.folder), ASSETS)
        project, files = pipeline.project, PresentFiles(pipeline.project)
        with project.if_idle() as is_idle:
            if is_idle:
                close_killed_runs(instance, project)
        answers = ask_sources(files.mirror, answers) if is_idle else answers
        changes = changes_in(files.mirror, answers)
        at_rest = not changes and all(
            time() - path.stat().st_ctime > _SECONDS_AT_REST for path in files.states
        )
        # The tables' state is included, so that a run that was cut short is taken up again.
        states = [*files.states.items()], files.skipped, pipeline.store.states(), changes
        versions = [pipeline.recipes.versions.code(asset) for asset in ASSETS]
        state = digest(states, versions, project.settings.model_dump())
        return _Look(state, at_rest, not is_idle, answers, bool(changes))
    except (InputError, OSError) as error:
        return _Look(digest(str(error)), False, False, answers, False)


def _request(instance: dg.DagsterInstance, graph: Graph, must_fetch: bool) -> dg.RunRequest | dg.SkipReason:
    try:
        pipeline = Pipeline(Project.open(graph.project.folder), ASSETS)
        if lacking := waits_for(pipeline):
            return dg.SkipReason(lacking)
        return (
            dg.RunRequest()
            if (must_fetch and Mirror(pipeline.project).sources)
            or needs_a_run(instance, graph, pipeline, Scope())
            else dg.SkipReason("Everything is up to date.")
        )
    except (InputError, OSError):
        return dg.RunRequest()  # The run will fail with the cause, where people look for failures.
