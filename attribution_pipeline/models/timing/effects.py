"""Splits a rate of orders into the effects of earlier touches, the user's activity and a background."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from attribution_pipeline.core.arrays import Bools, Floats, Ints
from attribution_pipeline.models.timing.poisson import Features, Regression

# The prior on log rates, as standard deviations.
_LEVEL_SD = 3.0
_DETAIL_SD = 1.0
_SMOOTH_BINS = 4.0
_AMPLE_ORDERS = 2500
# Where it is centred, as shares of the orders.
_EFFECT_SHARE = 0.05
_OTHER_SHARE = 0.3


@dataclass(frozen=True)
class Terms:
    """Features as [case, ...], and their integrals over all that was at risk as [1 + groups, ...]."""

    at_cases: Floats
    exposure: Floats


@dataclass(frozen=True)
class Touches:
    """An entry for each touch around each case, and their integrals as [1 + groups, kind, bin]."""

    case: Ints
    kind: Ints
    bin: Ints
    exposure: Floats


def fit(
    touches: Touches, causal: Bools, activity: Floats, background: list[Terms], weight: Floats, group: Ints
) -> tuple[Floats, Floats]:
    """What a touch adds to the rate, as [1 + groups, kind, bin], and the whole rate at each case.

    Only the `causal` bins get an effect. `activity` has the
    curves, as [bin, curve], by which touches go with orders that they do not cause.
    """
    kinds, bins, orders = touches.exposure.shape[1], int(causal.sum()), weight.sum()
    entries = (np.ones(len(touches.case)), (touches.case, touches.kind * len(causal) + touches.bin))
    counts = sparse.csr_array(entries, (len(weight), kinds * len(causal)))
    active = counts @ np.kron(np.eye(kinds), activity)
    others = [active, *(block.at_cases.reshape(len(weight), -1) for block in background)]
    features = Features(counts[:, np.tile(causal, kinds)], np.hstack(others))
    blocks = [touches.exposure[..., causal], touches.exposure @ activity, *(it.exposure for it in background)]
    exposure = np.hstack([block.reshape(len(block), -1) for block in blocks])
    mean = np.concatenate(
        [
            np.tile(_even_split(_EFFECT_SHARE * orders, blocks[0][0].sum(0)), kinds),
            np.tile(_even_split(_OTHER_SHARE * orders, blocks[1][0].sum(0)), kinds),
            _even_split(_OTHER_SHARE * orders, np.hstack([block[0] for block in blocks[2:]])),
        ]
    )
    precision = _precision(len(mean), kinds, bins, activity, orders)
    fitted = Regression(features, weight, group, exposure, mean, precision).fit()
    rates = np.zeros_like(touches.exposure)
    rates[..., causal] = fitted[:, : kinds * bins].reshape(-1, kinds, bins)
    return rates, features.times(fitted[0])


def _even_split(orders: float, exposure: Floats) -> Floats:
    """The log rates at which the terms would explain equal parts of the orders."""
    return np.asarray(np.log(orders / len(exposure) / np.maximum(exposure, 1e-6 * exposure.sum() + 1e-3)))


def _precision(terms: int, kinds: int, bins: int, activity: Floats, orders: float) -> Floats:
    """Channels share a smooth delay curve, and the fewer the orders, the less they may differ."""
    curves = activity.shape[1]
    smooth = np.exp(-np.abs(np.subtract.outer(np.arange(bins), np.arange(bins))) / _SMOOTH_BINS)
    shared, own = np.ones((kinds, kinds)), np.eye(kinds)
    freedom = min(1, orders / _AMPLE_ORDERS)
    effects, active = slice(kinds * bins), slice(kinds * bins, kinds * (bins + curves))
    covariance = _LEVEL_SD**2 * np.eye(terms)
    covariance[effects, effects] = np.kron(shared, _LEVEL_SD**2 * (1 + smooth))
    covariance[effects, effects] += np.kron(own, freedom * _LEVEL_SD**2 + _DETAIL_SD**2 * smooth)
    covariance[active, active] = np.kron(_LEVEL_SD**2 * shared + _DETAIL_SD**2 * own, np.eye(curves))
    return np.asarray(np.linalg.inv(covariance), float)
