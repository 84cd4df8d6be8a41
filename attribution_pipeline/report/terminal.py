"""An analysis as text that fits 80 columns."""

from collections.abc import Iterator, Sequence
from math import ceil
from textwrap import fill

import pyarrow as pa
from rich.cells import cell_len, set_cell_size

from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.grid import GridColumn, channel_columns, flag, footnotes
from attribution_pipeline.report.plan_grid import plan_advice, plan_columns
from attribution_pipeline.report.summary import totals_line
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.wording import MISSING, amount, clipped, fitted, label, percent, sequence

WIDTH = 80
_NAME_ROOM = 24
"""Names are not cut shorter than this: figures move to another block instead."""
_SEQUENCES = 8
_TITLES = {
    "Conversions": "Conver-\nsions",
    "95% interval": "95%\ninterval",
    "vs last touch": "vs last\ntouch",
    "Timing says": "Timing\nsays",
    "markov_state_mean": "state\nmean",
    "markov_per_journey": "per\njourney",
    "last_non_direct": "non-\ndirect",
    "position_based": "posi-\ntion",
    "shapley": "shap-\nley",
    "time_to_event": "timing",
    "incremental": "incre-\nmental",
    "Incremental conversions": "Incremental\nconversions",
    "Rests on": "Rests\non",
    "Test rank": "Test\nrank",
}


def as_text(analysis: Analysis) -> str:
    board = TopChannels(analysis.credit)
    blocks = [fill(totals_line(board), WIDTH)]
    if board.rows:
        order = f", order {analysis.order}" * board.headline.startswith("markov")
        names = GridColumn(f"{label(board.headline)}{order}", [row["channel"] for row in board.rows])
        blocks += _blocks(names, channel_columns(board, money=False), gap=2)
    if board.total("conversions"):
        blocks += _models(board) if board.models[1:] else []
        if analysis.order > 1 and board.headline.startswith("markov"):
            blocks += _sequences(readable.sequences(analysis, _SEQUENCES), analysis.order)
    shown = [row for rows in board.by_model.values() for row in rows.values()]
    return "\n\n".join(filter(None, [*blocks, "\n".join(footnotes(board, shown))]))


def plan_text(analysis: Analysis) -> str:
    plan = analysis.budget_plan
    names, *columns = plan_columns(plan)
    more = [f"These are the {len(names.cells)} largest. --format csv gives them all."] * (
        len(plan) > len(names.cells)
    )
    advice = "\n".join(fill(line, WIDTH) for line in plan_advice(plan))
    totals = fill(totals_line(TopChannels(analysis.credit)), WIDTH)
    return "\n\n".join([totals, *_blocks(names, columns, gap=2), *more, advice])


def without_text(lost: pa.Table) -> str:
    """The one row of `readable.without`."""
    (row,) = lost.to_pylist()
    revenue = f" and {amount(row['revenue_lost'])} of revenue ({percent(row['revenue_removal_effect'])})"
    return fill(
        f"Without {clipped(row['without'], 1000)}, the Markov chain of order {row['order']} loses "
        f"{amount(row['conversions_lost'])} conversions ({percent(row['removal_effect'])})"
        f"{revenue * bool(row['revenue_lost'])}. That assumes no other channel takes over.",
        WIDTH,
    )


def _models(board: TopChannels) -> Iterator[str]:
    names, lines = zip(*board.side_by_side, strict=True)
    columns = [
        GridColumn(model, [f"{flag(row)}{100 * row['share']:.1f}" if row else MISSING for row in rows])
        for model, rows in zip(board.models, zip(*lines, strict=True), strict=True)
    ]
    return _blocks(GridColumn("% of\nconversions", [row["channel"] for row in names]), columns, gap=1)


def _sequences(table: pa.Table, order: int) -> Iterator[str]:
    effects = GridColumn("Removal\neffect", [*map(percent, table["removal_effect"].to_pylist())])
    names = [sequence(state, order) for state in table["sequence"].to_pylist()]
    return _blocks(GridColumn("Top sequences", names), [effects], gap=2)


def _blocks(names: GridColumn, columns: Sequence[GridColumn], gap: int) -> Iterator[str]:
    """The names beside the columns, in as few blocks as fit."""
    first = _lines(names)
    wanted = max(map(cell_len, first))
    figures = [[cell.rjust(gap + max(map(len, lines))) for cell in lines] for lines in map(_lines, columns)]
    for count in range(1, len(figures) + 1):
        size = ceil(len(figures) / count)
        groups = [figures[start : start + size] for start in range(0, len(figures), size)]
        room = WIDTH - max(sum(len(column[0]) for column in group) for group in groups)
        if room >= min(wanted, _NAME_ROOM):
            break
    width = max(1, min(wanted, room))
    first = [set_cell_size(fitted(name, width), width) for name in first]
    for group in groups:
        lines = ["".join(cells) for cells in zip(first, *group, strict=True)]
        lines.insert(2, "-" * cell_len(lines[0]))
        yield "\n".join(line.rstrip() for line in lines if line.strip())


def _lines(column: GridColumn) -> list[str]:
    title = _TITLES.get(column.title, column.title.replace("_", "\n"))
    return [*["", *title.split("\n")][-2:], *column.cells]
