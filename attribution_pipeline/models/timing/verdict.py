"""Whether timing bears out the Markov model's credit. No verdict is proof of cause.

Timing misses much of what an ad does, and overstates a channel that people use in order to buy. So a
direction is given only where it would survive those errors, as well as chance.
"""

import numpy as np

from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.models.estimate import standard_error

AGREES, LESS, MORE = "timing agrees", "timing suggests less", "timing suggests more"
NEEDS_TEST, TOO_LITTLE_DATA = "needs a test", "too little data"

_ERRORS = 2.0
_MATERIAL = 0.25
_LEAST_SEEN = 0.25
"""Beside the median channel, the least part of a channel's effect that timing is trusted to find."""
_PARTLY_SOUGHT_OUT = 0.2


def verdicts(
    timing: Floats,
    markov: Floats,
    in_visit_share: Floats,
    sought_out: Floats,
    timing_without_group: Floats | None = None,
) -> list[str]:
    """A verdict per channel, from each model's conversions."""
    error = np.sqrt(timing + 1)
    if timing_without_group is not None:
        error = np.maximum(error, standard_error(timing_without_group))
    margin = _ERRORS * error
    # Markov leaves nothing to a baseline, so its credit is scaled down to the same total.
    rescaled = markov * ratio(timing.sum(keepdims=True), markov.sum(keepdims=True))
    larger = np.maximum(timing, rescaled)
    usual = np.median(timing[markov > 0] / markov[markov > 0]) if markov.any() else 0
    cases = {
        NEEDS_TEST: sought_out >= _PARTLY_SOUGHT_OUT,
        LESS: (timing < _LEAST_SEEN * usual * markov) & (timing + margin < (1 - _MATERIAL) * rescaled),
        MORE: (1 - _MATERIAL) * (timing * (1 - in_visit_share) - margin) > markov,
        TOO_LITTLE_DATA: margin >= 2 * _MATERIAL * larger,
        AGREES: np.abs(timing - rescaled) <= _MATERIAL * larger,
    }
    return [str(verdict) for verdict in np.select([*cases.values()], [*cases], NEEDS_TEST)]
