"""Runs a refresh in this process, as a run that the UI can show, stop and execute again."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.instance import open_instance
from attribution_pipeline.defs.refreshing import (
    FIRST_STEP,
    RefreshOptions,
    needs_a_run,
    refresh_job,
    waits_for,
)
from attribution_pipeline.defs.resource import InputFailure
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.warehouse.mirror import Mirror
from attribution_pipeline.warehouse.project import Project, Say

_COMMAND = "refresh_of"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# As workspace.yaml names them. The public ways to execute a job give a run no origin, and the UI then
# neither lists it under its job nor can execute it again.
_REPOSITORY = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("attribution"), "__repository__")


def refresh_if_needed(
    pipeline: Pipeline, windows: Window | None, rebuild: bool, accept_removals: bool, say: Say
) -> None:
    """Builds the windows that end on these days, or all of them. The caller holds the project's lock."""
    project, graph, scheduled = pipeline.project, Graph(pipeline.project), pipeline.project.scheduled()
    if lacking := waits_for(pipeline):
        raise InputError(lacking)
    if windows is not None and not len(windows):
        raise InputError(f"{windows.last} is before {windows.first}. Give the earlier day first.")
    if windows and not (windows.first in scheduled and windows.last in scheduled):
        raise InputError(
            f"Cannot backfill {windows}: this project's windows may end from {scheduled}. "
            "Choose among those days, or change schedule.start or schedule.end."
        )
    first, last = (str(windows.first), str(windows.last)) if windows else (None, None)
    options = RefreshOptions(accept_removals=accept_removals, rebuild=rebuild, first=first, last=last)
    if Mirror(project).sources:
        # Remote sources must be fetched before we can tell whether anything is stale.
        pipeline.fetch(say, afresh=rebuild)
        options = options.model_copy(update={"fetch": False})
    with open_instance(project) as instance:
        close_killed_runs(instance, project)
        if needs_a_run(instance, graph, pipeline, options.scope()):
            _run(instance, graph, options, say)
            pipeline.reload()
        else:
            say("Everything is up to date.")


def _run(instance: dg.DagsterInstance, graph: Graph, options: RefreshOptions, say: Say) -> None:
    job, project = refresh_job(graph), graph.project
    run = instance.create_run_for_job(
        job,
        run_config=_QUIET | {"ops": {FIRST_STEP: {"config": options.model_dump(exclude_defaults=True)}}},
        tags={_COMMAND: project.folder.name, "user": "command"},
        remote_job_origin=RemoteJobOrigin(_REPOSITORY, job.name),
    )

    def echo(entry: dg.EventLogEntry) -> None:
        if not entry.is_dagster_event and entry.level == logging.INFO:
            say(entry.user_message)

    instance.add_event_listener(run.run_id, echo)
    try:
        with _stopping_on_request(instance, run.run_id):
            execute_run(InMemoryJob(job), run, instance, raise_on_error=True)
    except InputFailure as failure:
        raise failure.error from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


def close_killed_runs(instance: dg.DagsterInstance, project: Project) -> None:
    """The caller holds the lock, as a command does for all of its run. So an unfinished one was killed."""
    if Path(instance.root_directory).resolve() != project.warehouse / "dagster":
        return  # Commands only ever run on the project's own instance.
    status = dg.DagsterRunStatus
    unfinished = [status.NOT_STARTED, status.STARTED, status.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        if _is_a_commands(run):
            instance.report_run_failed(run, "The process ended before the run did.")


def _is_a_commands(run: dg.DagsterRun) -> bool:
    """Whether a command runs it. A re-executed run has the same tag, but the daemon runs that."""
    return _COMMAND in run.tags and not run.parent_run_id


@contextmanager
def _stopping_on_request(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    done = Event()

    def watch() -> None:
        while not done.wait(1):
            if (run := instance.get_run_by_id(run_id)) and run.status == dg.DagsterRunStatus.CANCELING:
                signal.raise_signal(signal.SIGINT)
                return

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


class ProjectRunLauncher(dg.DefaultRunLauncher):
    def terminate(self, run_id: str) -> bool:
        """A command has no server to call, so it watches its run's status."""
        run = self._instance.get_run_by_id(run_id)
        if run and not run.is_finished and _is_a_commands(run):
            self._instance.report_run_canceling(run)
            return True
        return bool(super().terminate(run_id))  # type: ignore[no-untyped-call]
