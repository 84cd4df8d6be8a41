"""One goal's credit in one window: a row for each of the largest channels, and one for all the others."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.credit import headline_of
from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.core.arrays import ratio
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.names import BASELINE, UNATTRIBUTED
from attribution_pipeline.core.window import Window
from attribution_pipeline.report.names import Names

Record = dict[str, Any]

OTHER = "(Other)"
"""The key of the row that sums the smaller channels. Channel keys are in lower case, so none clashes."""
NO_CHANNEL = (UNATTRIBUTED, BASELINE)
MEASURES = ("conversions", "revenue")
ON_A_SCREEN = 15
_ADDITIVE = (*MEASURES, "share", "spend", "conversions_vs_last_touch", "revenue_vs_last_touch")


class TopChannels:
    def __init__(self, credit: pa.Table, most: int = ON_A_SCREEN) -> None:
        self.credit = credit
        self.models: list[str] = pc.unique(credit["model"]).to_pylist()
        self.headline = headline_of(self.models)
        self.channels = self.table(self.headline).filter(~pc.field("channel_key").isin(NO_CHANNEL))
        """The headline model's rows for every channel."""
        self.keys = _largest(self.channels, most)
        """The channels that get a row of their own."""
        self.names = Names(self.channels["channel"].to_pylist())
        self._records: dict[str, dict[str, Record]] = {}

    def table(self, model: str) -> pa.Table:
        return self.credit.filter(pc.equal(self.credit["model"], model))

    def of(self, model: str) -> dict[str, Record]:
        """A model's rows by channel key."""
        if model not in self._records:
            table = self.table(model)
            apart = pc.is_in(table["channel_key"], pa.array([*self.keys, *NO_CHANNEL]))
            found = {row["channel_key"]: row for row in table.filter(apart).to_pylist()}
            others = table.filter(pc.invert(apart))
            self._records[model] = ({OTHER: _summed(others)} if len(others) else {}) | found
        return self._records[model]

    def ranked(self, measure: str, model: str | None = None) -> list[Record]:
        """The largest channel first, and rows such as (unattributed) last."""
        rows = self.of(model or self.headline).values()
        channels = sorted(filter(is_channel, rows), key=lambda row: -round(row[measure], 9))
        return [*channels, *filterfalse(is_channel, rows)]

    def total(self, column: str) -> float:
        return self._totals[column]

    @cached_property
    def _totals(self) -> dict[str, float]:
        table = self.table(self.headline)
        return {name: float(pc.sum(table[name]).as_py() or 0) for name in (*MEASURES, "spend")}

    @property
    def measures(self) -> Sequence[str]:
        return MEASURES if self.total("revenue") else MEASURES[:1]

    @property
    def window(self) -> Window | None:
        first, last = (pc.min(self.credit[side]).as_py() for side in ("window_start", "window_end"))
        return Window(first, last) if first else None


def is_channel(row: Record) -> bool:
    return row["channel_key"] not in (OTHER, UNATTRIBUTED, BASELINE)


def other_name(count: int) -> str:
    return f"({counted(count, 'other')})"


def _largest(channels: pa.Table, most: int) -> list[str]:
    """The largest channels by conversions, revenue or spend, so that a costly one with no credit shows."""
    columns = [channels[name].fill_null(0).to_numpy() for name in (*MEASURES, "spend")]
    size = np.max([ratio(column, column.sum()) for column in columns], axis=0)
    chosen = np.argsort(-size.round(12), kind="stable")[: most + (len(size) == most + 1)]
    return list(channels["channel_key"].take(chosen).to_pylist())


def _summed(rows: pa.Table) -> Record:
    """The rows as one. Intervals and removal effects do not add up, so they are left empty."""
    row: Record = dict.fromkeys(rows.column_names) | {name: pc.sum(rows[name]).as_py() for name in _ADDITIVE}
    row |= {"channel": other_name(len(rows)), "channel_key": OTHER}
    row["exceeds_touched"] = pc.any(rows["exceeds_touched"]).as_py()
    if row["spend"] and rows["no_roas_reason"].null_count == len(rows):
        paid = rows.filter(pc.is_valid(rows["spend"]))
        conversions, revenue = (pc.sum(paid[name]).as_py() for name in MEASURES)
        row["roas"] = revenue / row["spend"] if rows["roas"].null_count < len(rows) else None
        row["cpa"] = row["spend"] / conversions if conversions else None
    return row
