"""A window's results as Dagster metadata. It holds only totals, since Dagster's log cannot be erased."""

import re
from base64 import b64encode
from collections.abc import Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.comparison import Comparison
from attribution_pipeline.analysis.evidence import Coverage
from attribution_pipeline.analysis.results import Earlier
from attribution_pipeline.core.goal_column import of_goal
from attribution_pipeline.core.text import printable
from attribution_pipeline.report.grid import flagged, footnotes, grid
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.view.answer import Answer, answer_of, what_happened, worded_plan
from attribution_pipeline.report.view.blocks import Bars
from attribution_pipeline.report.view.channels import brief_table, credit_bars
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.view.plan import incremental_bars
from attribution_pipeline.settings.goals import GoalName

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_INSIDE_ADDRESSES = re.compile(r"(?=://|@)|(?<=www)(?=\.)", re.IGNORECASE)
_NO_ROOM = ("Revenue", "Spend", "CPA")  # Columns that do not fit Dagster's panel at 1280 px.
_PLOTTED_CHANNELS, _BAR_LENGTH = 12, 16
URL = re.compile(r"\w+://\S+|\S*/\S*\?\S+")
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")


class Markdown(str):
    """Text that Dagster should show as Markdown."""


class Link(str):
    """Text that Dagster should show as a link."""


def answer_summary(
    credit: pa.Table, coverage: Coverage, earlier: Earlier | None, plan: pa.Table, goal: GoalName
) -> dict[str, Markdown]:
    """The answer that opens the page, from the stored tables of the plan's goal."""
    top = TopChannels(without_urls(credit))
    comparison = None
    if earlier:
        before = without_urls(of_goal(earlier.credit, goal))
        comparison = Comparison.of(top.credit, before, coverage, earlier.coverages[goal])
    answer = answer_of(what_happened(top, comparison, "conversions"), top, without_urls(plan), "conversions")
    return _paragraphs(answer) | ({"goal": Markdown(escape_markdown(goal))} if goal else {})


def plan_summary(plan: pa.Table) -> dict[str, Markdown]:
    to_do, how_sure, details = worded_plan(without_urls(plan), "conversions")
    return _paragraphs(Answer([], to_do, how_sure + details))


def credit_summary(credit: pa.Table) -> dict[str, Markdown | float]:
    """Each goal's table, then figures that Dagster can plot by partition."""
    shown: dict[str, Markdown | float] = {}
    for goal in pc.unique(credit["goal"]).to_pylist():
        top = TopChannels(without_urls(of_goal(credit, goal)))
        own: dict[str, Markdown | float] = {"credit": Markdown(_credit_table(top))}
        totals = ("conversions", "revenue", *["spend"] * bool(top.total("spend")))
        own |= {name: round(top.total(name), 6) for name in totals}
        for row in top.table(top.headline).select(["channel", "conversions"])[:_PLOTTED_CHANNELS].to_pylist():
            own[f"credit: {printable(row['channel'])}"] = round(row["conversions"], 6)
        shown |= {f"{printable(goal)}: {name}" if goal else name: value for name, value in own.items()}
    return shown


def credit_charts(credit: pa.Table) -> dict[str, Markdown]:
    """A chart of what one goal's paid channels add, or of its credit if there is no spend."""
    top = TopChannels(without_urls(credit))
    labels = Labels(top.names, ())
    bars = incremental_bars(top, labels, "conversions") or credit_bars(top, labels, "conversions")
    if not bars.bars:
        return {}
    svg = render("bars.svg", block=bars).translate(_NOT_IN_XML)
    image = f"![{bars.title}](data:image/svg+xml;base64,{b64encode(svg.encode()).decode()})"
    return {"bars": _bars_in_text(bars), "chart": Markdown(image)}


def _bars_in_text(bars: Bars) -> Markdown:
    """Dagster hides an image behind a link, so this is the chart that shows at once."""
    most = max(bar.value for bar in bars.bars) or 1
    rows = (
        [
            escape_markdown(bar.name.text),
            f"{'█' * round(_BAR_LENGTH * bar.value / most)} {flagged(bar.cell)}"
            + f" ({bar.cell.small})" * bool(bar.cell.small),
        ]
        for bar in bars.bars
    )
    return Markdown(markdown_table(["", bars.title], ["--:", ":--"], *rows))


def without_urls(rows: pa.Table, columns: Collection[str] = ("channel",)) -> pa.Table:
    """Blanks URLs in these columns. With `--by url` each channel is one, and a URL can name a person."""
    for place, field in enumerate(rows.schema):
        if field.name in columns and field.type in (pa.string(), pa.large_string()):
            rows = rows.set_column(
                place, field, pc.replace_substring_regex(rows[place], URL.pattern, "(url)")
            )
    return rows


def escape_markdown(text: str) -> str:
    # Bare addresses become links after escapes are read, so an invisible word joiner breaks them up.
    return _PUNCTUATION.sub(r"\\\g<0>", _INSIDE_ADDRESSES.sub("\u2060", printable(text).strip()))


def markdown_table(*lines: Iterable[str]) -> str:
    """The lines are the headings, the alignments and then the rows, all already escaped."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _credit_table(credit: TopChannels) -> str:
    table = brief_table(credit, without=_NO_ROOM if credit.total("revenue") else _NO_ROOM[:2])
    headings, *rows = grid(table)
    text = markdown_table(
        [headings.name, *headings.cells],
        [":--", *["--:"] * len(headings.cells)],
        *([escape_markdown(name), *cells] for name, cells in rows),
    )
    return "\n\n".join([text, *map(escape_markdown, footnotes([table]))])


def _paragraphs(answer: Answer) -> dict[str, Markdown]:
    return {heading.lower(): Markdown(escape_markdown(" ".join(part))) for heading, part in answer.parts}
