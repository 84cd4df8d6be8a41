"""A model's figures, and how far they would move with other users.

Intervals come from a delete-a-group jackknife: users are hashed into groups, each model is worked out
again without each group in turn, and the spread of those replicates gives the standard error.

Where order values have a heavy tail, most logs lack the rare orders that hold much of the true revenue, and
the spread of the replicates cannot show that. Intervals of revenue therefore also allow for unseen orders.
Under a Pareto tail of index g, an order above the largest one seen, M, exceeds it by M g / (1 - g) on
average. Hill's estimator gives g from the window's largest orders, and the most that one group of users adds
to a figure stands in for M.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.core.timelines import GROUPS

_T_975 = 2.022691
"""The 97.5% quantile of Student's t, with one degree of freedom fewer than there are groups."""
_PER_SKEW = (2 * _T_975**2 + 1) / (6 * _T_975 * GROUPS**0.5)
"""How skew moves that quantile, by the Cornish-Fisher expansion of the t statistic."""
_UNSEEN_ORDERS = 1.5
"""How many orders above the largest to allow for. `benchmarks/coverage.py` shows the coverage it gives."""
_HEAVIEST_TAIL = 0.8
"""The tail index is capped, since the mean excess grows without bound as the index nears 1."""


@dataclass(frozen=True)
class Estimate:
    """Arrays are 2 x channels: conversions, then revenue. Replicates have one more axis in front."""

    credit: Floats
    credit_replicates: Floats | None = None
    effects: Floats | None = None
    effect_replicates: Floats | None = None


def standard_error(replicates: Floats) -> Floats:
    return np.asarray(np.sqrt((len(replicates) - 1) * replicates.var(axis=0)))


def interval(value: Floats, replicates: Floats, is_total: bool = True) -> tuple[Floats, Floats]:
    """A 95% interval. It reaches further to the side on which a few groups stand out."""
    # Each replicate of a total lacks one group's part, so the spread is scaled back up.
    margin = _T_975 * standard_error(replicates) * (GROUPS / (GROUPS - 1) if is_total else 1)
    added = replicates.mean(axis=0) - replicates
    squares = added**2
    stretch = np.exp(_PER_SKEW * ratio((squares * added).mean(axis=0), squares.mean(axis=0) ** 1.5))
    return value - margin / np.minimum(stretch, 1), value + margin * np.maximum(stretch, 1)


def positive_interval(value: Floats, replicates: Floats, is_total: bool = True) -> tuple[Floats, Floats]:
    """A 95% interval on the log scale, because sums of order values are skewed and never negative."""
    low, high = interval(value, replicates, is_total)
    factor = np.exp(np.minimum(ratio(value - low, value), 2))
    return value / factor, np.maximum(value * factor, high)


def tail_index(order_values: Floats) -> float:
    """Hill's estimate from the largest sqrt(n) orders: 0 for equal values, and 1 / a for a Pareto(a) tail."""
    values = np.sort(order_values[order_values > 0])
    if len(values) < 2:
        return 0.0
    threshold, *largest = np.log(values[-isqrt(len(values)) - 1 :])
    return float(np.mean(largest - threshold))


def unseen_orders(replicates: Floats, tail: float) -> tuple[Floats, Floats]:
    """How far larger orders than the log holds could lower and raise each figure, given the tail index.

    The row of conversions is zero, since an order's value does not change their number.
    """
    tail = min(tail, _HEAVIEST_TAIL)
    added = (replicates.mean(axis=0) - replicates) * [[0], [_UNSEEN_ORDERS * tail / (1 - tail)]]
    return -added.min(axis=0), added.max(axis=0)


def at_most(credit: Floats, total: Floats) -> Floats:
    """Scale channels' overlapping effects down to the total."""
    return credit * ratio(total, np.maximum(total, credit.sum(axis=-1, keepdims=True)))
