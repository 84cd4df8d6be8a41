"""The commands that work on a project."""

import os
import runpy
import signal
import sys
import warnings
from datetime import date, datetime
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING

import click

from attribution_pipeline.cli.options import FOLDER, any_setting, other_inputs, output_format, project_folder

if TYPE_CHECKING:
    from attribution_pipeline.cli.output import Printout
    from attribution_pipeline.core.window import Window
    from attribution_pipeline.pipeline.building import Pipeline
    from attribution_pipeline.warehouse.project import Project

_DAY = click.DateTime(["%Y-%m-%d"])
_accept_removals = click.option(
    "--accept-removals", is_flag=True, help="Drop stored rows that are no longer in any file."
)
_host = click.option("--host", default="127.0.0.1", help="The address to listen on. There is no login.")


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--sample", is_flag=True, help="Fill it with 60 days of simulated events, spend and a test.")
@click.option(
    "--from", "first_file", multiple=True, metavar="FILE...", help="Use these event logs, folders or globs."
)
@other_inputs
@any_setting
def init(
    folder: Path,
    files: tuple[str, ...],
    sample: bool,
    first_file: tuple[str, ...],
    assignments: tuple[str, ...],
    **others: tuple[str, ...],
) -> None:
    """Make a project: a folder with a commented attribution.toml."""
    if (files and not first_file) or (sample and (first_file or any(others.values()))):
        raise click.UsageError("Give either --sample or --from FILE...")
    from attribution_pipeline.cli.output import say
    from attribution_pipeline.scaffold import create_project
    from attribution_pipeline.settings import parse_assignments
    from attribution_pipeline.settings.sources import ROLES

    inputs = {role: others.get(role, (*first_file, *files)) for role in ROLES}
    for line in create_project(folder, sample, inputs, parse_assignments(assignments)):
        say(line)


@click.command()
@project_folder
@click.option("--rebuild", is_flag=True, help="Read every file and build every partition again.")
@_accept_removals
@output_format
def refresh(folder: Path | None, rebuild: bool, accept_removals: bool, style: str) -> None:
    """Build all that is missing or stale, then print the latest window."""
    _build(open_project(folder), None, rebuild, accept_removals, style)


@click.command()
@click.argument("first", metavar="FROM", type=_DAY)
@click.argument("last", metavar="TO", type=_DAY)
@project_folder
@click.option("--rebuild", is_flag=True, help="Build them again even if they are up to date.")
@_accept_removals
@output_format
def backfill(
    first: datetime, last: datetime, folder: Path | None, rebuild: bool, accept_removals: bool, style: str
) -> None:
    """Build the windows that end on the days FROM to TO, in one run."""
    from attribution_pipeline.core.window import Window

    _build(open_project(folder), Window(first.date(), last.date()), rebuild, accept_removals, style)


@click.command(context_settings={"show_default": True})
@project_folder
@_host
@click.option("--port", "-p", type=click.IntRange(1, 65535), default=3000, help="The UI's port.")
def ui(folder: Path | None, host: str, port: int) -> None:
    """Open Dagster's UI, and run the schedule and the sensor."""
    project = open_project(folder)
    from attribution_pipeline.cli.output import say
    from attribution_pipeline.defs import build_definitions
    from attribution_pipeline.defs.assets import ASSETS
    from attribution_pipeline.defs.instance import dagster_home
    from attribution_pipeline.defs.reloading import reload_on_new_settings
    from attribution_pipeline.pipeline.building import Pipeline
    from attribution_pipeline.pipeline.serving import page_server

    build_definitions(project.folder)  # Bad settings are reported here, and not in a traceback later.
    with Pipeline(project, ASSETS).writing(say):  # An upgrade also extends Dagster's own settings.
        home = dagster_home(project)
    Thread(target=page_server(project, ASSETS, host).serve_forever, daemon=True).start()
    Thread(target=reload_on_new_settings, args=(project, host, port, Event()), daemon=True).start()
    os.environ.update(ATTRIBUTION_PROJECT=str(project.folder), DAGSTER_HOME=str(home))
    say(f"The newest window's answer will be at http://{host}:{port}/assets/latest_report")
    say(f"Its page will be at {project.pages_url}/")
    # `dagster dev` advertises its successor, which needs another project layout.
    warnings.filterwarnings("ignore", "Function `dev_command`")
    # A shell's background jobs ignore SIGINT, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(home)
    sys.argv = ["dagster", "dev", "--workspace", "workspace.yaml", "--host", host, "--port", str(port)]
    runpy.run_module("dagster", run_name="__main__")


@click.command(context_settings={"show_default": True})
@project_folder
@_host
def pages(folder: Path | None, host: str) -> None:
    """Serve the windows' pages that Dagster links to, where `attribution ui` is not running."""
    from attribution_pipeline.cli.output import say
    from attribution_pipeline.defs.assets import ASSETS
    from attribution_pipeline.pipeline.serving import page_server

    project = open_project(folder)
    with page_server(project, ASSETS, host) as server:
        say(f"Serving the newest window's page at {project.pages_url}/, and any other at /YYYY-MM-DD")
        server.serve_forever()


def open_project(folder: Path | None) -> "Project":
    from attribution_pipeline.warehouse.project import Project, default_folder

    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    return Project.open(folder or default_folder())


def _build(
    project: "Project", windows: "Window | None", rebuild: bool, accept_removals: bool, style: str
) -> None:
    from attribution_pipeline.cli.output import say
    from attribution_pipeline.defs.assets import ASSETS
    from attribution_pipeline.defs.launching import refresh_if_needed
    from attribution_pipeline.execution import on_any_worker
    from attribution_pipeline.pipeline.building import Pipeline
    from attribution_pipeline.pipeline.reports import last_window, no_window, unreported_days
    from attribution_pipeline.warehouse.pages import page_of

    pipeline = Pipeline(project, ASSETS)
    with pipeline.writing(say, remake_views=rebuild):
        refresh_if_needed(pipeline, windows, rebuild, accept_removals, say)
        if not (last := last_window(pipeline.recipes, windows)):
            say(no_window(pipeline.recipes))
            return
        on_any_worker(project.settings, partial(_printout, pipeline, last, style)).show()
    for note in unreported_days(pipeline.recipes):
        say(f"Note: {note}")
    say(f"Page: {page_of(pipeline.store, last)}")


def _printout(pipeline: "Pipeline", last: date, style: str) -> "Printout":
    """Also writes the window's page, unless that is current."""
    from attribution_pipeline.cli.output import Printout
    from attribution_pipeline.pipeline.reports import window_results
    from attribution_pipeline.report.exports import write_report
    from attribution_pipeline.warehouse.pages import is_current, publish

    with window_results(pipeline, last) as results:
        if not is_current(pipeline.store, last):
            publish(pipeline.store, last, partial(write_report, results))
        return Printout.of(results, style)
