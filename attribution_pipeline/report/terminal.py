"""Results as text that fits 80 columns."""

from collections.abc import Iterator
from math import ceil
from textwrap import wrap

import pyarrow as pa
from rich.cells import cell_len, chop_cells, set_cell_size

from attribution_pipeline.analysis.comparison import Comparison
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.grid import footnotes, grid
from attribution_pipeline.report.top_channels import ON_A_SCREEN, OTHER, TopChannels
from attribution_pipeline.report.view.answer import HEADINGS, what_happened, worded_plan
from attribution_pipeline.report.view.blocks import Table
from attribution_pipeline.report.view.chain import States
from attribution_pipeline.report.view.changes import changes_table
from attribution_pipeline.report.view.channels import brief_table
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.view.models import models_table
from attribution_pipeline.report.view.plan import plan_table
from attribution_pipeline.report.view.report import Report, segments_of, title_of
from attribution_pipeline.report.wording import amount, clipped, percent

WIDTH = 80
_NAME_ROOM, _GAP = 16, 2
"""Names get at least `_NAME_ROOM` columns. Figures that then do not fit move to another block."""
_MOST_SEGMENTS = 12
_ALL_ROWS = "--format csv has every row, and so has the page that --out writes."


def as_text(results: Results, all_models: bool = False, segments: bool = False) -> str:
    """The answer, then each goal's channels. `all_models` sets the models side by side."""
    report, tables, blocks = Report(results), list[Table](), list[str]()
    for analysis in report.goals:
        credit = TopChannels(analysis.credit)
        is_first = analysis is report.goals[0]
        parts = report.answer(analysis).parts
        blocks += [_heading(credit, analysis), *(_part(*it) for it in (parts if is_first else parts[:1]))]
        own = [*_tables(analysis, credit, report.comparison(analysis), all_models)]
        blocks += [text for table in own for text in _blocks(table)]
        every = sorted(segments_of(analysis), key=lambda it: -it.totals.credit[0, 0]) * segments
        for segment in sorted(every[:_MOST_SEGMENTS], key=lambda it: (it.evidence.segment or ("",))[0]):
            part = TopChannels(segment.credit)
            said = [*what_happened(part, None, "conversions")[:1], segment.segment_caution or ""]
            own.append(brief_table(part))
            blocks += [_part(title_of(segment), said), *_blocks(own[-1])]
        if more := len(every[_MOST_SEGMENTS:]):
            blocks.append(_filled(f"{more:,} smaller segments are left out. --format csv has them all."))
        tables += own
    folds = OTHER in report.credit.of(report.credit.headline)
    notes = "\n".join(map(_filled, footnotes(tables) + [_ALL_ROWS] * folds))
    return "\n\n".join(filter(None, [*blocks, notes]))


def plan_text(results: Results) -> str:
    report = Report(results)
    plan, analysis = results.main.budget_plan, report.goals[0]
    table = plan_table(plan[:ON_A_SCREEN], Labels(report.credit.names, ()), "conversions")
    to_do, how_sure, details = worded_plan(plan, "conversions")
    more = [f"These are the {ON_A_SCREEN} largest. --format csv has them all."] * (len(plan) > ON_A_SCREEN)
    parts = [_part(*it) for it in zip(HEADINGS[1:], (to_do, how_sure + details), strict=True)]
    return "\n\n".join(filter(None, [_heading(report.credit, analysis), *parts, *_blocks(table), *more]))


def without_text(lost: pa.Table) -> str:
    """The one row of `readable.without`, as a sentence."""
    (row,) = lost.to_pylist()
    revenue = f" and {amount(row['revenue_lost'])} of revenue ({percent(row['revenue_removal_effect'])})"
    return _filled(
        f"Without {clipped(row['without'])}, the Markov chain of order {row['order']} loses "
        f"{amount(row['conversions_lost'])} conversions ({percent(row['removal_effect'])})"
        f"{revenue * bool(row['revenue_lost'])}. That assumes no other channel takes over."
    )


def _tables(
    analysis: Analysis, credit: TopChannels, comparison: Comparison | None, all_models: bool
) -> Iterator[Table]:
    labels = Labels(credit.names, ())
    yield brief_table(credit)
    if comparison:
        for measure in credit.measures:
            yield changes_table(comparison, labels, measure, ON_A_SCREEN, is_brief=True)
    if not credit.total("conversions"):
        return
    # Models that were asked for by name would otherwise not be seen.
    if credit.models[1:] and (all_models or analysis.settings.model.models):
        yield models_table(credit, labels, "conversions", title="Each model's share of conversions")
    if analysis.order > 1 and credit.headline.startswith("markov") and credit.keys:
        yield States(analysis, labels).sequences("conversions")


def _heading(credit: TopChannels, analysis: Analysis) -> str:
    return _filled(", ".join(filter(None, [str(credit.window or ""), title_of(analysis)])))


def _part(heading: str, sentences: list[str]) -> str:
    return "\n".join([_filled(heading), *(_filled(it, "  ") for it in sentences if it)])


def _filled(text: str, indent: str = "") -> str:
    """Wraps the text at spaces, and again where double-width letters still make a line too long."""
    room = WIDTH - len(indent)
    lines = wrap(text, room, break_on_hyphens=False)
    return "\n".join(indent + piece for line in lines for piece in chop_cells(line, room))


def _blocks(table: Table) -> Iterator[str]:
    """Lays out a table in as few blocks of columns as fit the width. A long name gets its own line."""
    if not table.rows:
        return
    (corner, headings), *lines = grid(table)
    columns = [_column(*it) for it in zip(headings, *(line.cells for line in lines), strict=True)]
    wanted = max(cell_len(name) for name in (corner, *(line.name for line in lines)))
    groups, room = [columns], WIDTH
    for count in range(1, len(columns) + 1):
        size = ceil(len(columns) / count)
        groups = [columns[start : start + size] for start in range(0, len(columns), size)]
        room = WIDTH - max(sum(len(column[0]) for column in group) for group in groups)
        if room >= min(wanted, _NAME_ROOM):
            break
    width = max(1, min(wanted, room))
    for group in groups:
        text = [_filled(table.title)] * (group is groups[0])
        for place, (name, *cells) in enumerate(
            zip(["", corner, *(it.name for it in lines)], *group, strict=True)
        ):
            is_long = cell_len(name) > width
            text += [_filled(name)] * is_long + [
                set_cell_size("" if is_long else name, width) + "".join(cells)
            ]
            text += ["-" * cell_len(text[-1])] * (place == 1)
        yield "\n".join(line.rstrip() for line in text if line.strip())


def _column(heading: str, *cells: str) -> list[str]:
    """A column's lines, aligned right: its heading, broken over two lines at a space, and its cells."""
    words = heading.split()
    breaks = [(" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words))]
    widest = max(map(len, cells))
    lines = [*min(breaks, key=lambda it: max(widest, *map(len, it))), *cells]
    return [line.rjust(_GAP + max(map(len, lines))) for line in lines]
