"""The distribution of a channel's true effect, before and after its lift tests.

Before a test the effect is zero with a small chance, and otherwise centre * exp(log_sd * u). Here u is
standard normal, or with a small chance much wider, so that a firm test can overrule any guess. A channel's
tests give one normal likelihood. The posterior is summed on a grid, and kept as its quantiles at the normal
`SCORES`.
"""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats
from attribution_pipeline.core.window import Window

Z_95 = NormalDist().inv_cdf(0.975)
SCORES = np.linspace(-1.5 * Z_95, 1.5 * Z_95, 25)
LOW, MEDIAN, HIGH = 4, 12, 20
"""The places in `SCORES` of the 2.5%, 50% and 97.5% quantiles."""

_LEVELS = np.array([NormalDist().cdf(score) for score in SCORES])
_NO_EFFECT, _FAR_OFF, _FAR_OFF_SD = 0.05, 0.05, 2.5
_U = np.linspace(-12, 12, 1201)
_DRIFT_IN_A_YEAR = 0.5
"""The standard deviation of a year's change in a channel's return, as a share of that return."""
_DAYS_FROM_NO_WINDOW = 90
_SHARED_ERROR = 0.25
"""The correlation between the errors of untested channels, which rest on the same logs and model."""
_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 200_000, 200, 2000


def untested(centre: Floats, log_sd: Floats) -> Floats:
    """The quantiles of each channel's effect before any test, as [channel, score]."""
    u = np.interp(_LEVELS, _prior_below(), _U, left=-np.inf)
    return np.asarray(centre[:, None] * np.exp(log_sd[:, None] * u))


def tested(centre: float, log_sd: float, effect: float, error: float, most: float) -> Floats:
    """The quantiles of a channel's effect, given a test's result and that it cannot exceed `most`."""
    nodes = np.concatenate([centre * np.exp(log_sd * _U), effect + error * np.linspace(-6, 6, 241), [most]])
    edges = np.sort(nodes[(nodes > 0) & (nodes <= most)])
    below = np.interp(np.log(edges / centre) / log_sd, _U, _prior_below())
    prior = np.append(_NO_EFFECT, np.diff(below)).clip(1e-300)
    middles = np.append(0, (edges[1:] + edges[:-1]) / 2)
    logs = np.log(prior) - ((middles - effect) / error) ** 2 / 2
    so_far = np.exp(logs - logs.max()).cumsum()
    return np.asarray(np.interp(_LEVELS * so_far[-1], so_far, edges, left=0))


def summary(quantiles: Floats) -> Floats:
    """Three rows: each channel's estimate, and the low and high ends of its 95% interval.

    The estimate is the mean of about the middle 80% of the distribution. The whole mean would follow the long
    upper tail, and the median would leap when a weak test makes zero likely.
    """
    weights = np.exp(-(SCORES**2) / 2) * (np.abs(SCORES) < NormalDist().inv_cdf(0.9))
    return np.array([quantiles @ weights / weights.sum(), quantiles[:, LOW], quantiles[:, HIGH]])


def pooled(
    tests: Sequence[dict[str, Any]], window: Window | None, spend: float, centre: float
) -> tuple[float, float]:
    """One channel's tests as one effect on the window's spend, and its standard error.

    The return drifts as a random walk away from the window, so two old tests share the drift since the later
    one. They are combined by generalised least squares.
    """
    effects, errors = (
        np.array([test[name] * spend / test["spend"] for test in tests])
        for name in ("incremental_conversions", "standard_error")
    )
    years = np.array([_days_apart(test, window) for test in tests]) / 365
    size = max(centre, np.average(effects, weights=errors**-2))
    drift = (_DRIFT_IN_A_YEAR * size) ** 2 * np.minimum.outer(years, years)
    # A tiny added variance keeps the matrix regular if two nearly exact tests have the same days.
    weights = np.linalg.solve(np.diag(errors**2 + 1e-12 * size**2) + drift, np.ones(len(tests)))
    return float(weights @ effects / weights.sum()), float(weights.sum() ** -0.5)


def draws(quantiles: Floats, is_tested: Bools) -> Floats:
    """Random draws of all channels' effects together, as [channel, draw]. The seed is fixed."""
    channels, rng = len(quantiles), np.random.default_rng(0)
    count = int(np.clip(_CELLS // max(channels, 1), _FEWEST_DRAWS, _MOST_DRAWS))
    shared = np.where(is_tested, 0, _SHARED_ERROR)[:, None]
    scores = np.sqrt(shared) * rng.standard_normal(count)
    scores += np.sqrt(1 - shared) * rng.standard_normal((channels, count))
    place = ((scores - SCORES[0]) / (SCORES[1] - SCORES[0])).clip(0, len(SCORES) - 1)
    step = np.minimum(place.astype(np.int64), len(SCORES) - 2)
    below, above = (np.take_along_axis(quantiles, step + side, 1) for side in (0, 1))
    return np.asarray(below + (place - step) * (above - below))


def around(value: float, possible: Floats) -> list[float]:
    """The value, and a 95% interval from the draws that is stretched to hold the value if need be."""
    ordered, tail = np.sort(possible), round(0.025 * len(possible))
    return [value, min(value, ordered[tail]), max(value, ordered[-1 - tail])]


@cache
def _prior_below() -> Floats:
    """The prior chance of an effect below each point of `_U`."""
    usual, wide = (np.exp(-((_U / sd) ** 2) / 2) / sd for sd in (1, _FAR_OFF_SD))
    density = (1 - _FAR_OFF) * usual + _FAR_OFF * wide
    return np.asarray(_NO_EFFECT + (1 - _NO_EFFECT) * (density.cumsum() - density / 2) / density.sum())


def _days_apart(test: dict[str, Any], window: Window | None) -> float:
    """The mean of the gaps between the two starts and between the two ends."""
    if window is None:
        return _DAYS_FROM_NO_WINDOW
    return float(abs((test["start"] - window.first).days) + abs((test["end"] - window.last).days)) / 2
