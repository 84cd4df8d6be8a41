"""The options and arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
FOLDER = click.Path(file_okay=False, path_type=Path)


def together(*options: Decorator) -> Decorator:
    """One decorator that adds the options in this order."""

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _files(flag: str, meaning: str) -> Decorator:
    return click.option(flag, multiple=True, metavar="FILE", help=meaning)


other_inputs = together(
    _files("--conversions", "A file in which every row is an order."),
    _files("--spend", "Spend by channel, for ROAS, CPA and a plan."),
    _files("--experiments", "Lift tests, one on each row."),
    _files("--identities", "A file in which the ids on a row belong to one person."),
    _files("--rates", "Exchange rates into input.currency."),
)
any_setting = click.option(
    "--set", "assignments", multiple=True, metavar="SECTION.KEY=VALUE", help="Change any setting."
)
output_format = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="The format of stdout.",
)
project_folder = click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
