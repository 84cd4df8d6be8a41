"""A table as plain cells, for the terminal, notebooks and Dagster."""

from typing import NamedTuple

from attribution_pipeline.report.names import fenced
from attribution_pipeline.report.view.blocks import Cell, Table
from attribution_pipeline.report.wording import EXCEEDS, MISSING

FLAG = "* "


class GridLine(NamedTuple):
    name: str
    cells: list[str]


def grid(table: Table) -> list[GridLine]:
    """The headings, then the rows. An interval gets a column of its own, beside its figure."""
    columns = []
    for place, heading in enumerate(table.headings[1:]):
        cells = [row.cells[place] for row in table.rows]
        columns.append([heading, *map(flagged, cells)])
        if any(cell.small for cell in cells):
            columns.append(["95% interval", *(cell.small or MISSING for cell in cells)])
    names = [
        " > ".join(fenced(name.text) for name in row.label.names for _ in range(name.times))
        for row in table.rows
    ]
    return [GridLine(name, cells) for name, *cells in zip([table.headings[0], *names], *columns, strict=True)]


def flagged(cell: Cell) -> str:
    return FLAG * cell.is_flagged + (cell.text or MISSING)


def footnotes(tables: list[Table]) -> list[str]:
    """What the tables' columns mean, each said once."""
    hints = dict.fromkeys(hint for table in tables for hint in table.hints)
    return [*hints, *[FLAG + EXCEEDS] * any(table.is_flagged for table in tables)]
