"""The short channel table, as plain cells for the terminal, notebooks and Dagster."""

from collections.abc import Callable
from typing import NamedTuple

from attribution_pipeline.analysis.cautions import FEW_CONVERSIONS
from attribution_pipeline.report.top_channels import Row, TopChannels
from attribution_pipeline.report.wording import (
    EXCEEDS,
    MISSING,
    NO_BUDGET,
    NO_EXPERIMENT,
    amount,
    rate,
    signed,
)
from attribution_pipeline.settings.sections import TIME_TO_EVENT

FLAG = "* "


class GridColumn(NamedTuple):
    title: str
    cells: list[str]


def flag(row: Row) -> str:
    return FLAG * bool(row["exceeds_touched"])


def channel_columns(board: TopChannels, money: bool = True) -> list[GridColumn]:
    """The figures to the right of each channel's name. `money` adds spend and CPA."""
    has_revenue, credited = "revenue" in board.measures, bool(board.total("conversions"))
    columns: list[tuple[str, bool, Callable[[Row], str]]] = [
        ("Conversions", True, lambda row: flag(row) + amount(row["conversions"])),
        ("95% interval", credited and board.has("conversions_low"), _interval),
        ("vs last touch", credited and board.has("conversions_vs_last_touch"), _change),
        ("Revenue", has_revenue, lambda row: amount(row["revenue"])),
        ("Spend", (money or not has_revenue) and board.has("spend"), lambda row: amount(row["spend"])),
        ("ROAS", has_revenue and board.has("roas"), lambda row: rate(row["roas"])),
        ("CPA", (money or not has_revenue) and board.has("cpa"), lambda row: rate(row["cpa"])),
        ("Timing says", credited and board.has("verdict"), _verdict),
    ]
    return [GridColumn(title, [*map(cell, board.rows)]) for title, applies, cell in columns if applies]


def footnotes(board: TopChannels, rows: list[Row]) -> list[str]:
    flagged = any(row["exceeds_touched"] for row in rows)
    timed = TIME_TO_EVENT in board.models
    return [f"{FLAG}{EXCEEDS}"] * flagged + [NO_EXPERIMENT] * timed + [NO_BUDGET] * board.has("spend")


def _interval(row: Row) -> str:
    low, high = row["conversions_low"], row["conversions_high"]
    return MISSING if low is None else f"{amount(low)}-{amount(high)}"


def _change(row: Row) -> str:
    return signed(row["conversions_vs_last_touch"])


def _verdict(row: Row) -> str:
    verdict = row["verdict"] or MISSING
    return "unsure" if verdict == FEW_CONVERSIONS else verdict.split()[-1].replace("test", "test it")
