"""One window's credit for Dagster's metadata. It has only aggregates, as the event log outlives the data."""

import re
from base64 import b64encode

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.text import printable
from attribution_pipeline.report.grid import channel_columns, flag, footnotes
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.summary import totals_line
from attribution_pipeline.report.top_channels import OTHER, TopChannels
from attribution_pipeline.report.wording import NO_EXPERIMENT, label

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_INSIDE_ADDRESSES = re.compile(r"(?=://|@)|(?<=www)(?=\.)", re.IGNORECASE)
_TEXT_BARS, _BAR_LENGTH = 10, 16
_COLUMNS = ("Conversions", "Revenue", "ROAS", "CPA")  # No more fit at 1280 px. The page has the rest.
_PLOTTED_CHANNELS = 12
URL = re.compile(r"\w+://\S+|\S*/\S*\?\S+")
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")


class Markdown(str):
    pass


class Link(str):
    pass


def credit_summary(credit: pa.Table) -> dict[str, Markdown | float]:
    """The window's table, then figures that Dagster can plot by partition."""
    if not len(credit):
        return {}
    credit = without_urls(credit)
    board = TopChannels(credit)
    totals = {
        it: round(board.total(it), 6) for it in ("conversions", "revenue", *["spend"] * board.has("spend"))
    }
    by_channel = {
        f"credit: {printable(row['channel'])}": round(row["conversions"], 6)
        for row in board.of(board.headline).select(["channel", "conversions"])[:_PLOTTED_CHANNELS].to_pylist()
    }
    return {"credit": Markdown(table_markdown(credit)), **totals, **by_channel}


def credit_charts(credit: pa.Table) -> dict[str, Markdown]:
    views = {"bars": bars_markdown, "chart": chart_markdown}
    return {name: Markdown(view(without_urls(credit))) for name, view in views.items() if len(credit)}


def without_urls(rows: pa.Table) -> pa.Table:
    """Channels are URLs where credit goes by landing page, and a URL can name a person."""
    for place, field in enumerate(rows.schema):
        if field.type in (pa.string(), pa.large_string()):
            rows = rows.set_column(
                place, field, pc.replace_substring_regex(rows[place], URL.pattern, "(url)")
            )
    return rows


def escape_markdown(text: str) -> str:
    # Bare addresses become links after escapes are read, so an invisible word joiner breaks them up.
    return _PUNCTUATION.sub(r"\\\g<0>", _INSIDE_ADDRESSES.sub("\u2060", printable(text).strip()))


def table_markdown(credit: pa.Table) -> str:
    board = TopChannels(credit)
    columns = [it for it in channel_columns(board, money=False) if it.title in _COLUMNS]
    names = [escape_markdown(row["channel"]) for row in board.rows]
    lines = [
        [label(board.headline), *(column.title for column in columns)],
        [":--", *["--:"] * len(columns)],
        *zip(names, *(column.cells for column in columns), strict=True),
    ]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    notes = [it for it in footnotes(board, board.rows) if it != NO_EXPERIMENT]  # No column is the timing's.
    return "\n\n".join([totals_line(board), table, *map(escape_markdown, notes)])


def chart_markdown(credit: pa.Table) -> str:
    board = TopChannels(credit)
    # The others' sum gets no bar, which would dwarf the rest.
    bars = [row for row in board.rows if row["channel_key"] != OTHER]
    reach = max((row["conversions_high"] or row["conversions"] for row in bars), default=0)
    svg = render("credit.svg", board=board, bars=bars, reach=reach or 1, flag=flag).translate(_NOT_IN_XML)
    return f"![Conversions by channel](data:image/svg+xml;base64,{b64encode(svg.encode()).decode()})"


def bars_markdown(credit: pa.Table) -> str:
    """A chart in text. Dagster folds away Markdown of over 1,000 characters, as any image is."""
    rows = [row for row in TopChannels(credit).rows if row["channel_key"] != OTHER][:_TEXT_BARS]
    most = max((row["conversions"] for row in rows), default=0) or 1
    lines = [
        f"| {escape_markdown(row['channel'][:24])} | {'█' * round(_BAR_LENGTH * row['conversions'] / most)} "
        f"{flag(row)}{row['conversions']:,.0f} |"
        for row in rows
    ]
    return "\n".join(["| | Conversions |", "| --: | :-- |", *lines])
