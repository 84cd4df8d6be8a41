"""`attribution forget`."""

from pathlib import Path
from typing import BinaryIO

import click

from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.cli.options import project_folder
from attribution_pipeline.cli.project_commands import open_project
from attribution_pipeline.core.errors import InputError


@click.command()
@click.argument("file", type=click.File("rb"))
@project_folder
def forget(file: BinaryIO, folder: Path | None) -> None:
    """Remove people from a project for good. FILE has their ids, one on each line."""
    from attribution_pipeline.cli.output import say
    from attribution_pipeline.defs.assets import ASSETS
    from attribution_pipeline.pipeline import forgetting
    from attribution_pipeline.pipeline.building import Pipeline
    from attribution_pipeline.settings.forgotten import FORGOTTEN_FILE
    from attribution_pipeline.sources.forgetting.id_lists import read_ids

    ids, pipeline = read_ids(file.read(), file.name), Pipeline(open_project(folder), ASSETS)
    with pipeline.writing(say):
        done = forgetting.forget(pipeline, ids, say)
        click.echo(f"Forgot {counted(len(ids), 'id')}, and {done.joined:,} more joined to them.")
        listed = pipeline.project.folder / FORGOTTEN_FILE
        if done.unknown:
            click.echo(
                f"No row has {counted(done.unknown, 'id')} of those listed. Check the spelling and the case."
            )
        for what, count in done.removed.items():
            click.echo(f"  Removed {what}: {count:,}")
        if not done.removed:
            click.echo("  Nothing of theirs was left in the warehouse.")
        click.echo(
            f"Their later rows will be left out, by the hashes in {listed}.\n"
            "Your input files, buckets and databases are not changed: they are yours to clean, as are this "
            "list, backups, exports, and your own tables in attribution.duckdb."
        )
        if pipeline.recipes.inputs.files:
            _refresh(pipeline.project.folder)


def _refresh(folder: Path) -> None:
    """Refreshes the project. A failure is an error only if it leaves ids in published tables."""
    from attribution_pipeline.cli.output import say
    from attribution_pipeline.defs.assets import ASSETS
    from attribution_pipeline.defs.launching import refresh_if_needed
    from attribution_pipeline.pipeline.building import Pipeline
    from attribution_pipeline.publishing.tables import those_with_ids

    pipeline = Pipeline(open_project(folder), ASSETS)
    try:
        with pipeline.writing(say):
            refresh_if_needed(pipeline, None, rebuild=False, accept_removals=False, say=say)
    except InputError as error:
        if published := those_with_ids(pipeline.project.settings.publish, pipeline.store):
            raise InputError(
                f"The warehouse is clean, but the published {', '.join(published)} may hold their ids "
                f"until a refresh succeeds. {error}"
            ) from None
        say(f"Note: the warehouse is clean, but its totals count them until a refresh succeeds. {error}")
