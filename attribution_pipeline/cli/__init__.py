"""The `attribution` command. Each command imports what it needs when it runs, so that help is instant."""

from typing import Any

import click

from attribution_pipeline.cli.forget import forget
from attribution_pipeline.cli.project_commands import backfill, init, pages, refresh, ui
from attribution_pipeline.cli.report import plan, report
from attribution_pipeline.cli.simulate import simulate
from attribution_pipeline.core.errors import InputError, explaining_resources
from attribution_pipeline.core.text import printable


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with explaining_resources():
                return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {printable(str(error), lines=True)}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, commands=[report, plan, init, refresh, backfill, forget, ui, pages, simulate])
@click.help_option("-h", "--help")
@click.version_option(package_name="attribution-pipeline")
def main() -> None:
    """Exact multi-touch attribution, from raw events to a report."""
