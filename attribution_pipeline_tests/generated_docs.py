"""The docs' tables that come from the code. Run this module to rewrite them."""

import re
from pathlib import Path

import click

from attribution_pipeline.cli import main
from attribution_pipeline.settings.template import as_toml, fields
from attribution_pipeline.warehouse.columns import meaning
from attribution_pipeline_tests.projects import TABLES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in line)} |\n" for line in lines)


def settings():
    rows = [
        (
            f"`{section}.{key}`",
            "" if field.default is None else f"`{as_toml(field.default)}`",
            field.description,
        )
        for section, key, field in fields()
    ]
    return table(["Setting", "Default", "Meaning"], rows)


def commands():
    """An option that a command shares with `report` is described only there."""
    parts, of_report = [], []
    for name, command in main.commands.items():
        context = click.Context(command)
        usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
        options = filter(
            None, (it.get_help_record(context) for it in command.params if isinstance(it, click.Option))
        )
        rows = [(f"`{flag}`", " ".join(text.split())) for flag, text in options]
        shared = ", ".join(f"`{row[0][1:].split()[0].rstrip('`')}`" for row in rows if row in of_report)
        text = command.help + f"\nAs for `report`: {shared}." * bool(shared)
        rows = [row for row in rows if row not in of_report]
        of_report = of_report or rows
        options = f"\n{table(['Option', 'Meaning'], rows)}" if rows else ""
        parts.append(f"### `attribution {usage}`\n\n{text}\n{options}")
    return "\n".join(parts)


def views():
    def columns(schema):
        return ", ".join(name for name in schema.names if not name.endswith(("_low", "_high")))

    return table(
        ["View", "Rows", "Columns"], [(f"`{it.name}`", it.description, columns(it.schema)) for it in TABLES]
    )


def columns():
    names = {name: meaning(name, it.meanings) for it in TABLES for name in it.schema.names}
    return table(
        ["Column", "Meaning"],
        [(f"`{name}`", names[name]) for name in sorted(names) if not name.endswith(("_low", "_high"))],
    )


def regenerated(text):
    return re.sub(
        r"<!-- (\w+) -->\n.*?<!-- /\1 -->",
        lambda it: f"<!-- {it[1]} -->\n{globals()[it[1]]()}<!-- /{it[1]} -->",
        text,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8")
