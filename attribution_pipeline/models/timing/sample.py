"""The users that the model is fitted to: no bots, and a sample where the log is large."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from attribution_pipeline.core.arrays import Bools, Floats, Ints
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.sequences import offsets_of, spans
from attribution_pipeline.core.timelines import Timelines

MIN_ORDERS = 30
_MAX_ORDERS = 15_000
_MAX_TOUCHES = 300_000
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

    @cached_property
    def touch_group(self) -> Ints:
        return self.group.take(self.touch_user)

    @cached_property
    def touch_weight(self) -> Floats:
        return self.weight.take(self.touch_user)

    def pairs(self, users: Ints) -> tuple[Ints, Ints]:
        """Each place in `users` with each touch of that user."""
        lengths = np.diff(self.offsets)[users]
        return np.repeat(np.arange(len(users)), lengths), spans(self.offsets[users], lengths)

    def neighbours(self, touches: Ints) -> tuple[Ints, Ints]:
        """Each place in `touches` with each other touch of the same user."""
        users = self.touch_user[touches]
        lengths = np.diff(self.offsets)[users] - 1
        place, other = np.repeat(np.arange(len(users)), lengths), spans(self.offsets[users], lengths)
        other += other >= touches.take(place)
        return place, other


def lottery(*keys: NDArray[Any]) -> Floats:
    """Numbers spread evenly over [0, 1) that depend on the keys alone."""
    mixed = np.zeros(len(keys[0]), np.uint64)
    for key in (*keys, keys[0]):
        mixed += key.astype(np.int64, copy=False).view(np.uint64)
        mixed *= np.uint64(0xD6E8FEB86659FD93)
        mixed ^= mixed >> np.uint64(32)
    return np.asarray((mixed >> np.uint64(11)).view(np.int64) * 2.0**-53, float)


class Users(NamedTuple):
    """An entry for each user who has events in a span of time, in the order of the timelines."""

    first: Ints
    """The user's first entry in the span."""
    events: Ints
    touches: Ints
    orders: Ints
    """Those in the window, which is the span without its lookback."""
    has_ordered: Bools
    luck: Floats

    @classmethod
    def of(cls, timelines: Timelines, since: int, start: int, end: int) -> Self:
        (first, stop), sold = timelines.between(since, end), timelines.conversions
        buyer = np.searchsorted(stop, sold, "right")
        is_inside = sold >= np.append(first, len(timelines.user))[buyer]
        orders, ever = (
            np.bincount(buyer[it], minlength=len(first)).astype(np.int32)
            for it in (is_inside & (timelines.only_conversions.time >= start), is_inside)
        )
        events, touches = (stop - first).astype(np.int32), timelines.touches_before
        touched, times = (it.take(stop) - it.take(first) for it in (touches, timelines.summed_times))
        luck = lottery(timelines.group.take(first), times, events)
        return cls(first.astype(np.int32), events, touched, orders, ever > 0, luck)


def draw(parts: Sequence[Timelines], since: int, start: int, end: int) -> TimingSample:
    """From the events in `[since, end)`. Keeps the orders from `start` on that follow a touch."""
    # Part by part, since each fits in the processor's cache and most of their rows are not needed.
    of_parts = [Users.of(part, since, start, end) for part in parts]
    first, events, touches, orders, has_ordered, luck = map(np.concatenate, zip(*of_parts, strict=True))
    usable = touches > 0
    if events.max() > _BOT_EVENTS:
        usable &= events <= max(_BOT_EVENTS, _BOT_TIMES_MEDIAN * np.median(events))
    buyers = np.flatnonzero(usable & (orders > 0))
    pairs = orders[buyers].astype(float) * touches[buyers]
    usable[buyers[pairs > MAX_PAIRS]] = False
    buyers, pairs = buyers[pairs <= MAX_PAIRS], pairs[pairs <= MAX_PAIRS]

    budgets = (orders[buyers], _MAX_ORDERS), (touches[buyers], _MAX_TOUCHES), (pairs, MAX_PAIRS)
    one_buyer_in = max(1.0, *(float(amount.sum()) / limit for amount, limit in budgets))
    one_other_in = max(1, int((touches * usable).sum() - touches[buyers].sum()) / _MAX_TOUCHES)
    is_kept = usable & (luck < 1 / one_other_in)
    is_kept[buyers] = luck[buyers] < 1 / one_buyer_in
    kept = np.flatnonzero(is_kept)

    by_part = np.split(kept, np.searchsorted(kept, np.cumsum([len(it.first) for it in of_parts[:-1]])))
    timelines = Timelines.concatenate(
        [part.where(spans(first[own], events[own])) for part, own in zip(parts, by_part, strict=True)]
    )
    user, time = np.repeat(np.arange(len(kept)), events[kept]), timelines.time
    touch, order, offsets = timelines.channel >= 0, timelines.conversions, offsets_of(touches[kept])
    touch_time = time[touch]
    order = order[time[order] >= np.maximum(start, touch_time[offsets[user[order]]])]
    return TimingSample(
        offsets=offsets,
        group=timelines.group[offsets_of(events[kept])[:-1]].astype(np.int64),
        weight=np.where(orders[kept] > 0, 1, one_other_in / one_buyer_in),
        touch_user=user[touch],
        touch_time=touch_time,
        touch_channel=timelines.channel[touch].astype(np.int64),
        order_user=user[order],
        order_time=time[order],
        order_revenue=timelines.revenue[order],
        scale=int(orders[buyers].sum()) / max(1, int(orders[kept].sum())),
        buyer_share=float((has_ordered & usable).sum() / (usable.sum() or 1)),
    )
