"""The lift test to run next: a randomized holdout of a share h of people, for some days.

If n conversions fall in those days, and the buyer behind an average one places r of them, the measured effect
on everyone has a variance of at most n r / (h (1 - h)). A two-sided test at 5% finds an effect of 2.8
standard errors four times in five. Holding people out loses the share h of the channel's effect.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats
from attribution_pipeline.decisions.belief import Z_95

_DAYS, _SHARES = (14, 28, 42, 56, 84), (0.1, 0.2, 0.3, 0.5)
_DETECTABLE_ERRORS = Z_95 + NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class Holdouts:
    """A test design for each channel: the shortest and then smallest worthwhile one, or else the largest."""

    share: Floats
    days: Floats
    detectable: Floats
    """The smallest effect that it could detect, in conversions during the test if nobody were held out."""
    cost: Floats
    worthwhile: Bools


def holdouts(
    effect: Floats,
    doubt: Floats,
    spend: Floats,
    conversions: float,
    window_days: float,
    orders_per_buyer: float,
) -> Holdouts:
    """Designs a test for each channel.

    `effect`, its standard deviation `doubt`, `spend` and the total `conversions` are those of one window. A
    test is worthwhile if it is more precise than what is known, and could detect either the channel's likely
    effect or the effect that its spend would have at the paid channels' mean return.
    """
    days, share = (grid.ravel() for grid in np.meshgrid(_DAYS, _SHARES, indexing="ij"))
    windows = days / window_days
    # A shorter test can still catch all of one buyer's orders, so repeats are not scaled down.
    repeats = 1 + (orders_per_buyer - 1) * np.maximum(windows, 1)
    error = np.sqrt(max(conversions, 1) * windows * repeats / (share * (1 - share)))
    sought = np.maximum(effect, spend * effect.sum() / spend.sum())
    enough = error / windows <= np.minimum(sought / _DETECTABLE_ERRORS, doubt)[:, None]
    chosen = np.where(enough.any(1), enough.argmax(1), -1)
    cost = share[chosen] * windows[chosen] * effect
    return Holdouts(share[chosen], days[chosen], _DETECTABLE_ERRORS * error[chosen], cost, enough.any(1))
