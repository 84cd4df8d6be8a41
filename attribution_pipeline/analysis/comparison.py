"""How each channel's credit moved since an earlier window, whether by chance, and what the move came from.

The figures come from the two windows' credit tables, so stored windows compare just as fresh ones do.

The margin of a change is the root of the summed squares of the two windows' margins (Newcombe 1998). Among
many channels some move by chance, so a change counts only if it passes the Benjamini-Hochberg rule at 5%.

Conversions are spend times conversions per unit of spend, and revenue is conversions times order value.
Each factor's change is valued at the mean of the other factor's two values, so the parts add up exactly.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from math import erfc
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.credit import headline_of
from attribution_pipeline.analysis.evidence import Coverage
from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.core.arrays import Bools, Floats, ratio
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import BASELINE, UNATTRIBUTED
from attribution_pipeline.core.window import Window
from attribution_pipeline.decisions.belief import Z_95
from attribution_pipeline.decisions.tables import floats

NEW, STOPPED, ROSE, FELL, CHANCE = "new", "stopped", "rose", "fell", "within chance"
PREVIOUS = "previous"
_RANGE = re.compile(r"(\d{4}-\d\d-\d\d)\s*(?:\.\.|to|[:,/ ])\s*(\d{4}-\d\d-\d\d)")
_MEASURES = ("conversions", "revenue")
_FALSE_DISCOVERIES = 0.05
_UNSEEN = 3.69
"""The upper end of the 95% Poisson interval of a count of zero, and so the least margin above any credit."""


@dataclass(frozen=True)
class Comparison:
    earlier: Window
    scaled_from: int | None
    """The earlier window's days of data, where its figures were scaled to stand for this window's."""
    cautions: list[str]
    """Differences between the windows' data that can look like a change in a channel."""
    table: pa.Table
    """A row for each channel of either window."""

    @classmethod
    def of(
        cls, now: pa.Table, before: pa.Table, ours: Coverage | None, theirs: Coverage | None
    ) -> Self | None:
        """Compares the headline model, from one goal's credit and coverage in each window.

        Returns None if either window has no data.
        """
        model = pc.field("model") == headline_of(pc.unique(now["model"]).to_pylist())
        now, before = now.filter(model), before.filter(model)
        if not (len(now) and len(before) and ours and theirs):
            return None
        days, earlier_days = (len(it.window) - it.days_before_data for it in (ours, theirs))
        if not (days and earlier_days):
            return None
        table = _changes(now, before, days / earlier_days)
        cautions = [*_on_coverage(ours, theirs), *_on_the_order(now, before), *_on_tracking(table)]
        caution = pa.repeat(pa.scalar(" ".join(cautions) or None, pa.string()), len(table))
        scaled_from = earlier_days if earlier_days != days else None
        return cls(theirs.window, scaled_from, cautions, table.append_column("caution", caution))


def days_to_compare(asked: str, window: Window) -> Window:
    """The window that `asked` names: "previous", for as many days just before, or a first and a last day."""
    if asked.strip().casefold() == PREVIOUS:
        return Window.ending(window.first - timedelta(1), len(window))
    found = _RANGE.fullmatch(asked.strip())
    try:
        first, last = (date.fromisoformat(it) for it in (found.groups() if found else ()))
    except ValueError:
        raise InputError(
            f'Cannot compare with {asked!r}. Give "{PREVIOUS}", or a first and a last day, as in '
            "2026-01-01..2026-01-31."
        ) from None
    if first <= last and first <= window.last and last >= window.first:
        raise InputError(
            f"The days to compare with overlap the window, {window}. Choose others, or set the window with "
            "--from and --to."
        )
    return Window(first, last)


def _on_coverage(ours: Coverage, theirs: Coverage) -> Iterator[str]:
    if ours.lookback_before_data != theirs.lookback_before_data:
        cut = max(ours, theirs, key=lambda it: it.lookback_before_data)
        yield (
            f"The data starts less than a lookback before {cut.window.first}, so paths from then lack their "
            "early touches, and channels that start journeys get too little credit there. "
            f"Add {counted(cut.lookback_before_data, 'day')} of earlier events."
        )
    for name, coverage in (("The earlier", theirs), ("This", ours)):
        if count := len(coverage.days_without_events):
            yield f"{name} window has no events on {count:,} of its days, which lowers its figures."


def _on_the_order(now: pa.Table, before: pa.Table) -> Iterator[str]:
    if (order := before["order"][0].as_py()) != now["order"][0].as_py():
        yield f"The earlier window's chain has order {order}, which explains some of the change."


def _on_tracking(changes: pa.Table) -> Iterator[str]:
    for move in changes.filter(pc.field("channel_key") == UNATTRIBUTED)["conversions_movement"].to_pylist():
        if move in (ROSE, FELL):
            yield (
                f"Conversions with no tracked touch {move} beyond chance, which shifts every channel's "
                "credit. Check whether tracking changed."
            )


class _Side:
    """One window's figures for these channels. A channel that it lacks has no credit and no spend."""

    def __init__(self, credit: pa.Table, keys: pa.Array, scale: float) -> None:
        self._credit, self._scale = credit, scale
        self._rows = credit.take(pc.index_in(keys, credit["channel_key"].combine_chunks()))
        self.has_intervals = credit["conversions_low"].null_count < len(credit)

    def figures(self, column: str) -> Floats:
        return np.nan_to_num(floats(self._rows, column)) * self._scale

    def spend(self) -> Floats:
        """Each channel's spend, or NaN where it is not known."""
        has_spend = bool(pc.sum(self._credit["spend"]).as_py())
        is_known = self._rows["no_roas_reason"].is_null().to_numpy() & has_spend
        return np.where(is_known, self.figures("spend"), np.nan)

    def lacks(self, other: Self) -> Bools:
        """Whether each channel has touches or spend only in the other window."""
        return np.asarray(
            self._rows["model"].is_null().to_numpy() | ((self.spend() == 0) & (other.spend() > 0))
        )

    def margins(self, measure: str, per_conversion: Floats | float) -> tuple[Floats, Floats]:
        """How far the truth may lie below and above the credit."""
        value, low, high = (self.figures(measure + side) for side in ("", "_low", "_high"))
        return value - low, np.maximum(high - value, _UNSEEN * per_conversion * self._scale)


def _changes(now: pa.Table, before: pa.Table, scale: float) -> pa.Table:
    both = pa.concat_tables([it.select(["channel", "channel_key"]) for it in (now, before)]).combine_chunks()
    keys = pc.unique(both["channel_key"])
    ours, theirs = _Side(now, keys, 1), _Side(before, keys, scale)
    spend, conversions, revenue = (
        np.array([theirs.spend(), ours.spend()]),
        *(np.array([theirs.figures(name), ours.figures(name)]) for name in _MEASURES),
    )
    spend[:, ~np.nan_to_num(spend).any(axis=0)] = np.nan
    from_spend = np.diff(spend, axis=0)[0] * _mean_ratio(conversions, spend)
    from_rate = np.diff(conversions, axis=0)[0] - np.nan_to_num(from_spend)
    order_value = _mean_ratio(revenue, conversions)
    from_value = np.diff(revenue, axis=0)[0] - np.diff(conversions, axis=0)[0] * order_value
    columns = {
        "earlier_start": pa.repeat(before["window_start"][0], len(keys)),
        "earlier_end": pa.repeat(before["window_end"][0], len(keys)),
        "model": pa.repeat(now["model"][0], len(keys)),
        "channel": both["channel"].take(pc.index_in(keys, both["channel_key"].combine_chunks())),
        "spend_before": spend[0],
        "spend": spend[1],
        **_moved("conversions", ours, theirs, keys, 1),
        "conversions_from_spend": from_spend,
        "conversions_from_conversions": from_rate,
        **_moved("revenue", ours, theirs, keys, order_value),
        "revenue_from_spend": from_spend * order_value,
        "revenue_from_conversions": from_rate * order_value,
        "revenue_from_order_value": from_value,
        "channel_key": keys,
    }
    return pa.table(
        {
            name: pa.array(it, from_pandas=True) if isinstance(it, np.ndarray) else it
            for name, it in columns.items()
        }
    )


def _mean_ratio(amounts: Floats, units: Floats) -> Floats:
    """The mean of the two windows' amounts per unit, leaving out a window that has no units."""
    return ratio(ratio(amounts, np.nan_to_num(units)).sum(axis=0), (units > 0).sum(axis=0).astype(float))


def _moved(measure: str, ours: _Side, theirs: _Side, keys: pa.Array, unit: Floats | float) -> dict[str, Any]:
    now, before = ours.figures(measure), theirs.figures(measure)
    change = now - before
    (our_fall, our_rise), (their_fall, their_rise) = (
        ours.margins(measure, unit),
        theirs.margins(measure, unit),
    )
    below, above = np.hypot(our_fall, their_rise), np.hypot(our_rise, their_fall)
    is_real = _beyond_chance(Z_95 * ratio(abs(change), np.where(change > 0, below, above)))
    is_channel = ~np.isin(keys.to_numpy(zero_copy_only=False), [UNATTRIBUTED, BASELINE])
    is_new, is_stopped = (
        is_channel & theirs.lacks(ours) & (change > 0),
        is_channel & ours.lacks(theirs) & (change < 0),
    )
    cases = [~is_real, is_new, is_stopped, change > 0]
    movement = np.select(cases, [CHANCE, NEW, STOPPED, ROSE], FELL).tolist()
    if not (ours.has_intervals and theirs.has_intervals):
        below, above, movement = below * np.nan, above * np.nan, [None] * len(keys)
    return {
        f"{measure}_before": before,
        measure: now,
        f"{measure}_change": change,
        f"{measure}_change_low": change - below,
        f"{measure}_change_high": change + above,
        f"{measure}_movement": pa.array(movement, pa.string()),
    }


def _beyond_chance(errors: Floats) -> Bools:
    """Which changes pass Benjamini and Hochberg's rule, given their sizes in standard errors."""
    chances = np.array([erfc(it / 2**0.5) for it in errors])
    ranked = np.sort(chances)
    passing = ranked[ranked <= _FALSE_DISCOVERIES * np.arange(1, len(ranked) + 1) / len(ranked)]
    return np.asarray(chances <= passing.max(initial=-1))
