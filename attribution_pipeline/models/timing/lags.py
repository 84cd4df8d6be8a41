"""Bins for the lag of an order behind a touch. A negative lag is a touch that came later."""

from dataclasses import dataclass, replace

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats, Ints
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.timelines import DAY
from attribution_pipeline.models.timing.groups import totals_of
from attribution_pipeline.models.timing.sample import TimingSample

HOUR = DAY // 24
_EDGE_HOURS = (1 / 6, 1, 3, 9)
_EDGE_DAYS = (1, 2, 4, 7, 11, 16, 22, 30, 45, 90)
_FOREVER = 100_000 * DAY
_DATED_SHARE = 1 / 3
_LAGS_IN_CACHE = 32_768
VISIT_LENGTH = 3 * HOUR


@dataclass(frozen=True)
class Lags:
    lookback: int
    tick: int
    """The step of the log's clock: a day if orders have only a date, else 1."""

    @cached_property
    def edges(self) -> Ints:
        inner = np.array([*np.multiply(_EDGE_HOURS, HOUR), *np.multiply(_EDGE_DAYS, DAY)], np.int64)
        inner = inner[(inner >= self.tick) & (inner < self.lookback)]
        after = np.array([*inner, self.lookback + self.tick, _FOREVER])
        return np.unique([*(self.tick - after), 0, *after])

    def __len__(self) -> int:
        return len(self.edges) - 1

    def bin(self, lag: Ints) -> Ints:
        # With so few edges, counting them is quicker than a binary search, whose branches are unpredictable.
        bins = np.zeros(len(lag), np.int8)
        for start in range(0, len(lag), _LAGS_IN_CACHE):
            part, found = lag[start : start + _LAGS_IN_CACHE], bins[start : start + _LAGS_IN_CACHE]
            for edge in self.edges[1:-1]:
                found += (part >= edge).view(np.int8)
        return bins.astype(np.intp)

    @cached_property
    def days(self) -> Floats:
        """The middle of each bin."""
        return (self.edges[:-1] + self.edges[1:] - self.tick) / (2 * DAY)

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges) / DAY

    @cached_property
    def causal(self) -> Bools:
        """The bins in which a touch may cause an order."""
        return (self.edges[:-1] >= 0) & (self.edges[:-1] <= self.lookback)

    @cached_property
    def in_visit(self) -> Bools:
        return self.causal & (self.edges[1:] <= max(VISIT_LENGTH, self.tick))

    def decays(self, scales: tuple[float, ...]) -> Floats:
        """[bin, scale]: curves that fade to both sides over so many days, if the clock resolves them."""
        return np.exp(-np.abs(self.days)[:, None] / [scale for scale in scales if scale * DAY > self.tick])

    def days_below(self, lag: Ints, weight: Floats, row: Ints, kinds: int) -> Floats:
        """[1 + groups, kind, bin]: each bin's weighted days below the lags. `row` has group and kind."""
        cells = self.bin(lag)
        # The first bin has no useful lower edge, so it counts back from its upper one.
        into_bin = (lag - np.maximum(self.edges, self.edges[1]).take(cells)) * weight
        cells += row * len(self)
        counts, partly = (totals_of(cells, (kinds, len(self)), it) for it in (weight, into_bin))
        partly /= DAY
        passed = counts[..., ::-1].cumsum(-1)[..., :-1][..., ::-1]
        partly[..., 1:-1] += passed[..., 1:] * self.widths[1:-1]
        return partly


def on_clock(sample: TimingSample, lookback: int) -> tuple[TimingSample, Lags]:
    """Where many orders share one time of day they have only a date, so move every event to its day."""
    times_of_day, counts = np.unique(sample.order_time % DAY, return_counts=True)
    if counts.max() < _DATED_SHARE * counts.sum():
        return sample, Lags(lookback, 1)
    # The hour's slack keeps an order on its day when the clocks change.
    origin = times_of_day[counts.argmax()] + HOUR
    touches, orders = (-((origin - time) // DAY) * DAY for time in (sample.touch_time, sample.order_time))
    return replace(sample, touch_time=touches, order_time=orders), Lags(lookback, DAY)
