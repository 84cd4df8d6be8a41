"""Commands in processes of their own, and ways to stop them at a chosen point."""

import multiprocessing
import os
import signal
import sys
from fnmatch import fnmatch

import dagster as dg
from dagster._core.storage.runs.sql_run_storage import SqlRunStorage

from attribution_pipeline_tests.projects import command

# Forked from a server that has imported everything, so that a command starts at once.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["attribution_pipeline.defs.launching", __name__])


def start(*arguments):
    process = PROCESSES.Process(target=command, args=arguments)
    process.start()
    return process


def kill_at(point, *arguments):
    process = PROCESSES.Process(target=_run_until, args=(point, arguments))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL, f"The command never came to {point}."


def signal_at(point, number):
    """A point is a file or folder about to get its name, or an event about to change a run's status."""

    def on_rename(event, details):
        if event == "os.rename" and fnmatch(str(details[1]), f"*/warehouse/{point}"):
            os.kill(os.getpid(), number)

    def on_run_event(storage, run_id, event, *rest, **named):
        if event.event_type.name == point:
            os.kill(os.getpid(), number)
        return handle(storage, run_id, event, *rest, **named)

    sys.addaudithook(on_rename)
    handle, SqlRunStorage.handle_run_event = SqlRunStorage.handle_run_event, on_run_event


def runs_of(folder):
    with dg.DagsterInstance.from_config(str(folder / "warehouse/dagster")) as instance:
        return instance.get_runs()


def _run_until(point, arguments):
    signal_at(point, signal.SIGKILL)
    command(*arguments)
