"""`attribution report` and `attribution plan`, which read the same inputs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attribution_pipeline.cli.options import FOLDER, any_setting, other_inputs, output_format, together

if TYPE_CHECKING:
    from attribution_pipeline.analysis.results import Results
    from attribution_pipeline.cli.output import Output

_shared_options = together(
    click.argument("events", nargs=-1, metavar="FILE..."),
    click.option("--out", type=FOLDER, help="Write the page and exports here."),
    click.option(
        "--config", type=click.Path(dir_okay=False, path_type=Path), help="A TOML file of settings."
    ),
    any_setting,
    click.option("--order", metavar="N|auto", help="Touches per Markov state.  [default: 1]"),
    click.option("--models", metavar="A,B", help="The models to run.  [default: all that apply]"),
    click.option("--no-intervals", is_flag=True, help="Skip the 95% intervals."),
    click.option("--from", "first", metavar="DATE", help="The window's first day."),
    click.option("--to", "last", metavar="DATE", help="The window's last day."),
    click.option("--by", metavar="COLUMN", help="Credit campaigns, sources or any other column."),
    other_inputs,
    click.option(
        "--segment",
        "segments",
        multiple=True,
        metavar="COLUMN",
        help='Split the credit by a column; "customer" is new or returning.',
    ),
    click.option("--goal", metavar="NAME", help="Show only this goal."),
    click.option(
        "--without", metavar="A,B", help="Show what is lost if these channels are removed together."
    ),
    click.option("--ledger", is_flag=True, help="Also export credit per conversion, which holds user ids."),
    output_format,
)


@click.command()
@_shared_options
@click.option(
    "--compare",
    metavar="previous|FROM..TO",
    help="Say which channels moved since these days.  [default in a project: previous]",
)
@click.option("--all-models", is_flag=True, help="Also print every model's share, side by side.")
def report(**options: Any) -> None:
    """Credit channels from event logs, path tables or a project's folder."""
    from attribution_pipeline.cli.output import credit_of

    _show(
        credit_of(bool(options["segments"]), options["compare"] is not None, options["all_models"]), options
    )


@click.command()
@_shared_options
@click.option("--max-change", metavar="SHARE", help="How far a channel's spend may move.  [default: 20%]")
def plan(**options: Any) -> None:
    """Say what budget to move and what to test next, from logs, spend and lift tests."""
    from attribution_pipeline.cli.output import budget_plan

    _show(budget_plan, options | {"models": options["models"] and f"{options['models']},incremental"})


def _show(answer: Callable[["Results"], "Output"], options: Mapping[str, Any]) -> None:
    from attribution_pipeline.cli.output import lost_without, show

    answer = answer if options["without"] is None else lost_without(options["without"])
    show(_results(options), options["style"], answer, options["out"], options["ledger"])


def _results(options: Mapping[str, Any]) -> "Results":
    if options["ledger"] and not options["out"]:
        raise click.UsageError("--ledger writes a file, so it needs --out DIR.")
    from attribution_pipeline.request import Request
    from attribution_pipeline.settings import parse_assignments
    from attribution_pipeline.settings.sources import ROLES

    named = {
        "order": "model.order",
        "models": "model.models",
        "by": "channels.by",
        "max_change": "plan.max_change",
    }
    overrides = parse_assignments(options["assignments"])
    overrides |= {key: options[name] for name, key in named.items() if options.get(name) is not None}
    overrides |= {"model.intervals": False} if options["no_intervals"] else {}
    overrides |= {"report.segments": options["segments"]} if options["segments"] else {}
    inputs = {role: options[role] for role in ROLES}
    request = Request(
        inputs, options["config"], overrides, options["first"], options["last"], options.get("compare")
    )
    return request.results(keep_journeys=False).only(options["goal"])
