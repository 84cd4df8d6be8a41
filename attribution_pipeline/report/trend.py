"""A project's credit over time, and its change from the previous window."""

from datetime import timedelta
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.window import Window
from attribution_pipeline.report.top_channels import MEASURES, NO_CHANNEL, OTHER, PALETTE, Row, TopChannels

_MOST_WINDOWS = 731


class Trend:
    def __init__(self, board: TopChannels, history: pa.Table) -> None:
        self._board = board
        self.history = history.filter(pc.equal(history["model"], board.headline))
        """The stored windows of the headline model."""

    @cached_property
    def windows(self) -> list[Row]:
        """The first row of each of the latest windows, oldest first."""
        ends = pc.unique(self.history["window_end"]).sort()[-_MOST_WINDOWS:]
        places = pc.index_in(ends, self.history["window_end"].combine_chunks())
        return list(self.history.take(places).to_pylist())

    @property
    def window_days(self) -> int:
        return len(_window(self.windows[-1]))

    def series(self) -> list[Row]:
        """For each channel that has a colour, its credit in each window. No row means no credit."""
        ends = [row["window_end"] for row in self.windows]
        lines = []
        for row in self._board.rows[: min(len(PALETTE), len(self._board.keys))]:
            own = self.history.filter(pc.equal(self.history["channel_key"], row["channel_key"]))
            own = own.take(pc.index_in(pa.array(ends, pa.date32()), own["window_end"].combine_chunks()))
            values = {name: own[name].fill_null(0).to_pylist() for name in MEASURES}
            flags = own["exceeds_touched"].fill_null(False).to_pylist()
            lines.append({"name": row["channel"], "colour": row["colour"], "flags": flags} | values)
        return lines

    @cached_property
    def previous(self) -> pa.Table:
        """The rows of the latest window that ends before this one starts."""
        start = pc.min(self._board.credit["window_start"])
        earlier = self.history.filter(pc.less(self.history["window_end"], start))
        return earlier.filter(pc.equal(earlier["window_end"], pc.max(earlier["window_end"])))

    @cached_property
    def comparison(self) -> Row | None:
        """Where the two windows have data for different numbers of days, credit is compared per day."""
        if not len(self.previous):
            return None
        ours, theirs = (it.slice(0, 1).to_pylist()[0] for it in (self._board.credit, self.previous))
        days = [len(_window(row)) - (row["days_before_data"] or 0) for row in (ours, theirs)]
        if not all(days):
            return None
        scales = [1 / count if days[0] != days[1] else 1 for count in days]
        now, before = self._board.by_model[self._board.headline], self._board.fold(self.previous)
        pairs = [(now.get(key), before.get(key)) for key in (*self._board.keys, OTHER, *NO_CHANNEL)]
        return {
            "window": _window(theirs),
            "days": days,
            "adjacent": theirs["window_end"] + timedelta(1) == ours["window_start"],
            "other_order": theirs["order"] if theirs["order"] != ours["order"] else None,
            "days_without_events": theirs["days_without_events"],
            "rows": [_compared(pair, scales) for pair in pairs if any(pair)],
        }


def _window(row: Row) -> Window:
    return Window(row["window_start"], row["window_end"])


def _compared(pair: tuple[Row | None, Row | None], scales: list[float]) -> Row:
    named = pair[0] or pair[1] or {}
    row = {name: named[name] for name in ("channel", "channel_key", "colour")}
    row["channel"] = "(others)" if row["channel_key"] == OTHER else row["channel"]
    row["flags"] = [bool(it and it["exceeds_touched"]) for it in pair]
    for measure in MEASURES:
        (now, *ours), (before, *theirs) = (
            [_scaled(it[measure + side], scale) if it else 0 for side in ("", "_low", "_high")]
            for it, scale in zip(pair, scales, strict=True)
        )
        row[measure] = {
            "now": now,
            "before": before,
            "change": (now or 0) - (before or 0),
            "relative": (now or 0) / before - 1 if before else None,
            "is_clear": _apart(ours, theirs) if all(pair) else None,
        }
    return row


def _scaled(value: float | None, scale: float) -> float | None:
    return None if value is None else value * scale


def _apart(ours: list[float | None], theirs: list[float | None]) -> bool | None:
    """Whether two intervals fail to overlap; None without both."""
    bounds = [bound for bound in (*ours, *theirs) if bound is not None]
    return (bounds[0] > bounds[3] or bounds[2] > bounds[1]) if len(bounds) == 4 else None
