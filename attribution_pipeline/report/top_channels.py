"""One window's credit, cut down to what fits a screen: the top channels, and the others as one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import ratio
from attribution_pipeline.core.names import BASELINE, UNATTRIBUTED
from attribution_pipeline.report.wording import clipped, counted

Row = dict[str, Any]

OTHER = "(Other)"
"""The key of the folded channels. No channel has it, as their keys are in lower case."""
NO_CHANNEL = (UNATTRIBUTED, BASELINE)
MEASURES = ("conversions", "revenue")
# Okabe and Ito's colours, then two of Tol's: all stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")
_MINOR, _NEUTRAL = "#7d8794", "#c3c9d1"
_ADDITIVE = (*MEASURES, "share", "spend", "conversions_vs_last_touch", "revenue_vs_last_touch")


class TopChannels:
    def __init__(self, credit: pa.Table, most: int = 15) -> None:
        self.credit = credit
        self.models: list[str] = pc.unique(credit["model"]).to_pylist()
        self.headline = "markov" if "markov" in self.models or not self.models else self.models[0]
        self.channels = self.of(self.headline).filter(~pc.field("channel_key").isin(NO_CHANNEL))
        """The headline model's rows for every channel."""
        self.keys = _largest(self.channels, most)
        """The channels that get a row of their own, most conversions first."""
        self.folded = len(self.channels) - len(self.keys)

    def of(self, model: str) -> pa.Table:
        return self.credit.filter(pc.equal(self.credit["model"], model))

    def total(self, column: str) -> float:
        return float(pc.sum(self.of(self.headline)[column]).as_py() or 0)

    def has(self, column: str) -> bool:
        """Whether the headline model has any figure in the column."""
        return bool(self.channels[column].null_count < len(self.channels))

    @cached_property
    def measures(self) -> Sequence[str]:
        return MEASURES if self.total("revenue") else MEASURES[:1]

    @property
    def window(self) -> str | None:
        first, last = (pc.min(self.credit[side]).as_py() for side in ("window_start", "window_end"))
        return f"{first} to {last}" if first else None

    def colour(self, key: str) -> str:
        if key in self.keys[: len(PALETTE)]:
            return PALETTE[self.keys.index(key)]
        return _NEUTRAL if key in (OTHER, *NO_CHANNEL) else _MINOR

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.by_model[self.headline].values()) if self.models else []

    @cached_property
    def by_model(self) -> dict[str, dict[str, Row]]:
        """Each model's rows by channel key, in the order in which they are shown."""
        return {model: self.fold(self.of(model)) for model in self.models}

    @cached_property
    def side_by_side(self) -> list[tuple[Row, list[Row | None]]]:
        """For each channel, a row that names it and its row under each model."""
        keys = (*self.keys, OTHER, *NO_CHANNEL)
        lines = [[rows.get(key) for rows in self.by_model.values()] for key in keys]
        return [(next(filter(None, line)), line) for line in lines if any(line)]

    def fold(self, table: pa.Table) -> dict[str, Row]:
        """One model's rows for one window, with the channels that are not shown summed."""
        apart = pc.is_in(table["channel_key"], pa.array([*self.keys, *NO_CHANNEL]))
        found = {row["channel_key"]: row for row in table.filter(apart).to_pylist()}
        if len(others := table.filter(pc.invert(apart))):
            found[OTHER] = _summed(others)
        return {
            key: row | {"channel": clipped(row["channel"]), "colour": self.colour(key)}
            for key in (*self.keys, OTHER, *NO_CHANNEL)
            if (row := found.get(key))
        }


def other_name(count: int) -> str:
    return f"({counted(count, 'other')})"


def _largest(channels: pa.Table, most: int) -> list[str]:
    """By conversions, revenue or spend, so that a costly channel with no credit is not hidden."""
    columns = [channels[name].fill_null(0).to_numpy() for name in (*MEASURES, "spend")]
    size = np.max([ratio(column, column.sum()) for column in columns], axis=0)
    chosen = np.argsort(-size, kind="stable")[: most + (len(size) == most + 1)]
    chosen = chosen[np.lexsort([chosen, -columns[0][chosen].round(9)])]
    return list(channels["channel_key"].take(chosen).to_pylist())


def _summed(rows: pa.Table) -> Row:
    """Intervals and removal effects do not add up, so they are left empty."""
    row: Row = dict.fromkeys(rows.column_names) | {name: pc.sum(rows[name]).as_py() for name in _ADDITIVE}
    row |= {"channel": other_name(len(rows)), "channel_key": OTHER}
    row["exceeds_touched"] = pc.any(rows["exceeds_touched"]).as_py()
    if row["spend"] and rows["no_roas_reason"].null_count == len(rows):
        paid = rows.filter(pc.is_valid(rows["spend"]))
        conversions, revenue = (pc.sum(paid[name]).as_py() for name in MEASURES)
        row |= {"roas": revenue / row["spend"], "cpa": row["spend"] / conversions if conversions else None}
    return row
