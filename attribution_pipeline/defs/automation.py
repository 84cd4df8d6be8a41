"""The schedule and the sensor that start a refresh."""

import json
from time import time

import dagster as dg

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.launching import close_killed_runs
from attribution_pipeline.defs.refreshing import needs_a_run, waits_for
from attribution_pipeline.pipeline.building import Pipeline, Scope
from attribution_pipeline.warehouse.atomic import digest
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.versions import PresentFiles

_SECONDS_BETWEEN_LOOKS = 30
_SECONDS_AT_REST = 60


def daily_schedule(graph: Graph, job: dg.JobDefinition) -> dg.ScheduleDefinition:
    def daily_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Each day, refreshes whatever is missing or stale."""
        return _request(context.instance, graph)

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
        """Refreshes when input files or the settings have changed, once they have stopped changing."""
        cursor = json.loads(context.cursor or "{}")
        now, at_rest, is_busy = _look(context.instance, graph)
        # What was handled once is not asked for again, so a bad file fails one run and not one a minute.
        if now == cursor.get("handled"):
            return dg.SkipReason("Nothing has changed since the last look.")
        if is_busy or not (at_rest or now == cursor.get("seen")):
            context.update_cursor(json.dumps({"seen": now}))
            return dg.SkipReason("A run is under way." if is_busy else "Waiting for files to stop changing.")
        context.update_cursor(json.dumps({"handled": now}))
        return _request(context.instance, graph)

    return changed_files


def _look(instance: dg.DagsterInstance, graph: Graph) -> tuple[str, bool, bool]:
    """A hash of all that can call for a run; whether the files are at rest; whether a run is on."""
    try:
        pipeline = Pipeline(Project.open(graph.project.folder), ASSETS)
        project, files = pipeline.project, PresentFiles(pipeline.project)
        with project.if_idle() as is_idle:
            if is_idle:
                close_killed_runs(instance, project)
        at_rest = all(time() - path.stat().st_ctime > _SECONDS_AT_REST for path in files.states)
        # With the tables' own, so that a run that was cut short is taken up again.
        states = [*files.states.items()], files.skipped, pipeline.store.states()
        versions = [pipeline.recipes.versions.code(asset) for asset in ASSETS]
        return digest(states, versions, project.settings.model_dump()), at_rest, not is_idle
    except (InputError, OSError) as error:
        return digest(str(error)), False, False


def _request(instance: dg.DagsterInstance, graph: Graph) -> dg.RunRequest | dg.SkipReason:
    try:
        pipeline = Pipeline(Project.open(graph.project.folder), ASSETS)
        if lacking := waits_for(pipeline):
            return dg.SkipReason(lacking)
        return (
            dg.RunRequest()
            if needs_a_run(instance, graph, pipeline, Scope())
            else dg.SkipReason("Everything is up to date.")
        )
    except (InputError, OSError):
        return dg.RunRequest()  # The run will fail with the cause, where people look for failures.
