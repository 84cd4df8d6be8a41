"""The visits that touches bring about, and the touches that visits bring about.

Call a pair one user's touch of kind k and later touch of kind v. If k does nothing for v, such pairs are as
common as those in the other order, once the calendar is allowed for: a campaign that ended early precedes
most visits without causing any. The surplus of pairs, times the orders that a touch of kind v earns, is what
k earns by way of v.
"""

import numpy as np

from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.models.estimate import standard_error
from attribution_pipeline.models.timing.lags import HOUR
from attribution_pipeline.models.timing.visits import Visits

_MAX_STEPS = 4000


def brought_about(visits: Visits, lost: Floats) -> tuple[Floats, Floats]:
    """`lost` has the orders that each kind earns by itself, as [1 + groups, kind].

    Gives the orders earned through later visits, as [1 + groups, kind, bin], and how far each kind trails
    visits: from 0 if it comes before them at least as often as after, to 1 if it only comes after.
    """
    sample = visits.risk.sample
    # A log that stops at the order hides buyers' later touches, so only the others are seen on both sides.
    if visits.risk.orders_are_final:
        touches, pairs = visits.count(~np.isin(sample.touch_user, sample.order_user))
    else:
        touches, pairs = visits.counts
    pairs = pairs * visits.risk.lags.causal
    # A bin finer than the calendar's steps has no pairs in either order, and counts as balanced.
    by_chance = _calendar_pairs(visits).clip(1e-3)
    # Each order is weighted by the other's chance, so lags that the calendar allows one way only say nothing.
    balance = 2 * by_chance / (by_chance + by_chance.swapaxes(0, 1))
    worth = ratio(lost, touches)[:, :, None, None] * (1 - np.eye(lost.shape[1]))[..., None]
    ahead, behind = (worth * pairs * (2 - balance)).sum(1), (worth * pairs.swapaxes(1, 2) * balance).sum(1)
    return _beyond_chance(ahead - behind), _trailing(ahead, behind)


def _beyond_chance(surplus: Floats) -> Floats:
    """Longer lags add noise, so each kind stops at the lag where its surplus is largest after shrinking."""
    so_far = surplus.cumsum(-1)
    kept = (1 - ratio(standard_error(so_far[1:]), so_far[0], 1) ** 2).clip(0)
    reach = (kept * so_far[0]).argmax(-1)[:, None]
    return np.asarray(surplus * (np.arange(surplus.shape[-1]) <= reach) * np.take_along_axis(kept, reach, -1))


def _trailing(ahead: Floats, behind: Floats) -> Floats:
    return ratio(_beyond_chance(behind - ahead)[0].sum(-1), (behind + ahead)[0].sum(-1))


def _calendar_pairs(visits: Visits) -> Floats:
    """[later kind, earlier kind, bin]: the pairs that there would be if all touches were one user's."""
    sample, lags, kinds = visits.risk.sample, visits.risk.lags, int(visits.kind.max()) + 1
    step = max(lags.tick, HOUR, int(np.ptp(sample.touch_time)) // _MAX_STEPS)
    moment = (sample.touch_time - sample.touch_time.min()) // step
    moments, weight = int(moment.max()) + 1, sample.touch_weight
    earlier, later = (
        np.bincount(visits.kind * moments + moment, counted, kinds * moments).reshape(kinds, moments)
        for counted in (weight, weight * visits.in_window)
    )
    so_far = np.pad(earlier.cumsum(1), ((0, 0), (1, 0)))
    beyond = so_far[:, (np.arange(1, moments + 1) + -lags.edges[:, None] // step).clip(0, moments)]
    return np.asarray(np.tensordot(later, beyond[:, :-1] - beyond[:, 1:], (1, 2)))
