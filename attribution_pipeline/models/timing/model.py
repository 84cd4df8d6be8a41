"""From timelines to the conversions and revenue that each channel's absence would lose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats, Ints, ratio
from attribution_pipeline.core.timelines import DAY, Timelines
from attribution_pipeline.models.estimate import at_most
from attribution_pipeline.models.timing.groups import totals
from attribution_pipeline.models.timing.lags import Lags, on_clock
from attribution_pipeline.models.timing.orders import Caused, caused
from attribution_pipeline.models.timing.returns import brought_about
from attribution_pipeline.models.timing.risk import Risk
from attribution_pipeline.models.timing.sample import MIN_ORDERS, TimingSample, draw
from attribution_pipeline.models.timing.visits import Visits

_MIN_KINDS, _MAX_KINDS = 8, 20
_ORDERS_PER_KIND = 400
_MIN_DAYS = 2
_MAX_BUYER_SHARE = 0.9
_MAX_FINAL_BUYER_SHARE = 0.6
# The weight, in orders, of the belief that a channel is like the others.
_LIKE_OTHER_RATES = 1.5
_LIKE_OTHER_VALUES = 5


@dataclass(frozen=True)
class Timing:
    """Arrays follow `channels`. A model that declined has zeros, and no replicates."""

    channels: Sequence[str]
    conversions: Floats
    revenue: Floats
    delay_days: Floats
    """The median from a touch to the order that it causes; NaN for less than one such order."""
    in_visit_share: Floats
    """The part of the conversions that came during the touch's own visit."""
    trailing: Floats
    """How much likelier a touch is to follow other channels' visits than to precede them, from 0 to 1."""
    is_met: Bools
    """Whether the fit had a touch of the channel."""
    conversions_without_group: Floats | None = None
    """[group, channel]: the estimate on all users but that group's."""
    revenue_without_group: Floats | None = None
    declined: str | None = None


def estimate(parts: Sequence[Timelines], start: int, end: int, lookback: int, intervals: bool) -> Timing:
    """Fit the orders in `[start, end)`, from their events and the lookback's. Times are microseconds.

    The parts have no user in common.
    """
    orders = Timelines.concatenate([part.only_conversions for part in parts])
    orders, channels = orders.where((orders.time >= start) & (orders.time < end)), len(orders.channels)
    risk = _at_risk(parts, start, end, lookback, len(orders.time))
    if isinstance(risk, str):
        zeros = np.zeros(channels)
        return Timing(
            orders.channels, zeros, zeros, np.full(channels, np.nan), zeros, zeros, zeros > 0, declined=risk
        )
    sample = risk.sample
    kind_of = _kinds(sample, channels)
    visits = Visits(risk, kind_of[sample.touch_channel])
    direct = caused(risk, visits.kind)
    causes = [cause for cause in (direct, visits.lifted(direct)) if cause]
    own = np.sum([cause.orders for cause in causes], axis=0)
    through_visits, trailing = brought_about(visits, own.sum(-1))
    by_lag = own + through_visits
    shares, values = _within_kinds(sample, kind_of, causes)
    lost = sample.scale * risk.not_replaced * by_lag.sum(-1).clip(0)[:, kind_of] * shares
    group = (orders.group,)
    conversions = at_most(lost, totals(group, ())[:, None])
    revenue = at_most(conversions * values, totals(group, (), orders.revenue)[:, None])
    delays = np.where(conversions[0] >= 1, _median_days(by_lag[0].clip(0), risk.lags)[kind_of], np.nan)
    at_once = ratio(own[0] @ risk.lags.in_visit, by_lag[0].sum(-1)).clip(0, 1)
    is_met = np.bincount(sample.touch_channel, minlength=channels) > 0
    replicates = (conversions[1:], revenue[1:]) if intervals else (None, None)
    return Timing(
        orders.channels,
        conversions[0],
        revenue[0],
        delays,
        at_once[kind_of],
        trailing[kind_of],
        is_met,
        *replicates,
    )


def _at_risk(parts: Sequence[Timelines], start: int, end: int, lookback: int, orders: int) -> Risk | str:
    """What to fit, or why timing cannot be learnt."""
    if (
        orders < MIN_ORDERS
        or len((sample := draw(parts, start - lookback, start, end)).order_time) < MIN_ORDERS
    ):
        return f"fewer than {MIN_ORDERS} conversions follow a touch"
    if np.ptp(np.append(sample.touch_time, sample.order_time)) < _MIN_DAYS * DAY:
        return f"the events span less than {_MIN_DAYS} days"
    risk = Risk(*on_clock(sample, lookback))
    if sample.buyer_share > (_MAX_FINAL_BUYER_SHARE if risk.orders_are_final else _MAX_BUYER_SHARE):
        return f"{sample.buyer_share:.0%} of users convert, so the log seems to omit those who do not"
    return risk


def _kinds(sample: TimingSample, channels: int) -> Ints:
    """Each channel's kind: its own if buyers meet it often, else the one that all the rest share."""
    buyers = np.bincount(sample.order_user, minlength=len(sample.group)) > 0
    met = np.bincount(sample.touch_channel[buyers[sample.touch_user]], minlength=channels)
    room = np.clip(len(sample.order_time) // _ORDERS_PER_KIND, _MIN_KINDS, _MAX_KINDS)
    own = met > (np.sort(met)[-room - 1] if channels > room else 0)
    touched = np.bincount(sample.touch_channel, minlength=channels) > 0
    return np.asarray(np.where(own, own.cumsum() - 1, own.sum()) * touched)


def _within_kinds(sample: TimingSample, kind_of: Ints, causes: list[Caused]) -> tuple[Floats, Floats]:
    """Each channel's share of its kind's orders, and their mean revenue, as [1 + groups, channel]."""
    order, touch, chance = (
        np.concatenate([getattr(cause, column)[cause.chance > 0] for cause in causes])
        for column in ("order", "touch", "chance")
    )
    cells, shape = (sample.group[sample.order_user[order]], sample.touch_channel[touch]), kind_of.shape
    found, squares, revenue = (
        totals(cells, shape, chance * factor) for factor in (1, chance, sample.order_revenue[order])
    )
    touches = totals((sample.touch_group, sample.touch_channel), shape, sample.touch_weight)
    members = np.eye(kind_of.max() + 1)[kind_of]

    def of_kind(amounts: Floats) -> Floats:
        return (amounts @ members)[:, kind_of]

    # One scoring step away from the kind's rate, as far as the channel's own orders warrant.
    even = ratio(touches, of_kind(touches))
    step = (found - even * of_kind(found)) / (even * of_kind(squares) + _LIKE_OTHER_RATES)
    weights = even * (1 + step).clip(0)
    usual = ratio(revenue.sum(1, keepdims=True), found.sum(1, keepdims=True))
    values = (revenue + _LIKE_OTHER_VALUES * usual) / (found + _LIKE_OTHER_VALUES)
    return ratio(weights, of_kind(weights)), values


def _median_days(orders: Floats, lags: Lags) -> Floats:
    starts = lags.edges[:-1] / DAY
    ends = (lags.edges[1:] - lags.tick) / DAY
    so_far = orders.cumsum(1)
    half = so_far[:, -1:] / 2
    middle = (so_far >= half).argmax(1)
    left = np.take_along_axis(ratio(so_far - half, orders), middle[:, None], 1)[:, 0]
    return np.asarray(ends[middle] - left * (ends - starts)[middle])
