"""The settings that shorten a path: dropped channels, then repeats, then the most touches."""

import numpy as np

from attribution_pipeline.core.arrays import Bools, Ints
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.settings.sections import JourneyRules


def trim(steps: Sequences, rules: JourneyRules) -> tuple[Sequences, Ints | slice]:
    """The shortened paths, and which of the original touches they keep."""
    kept: Ints | None = None
    for applies, touches_to_keep in (
        (rules.drop_channels, _not_dropped),
        (rules.repeats != "keep", _not_repeated),
        (rules.max_touches, _latest),
    ):
        if applies:
            keep = touches_to_keep(steps, rules)
            steps, kept = steps.keep(keep), np.flatnonzero(keep) if kept is None else kept[keep]
    return steps, slice(None) if kept is None else kept


def _not_dropped(steps: Sequences, rules: JourneyRules) -> Bools:
    wanted: Bools = ~steps.is_one_of(map(channel_key, rules.drop_channels))
    would_be_empty: Bools = np.bincount(steps.rows[wanted], minlength=len(steps)) == 0
    return wanted | would_be_empty[steps.rows]


def _not_repeated(steps: Sequences, rules: JourneyRules) -> Bools:
    if rules.repeats == "first":
        return steps.is_first_use
    ends_a_run = np.ones(len(steps.codes), bool)
    ends_a_run[:-1] = (np.diff(steps.codes) != 0) | (np.diff(steps.rows) != 0)
    return ends_a_run


def _latest(steps: Sequences, rules: JourneyRules) -> Bools:
    from_the_end = steps.lengths[steps.rows] - steps.positions
    return from_the_end <= (rules.max_touches or 0)
