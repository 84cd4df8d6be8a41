"""The commands that work on a project."""

import os
import runpy
import signal
import sys
import warnings
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from attribution_pipeline.core.window import Window
    from attribution_pipeline.warehouse.project import Project

_FOLDER = click.Path(file_okay=False, path_type=Path)
_DAY = click.DateTime(["%Y-%m-%d"])
project_folder = click.argument("folder", metavar="[DIR]", type=_FOLDER, required=False)
_accept_removals = click.option(
    "--accept-removals", is_flag=True, help="Let rows that no file holds any more go."
)
_host = click.option("--host", default="127.0.0.1", help="There is no login: think before you change this.")
_format = click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", help="Of stdout."
)


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--sample", is_flag=True, help="Fill it with 60 days of simulated events, spend and a test.")
@click.option(
    "--from", "first_file", multiple=True, metavar="FILE...", help="Use these event logs, folders or globs."
)
@click.option("--conversions", multiple=True, metavar="FILE", help="A file in which every row is an order.")
@click.option("--spend", multiple=True, metavar="FILE", help="Spend by day and channel.")
@click.option("--experiments", multiple=True, metavar="FILE", help="Lift tests, a row for each.")
@click.option(
    "--identities", multiple=True, metavar="FILE", help="A map whose rows each hold one person's ids."
)
@click.option("--rates", multiple=True, metavar="FILE", help="What each currency is worth in input.currency.")
@click.option("--set", "assignments", multiple=True, metavar="SECTION.KEY=VALUE", help="Any setting.")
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
@_format
def refresh(folder: Path | None, rebuild: bool, accept_removals: bool, style: str) -> None:
    """Build all that is missing or stale, then print the latest window."""
    _build(open_project(folder), None, rebuild, accept_removals, style)


@click.command()
@click.argument("first", metavar="FROM", type=_DAY)
@click.argument("last", metavar="TO", type=_DAY)
@project_folder
@click.option("--rebuild", is_flag=True, help="Build them again even if they are up to date.")
@_accept_removals
@_format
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

    build_definitions(project.folder)  # Bad settings are told here, and not in a traceback later.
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
    from attribution_pipeline.cli.output import say, show
    from attribution_pipeline.defs.assets import ASSETS
    from attribution_pipeline.defs.launching import refresh_if_needed
    from attribution_pipeline.pipeline.building import Pipeline
    from attribution_pipeline.pipeline.reports import last_window, no_window, unreported_days, window_results
    from attribution_pipeline.report.exports import write_report
    from attribution_pipeline.warehouse.pages import is_current, page_of, publish

    pipeline = Pipeline(project, ASSETS)
    with pipeline.writing(say, remake_views=rebuild):
        refresh_if_needed(pipeline, windows, rebuild, accept_removals, say)
        if not (last := last_window(pipeline.recipes, windows)):
            say(no_window(pipeline.recipes))
            return
        with window_results(pipeline, last) as results:
            if not is_current(pipeline.store, last):
                publish(pipeline.store, last, partial(write_report, results))
            show(results, style)
    for note in unreported_days(pipeline.recipes):
        say(f"Note: {note}")
    say(f"Page: {page_of(pipeline.store, last)}")
