"""`attribution simulate`."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import click

from attribution_pipeline.cli.options import FOLDER
from attribution_pipeline.simulate.worlds import DEFAULT, WORLDS

_WORLDS = "\b\nWorlds:\n" + "\n".join(f"  {name:15}{world.description}" for name, world in WORLDS.items())


@click.command(epilog=_WORLDS, context_settings={"show_default": True})
@click.argument("out", type=FOLDER)
@click.option(
    "--world", type=click.Choice(list(WORLDS)), default=DEFAULT, metavar="NAME", help="How people behave."
)
@click.option("--users", type=click.IntRange(1, 50_000_000), default=20_000, help="People in the market.")
@click.option("--days", type=click.IntRange(1, 3650), default=60, help="The log's length.")
@click.option(
    "--start", type=click.DateTime(["%Y-%m-%d"]), default="2026-01-01", metavar="DATE", help="Its first day."
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same files.")
@click.option(
    "--format", "kind", type=click.Choice(["csv", "parquet"]), default="csv", help="The format of the files."
)
@click.option(
    "--exports",
    type=click.Choice(["joined", "shop", "b2b"]),
    default="joined",
    help="One joined log, or a shop's or a B2B company's separate files.",
)
def simulate(
    out: Path,
    world: str,
    users: int,
    days: int,
    start: datetime,
    seed: int,
    kind: Literal["csv", "parquet"],
    exports: str,
) -> None:
    """Write simulated events and spend, and each channel's true effect, to the folder OUT."""
    from numpy.random import default_rng

    from attribution_pipeline.core.errors import InputError
    from attribution_pipeline.simulate import exported
    from attribution_pipeline.simulate.businesses import BUSINESSES

    market = exported.simulate(world, users, days, start.date(), seed)
    tables = BUSINESSES[exports](market, default_rng([seed, 1]))
    names = [f"{name}.{kind}" for name in tables]
    if taken := [name for name in names if (out / name).exists()]:
        raise InputError(f"{out / taken[0]} already exists. Remove it, or choose another folder.")
    exported.write_tables(tables, out, kind)
    click.echo(f"Wrote {', '.join(names)} to {out}: {len(market.events):,} simulated events.", err=True)
