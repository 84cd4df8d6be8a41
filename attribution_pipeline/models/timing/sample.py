"""The users that the model is fitted to: no bots, and a sample where the log is large."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_pipeline.core.arrays import Floats, Ints
from attribution_pipeline.core.sequences import offsets_of, spans
from attribution_pipeline.core.timelines import Timelines

MIN_ORDERS = 30
_MAX_ORDERS = 25_000
_MAX_TOUCHES = 600_000
MAX_PAIRS = 2_000_000
_BOT_EVENTS = 500
_BOT_TIMES_MEDIAN = 30


@dataclass(frozen=True)
class TimingSample:
    """Users with a touch, numbered from 0. Times are microseconds."""

    offsets: Ints
    """User `u` has the touches `offsets[u]:offsets[u + 1]`."""
    group: Ints
    weight: Floats
    """Users who order count once; the others also stand for those like them who were left out."""
    touch_user: Ints
    touch_time: Ints
    touch_channel: Ints
    order_user: Ints
    order_time: Ints
    order_revenue: Floats
    scale: float
    """Orders in the window for each one in the sample."""
    buyer_share: float
    """Of the users with a touch, those with an order at any time."""

    def pairs(self, users: Ints) -> tuple[Ints, Ints]:
        """Each place in `users` with each touch of that user."""
        lengths = np.diff(self.offsets)[users]
        return np.repeat(np.arange(len(users)), lengths), spans(self.offsets[users], lengths)


def lottery(*keys: NDArray[Any]) -> Floats:
    """Numbers spread evenly over [0, 1) that depend on the keys alone."""
    mixed = np.zeros(len(keys[0]), np.uint64)
    for key in (*keys, keys[0]):
        mixed = (mixed + key.astype(np.uint64)) * np.uint64(0xD6E8FEB86659FD93)
        mixed ^= mixed >> np.uint64(32)
    return mixed / 2.0**64


def draw(timelines: Timelines, first: Ints, stop: Ints, start: int) -> TimingSample:
    """Of the users whose entries are `first:stop`. Keeps the orders from `start` on that follow a touch."""
    events, sold = stop - first, timelines.conversions
    touches = timelines.touches_before[stop] - timelines.touches_before[first]
    buyer = np.searchsorted(stop, sold, "right")
    is_inside = sold >= np.append(first, len(timelines.user))[buyer]
    orders, ever = (
        np.bincount(buyer[it], minlength=len(first))
        for it in (is_inside & (timelines.time[sold] >= start), is_inside)
    )
    usable = (touches > 0) & (events <= max(_BOT_EVENTS, _BOT_TIMES_MEDIAN * np.median(events)))
    pairs = orders.astype(float) * touches
    usable &= pairs <= MAX_PAIRS
    buyers, others = usable & (orders > 0), usable & (orders == 0)

    budgets = (orders, _MAX_ORDERS), (touches, _MAX_TOUCHES), (pairs, MAX_PAIRS)
    one_buyer_in = max(1, *(amount[buyers].sum() / limit for amount, limit in budgets))
    one_in = np.where(buyers, one_buyer_in, max(1, touches[others].sum() / _MAX_TOUCHES))
    luck = lottery(
        timelines.group[first], timelines.summed_times[stop] - timelines.summed_times[first], events
    )
    kept = np.flatnonzero(usable & (luck * one_in < 1))

    rows, user = spans(first[kept], events[kept]), np.repeat(np.arange(len(kept)), events[kept])
    time, channel, offsets = timelines.time[rows], timelines.channel[rows], offsets_of(touches[kept])
    touch, order = channel >= 0, np.flatnonzero(timelines.converts[rows])
    touch_time = time[touch]
    order = order[time[order] >= np.maximum(start, touch_time[offsets[user[order]]])]
    return TimingSample(
        offsets=offsets,
        group=timelines.group[first[kept]].astype(np.int64),
        weight=one_in[kept] / one_buyer_in,
        touch_user=user[touch],
        touch_time=touch_time,
        touch_channel=channel[touch].astype(np.int64),
        order_user=user[order],
        order_time=time[order],
        order_revenue=timelines.revenue[rows[order]],
        scale=orders[buyers].sum() / max(1, orders[kept].sum()),
        buyer_share=np.count_nonzero(ever[usable]) / max(1, usable.sum()),
    )
