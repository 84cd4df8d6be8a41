"""Paths that spell out their outcome, as in `start > Email > conversion` and `start > Email > null`."""

import re

import numpy as np

from attribution_pipeline.core.arrays import Bools
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.sources.column_names import plain

_START = re.compile("start")
_CONVERSION = re.compile("conv|conversion|converted|purchase")
_NULL = re.compile("null|(no|non|not)(conv|conversion|converted|purchase)|dropoff")


def split_outcomes(steps: Sequences) -> tuple[Sequences, Bools] | None:
    """The paths without such steps, and which of them convert. None unless every path ends in one."""
    words = [plain(name) for name in steps.names]
    starts, converts, fails = (
        np.array([bool(pattern.fullmatch(word)) for word in words], bool)
        for pattern in (_START, _CONVERSION, _NULL)
    )
    if not converts.any() or steps.lengths.min() < 2:
        return None
    firsts, lasts = steps.offsets[:-1], steps.offsets[1:] - 1
    is_touch = np.ones(len(steps.codes), bool)
    is_touch[lasts] = False
    is_touch[firsts] = ~starts[steps.codes[firsts]].all()
    # A channel can have such a name too, and then it turns up elsewhere.
    if ((converts | fails)[steps.codes] & is_touch).any() or not (converts | fails)[steps.codes[lasts]].all():
        return None
    return steps.keep(is_touch), converts[steps.codes[lasts]]
