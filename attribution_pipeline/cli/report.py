"""`attribution report`."""

from pathlib import Path

import click


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Write the page and exports here."
)
@click.option("--config", type=click.Path(dir_okay=False, path_type=Path), help="A TOML file of settings.")
@click.option("--set", "assignments", multiple=True, metavar="SECTION.KEY=VALUE", help="Any setting.")
@click.option("--order", metavar="N|auto", help="Touches per Markov state.  [default: 1]")
@click.option("--models", metavar="A,B", help="The models to run.  [default: all that apply]")
@click.option("--no-intervals", is_flag=True, help="Skip the 95% intervals.")
@click.option("--from", "first", metavar="DATE", help="The window's first day.")
@click.option("--to", "last", metavar="DATE", help="The window's last day.")
@click.option("--by", metavar="COLUMN", help="Credit campaigns, sources or any other column.")
@click.option("--conversions", multiple=True, metavar="FILE", help="A file in which every row is an order.")
@click.option("--spend", multiple=True, metavar="FILE", help="Spend by channel, for ROAS and CPA.")
@click.option("--without", metavar="A,B", help="Show what is lost if these channels are removed together.")
@click.option("--ledger", is_flag=True, help="Also export credit per conversion, which holds user ids.")
@click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", help="Of stdout."
)
def report(
    files: tuple[str, ...],
    out: Path | None,
    config: Path | None,
    assignments: tuple[str, ...],
    order: str | None,
    models: str | None,
    no_intervals: bool,
    first: str | None,
    last: str | None,
    by: str | None,
    conversions: tuple[str, ...],
    spend: tuple[str, ...],
    without: str | None,
    ledger: bool,
    style: str,
) -> None:
    """Credit channels from event logs, path tables or a project's folder."""
    if ledger and not out:
        raise click.UsageError("--ledger writes a file, so it needs --out DIR.")
    from attribution_pipeline.cli.output import show
    from attribution_pipeline.request import Request
    from attribution_pipeline.settings import parse_assignments

    named = {"model.order": order, "model.models": models, "channels.by": by}
    overrides = parse_assignments(assignments) | {key: it for key, it in named.items() if it is not None}
    overrides |= {"model.intervals": False} if no_intervals else {}
    request = Request(
        {"events": files, "conversions": conversions, "spend": spend}, config, overrides, first, last
    )
    show(request.analysis(keep_journeys=False), style, without, out, ledger)
