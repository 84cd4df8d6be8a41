"""What the logs alone suggest about each paid channel's effect.

The guess blends the channel's own credit with what its spend would earn at the paid channels' mean return,
since logs miss much of what an ad does. The credit is that of `time_to_event`, or else of last touch, which
gets less weight. A channel is "sought out" if people who are about to buy meet it anyway, as with brand
search or retargeting. Such a channel keeps only a part of its guess.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Bools, Floats, ratio
from attribution_pipeline.models import time_to_event
from attribution_pipeline.models.timing.intent import sought_out

_TIMING_WEIGHT, _LAST_TOUCH_WEIGHT = 0.75, 0.5
_KEPT_IF_SOUGHT_OUT = 0.3
_LEAST_SHARE = 0.1
"""Paid channels together are assumed to cause at least this share of the conversions that they touch."""
_LOG_SD, _SOUGHT_OUT_LOG_SD = 0.85, 1.0
_LIKE_OTHER_VALUES = 20
"""The weight, in orders, of the belief that a channel's orders are worth the usual amount."""


@dataclass(frozen=True)
class Logs:
    """One window's evidence. Arrays follow `channels`, the keys of the channels on its paths."""

    conversions: float
    revenue: float
    channels: Sequence[str]
    touched: Floats
    """The conversions of the journeys that contain each channel."""
    last_touch: Floats
    """2 x channels: conversions, then revenue."""
    timing: pa.Table | None = None
    """From `time_to_event.fit`, if that was run."""
    orders_per_buyer: float = 1
    empty_days: int = 0
    """The window's days without events, which say nothing of how many orders a day brings."""


def orders_per_buyer(users: pa.ChunkedArray) -> float:
    """Conversions per buyer, averaged over conversions. `users` has each conversion's user."""
    counts = np.array(pc.value_counts(users.drop_null()).field("counts").to_pylist(), float)
    return float((counts @ counts + users.null_count) / len(users)) if len(users) else 1.0


@dataclass(frozen=True)
class Guess:
    """The prior for each paid channel: a log-normal effect around `conversions`."""

    conversions: Floats
    log_sd: Floats
    value: Floats
    """Revenue per conversion."""
    value_sd: Floats
    """The standard deviation of the value, as a share of it."""
    sought_out: Floats
    is_logged: Bools
    """Whether any path has the channel."""


def guess(logs: Logs, keys: Sequence[str], spend: Floats) -> Guess:
    touched = _by_key(logs.channels, logs.touched[None], keys)[0]
    if logs.timing is None or time_to_event.declined(logs.timing):
        credit, revenue = _by_key(logs.channels, logs.last_touch, keys)
        weight, trailing = _LAST_TOUCH_WEIGHT, np.zeros(len(keys))
    else:
        credit, revenue, trailing = time_to_event.columns(
            logs.timing, keys, "conversions", "revenue", "trailing"
        )
        weight = _TIMING_WEIGHT
    sought = sought_out(keys, trailing)
    kept = _KEPT_IF_SOUGHT_OUT**sought
    centre = _blend(kept * np.minimum(credit, touched), kept * spend, touched, weight, logs.conversions)
    usual, orders = logs.revenue / (logs.conversions or 1), credit + _LIKE_OTHER_VALUES
    # The discount is itself a guess, and few conversions add the noise of a count.
    log_sd = np.interp(sought, [0, 1], [_LOG_SD, _SOUGHT_OUT_LOG_SD])
    log_sd = np.sqrt(log_sd**2 + 1 / (1 + np.minimum(centre, touched)))
    # Order values are taken to vary by as much as their mean.
    is_logged = np.isin(keys, logs.channels)
    return Guess(
        centre, log_sd, (revenue + _LIKE_OTHER_VALUES * usual) / orders, orders**-0.5, sought, is_logged
    )


def _blend(credit: Floats, spend: Floats, touched: Floats, weight: float, total: float) -> Floats:
    seen = touched > 0
    if not seen.any():
        return ratio(_LEAST_SHARE * total * spend, spend.sum())
    earned = max(credit.sum(), _LEAST_SHARE * touched.max())
    by_spend = earned * spend / spend[seen].sum()
    # A channel with no touches is judged by spend alone, and is capped so that it cannot claim everything.
    room = max(total - earned, _LEAST_SHARE * total) / 2
    unseen = np.minimum(by_spend, room * ratio(spend, spend[~seen].sum()))
    return np.asarray(np.where(seen, weight * credit + (1 - weight) * by_spend, unseen))


def _by_key(channels: Sequence[str], values: Floats, keys: Sequence[str]) -> Floats:
    place = {channel: number for number, channel in enumerate(channels)}
    return np.asarray(np.pad(values, ((0, 0), (0, 1)))[:, [place.get(key, -1) for key in keys]], float)
