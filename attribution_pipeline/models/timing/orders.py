"""The orders that each touch causes by itself, at once or after a delay."""

from dataclasses import dataclass

import numpy as np

from attribution_pipeline.core.arrays import Floats, Ints
from attribution_pipeline.models.timing import effects
from attribution_pipeline.models.timing.risk import Risk


@dataclass(frozen=True)
class Caused:
    """Orders that touches caused: in total, and as pairs of an order and a touch of its user."""

    orders: Floats
    """[1 + groups, kind, bin]"""
    order: Ints
    touch: Ints
    bin: Ints
    chance: Floats
    """That the order would not have been placed without the touch."""


def caused(risk: Risk, kind: Ints) -> Caused:
    """`kind` gives each touch the number of the delay curve that it follows."""
    sample, lags = risk.sample, risk.lags
    orders = len(sample.order_time)
    order, touch = sample.pairs(sample.order_user)
    bins = lags.bin(sample.order_time[order] - sample.touch_time[touch])
    latest = sample.offsets[sample.order_user] + np.bincount(order[lags.days[bins] >= 0]) - 1
    background, group = risk.background(latest), sample.group[sample.order_user]
    exposure = risk.days_by_lag(kind, *risk.of_touches)
    touches = effects.Touches(order, kind[touch], bins, exposure)
    rates, whole = effects.fit(touches, lags.causal, risk.activity, background, np.ones(orders), group)
    return Caused(rates * exposure, order, touch, bins, rates[0, kind[touch], bins] / whole[order])
