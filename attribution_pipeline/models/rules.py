"""The models that split each conversion over its own path.

A rule gives every touch a weight; a path's weights are then scaled to add up to 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from attribution_pipeline.core.arrays import Bools, Floats, ratio, sum_by
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.settings.sections import Model


@dataclass(frozen=True)
class Context:
    """What a rule may use besides the paths."""

    settings: Model
    effects: Floats
    """Each channel's `markov` conversion effect."""
    ages: Floats
    """Each touch's days before its conversion. Empty unless the rule is one of `TIMED_RULES`."""


def first_touch(steps: Sequences, context: Context) -> Bools:
    return np.equal(steps.positions, 0)


def last_touch(steps: Sequences, context: Context) -> Bools:
    return np.equal(steps.positions, steps.lengths[steps.rows] - 1)


def last_non_direct(steps: Sequences, context: Context) -> Bools:
    earned = np.flatnonzero(~steps.is_one_of(map(channel_key, context.settings.direct_channels)))
    chosen = steps.offsets[1:] - 1
    latest = earned[np.diff(steps.rows[earned], append=-1) != 0]
    chosen[steps.rows[latest]] = latest
    return np.equal(np.arange(len(steps.codes)), chosen[steps.rows])


def linear(steps: Sequences, context: Context) -> Floats:
    return np.ones(len(steps.codes))


def position_based(steps: Sequences, context: Context) -> Floats:
    first, middle, last = context.settings.position_weights
    between = middle / np.maximum(steps.lengths - 2, 1)[steps.rows]
    return np.select([first_touch(steps, context), last_touch(steps, context)], [first, last], between)


def time_decay(steps: Sequences, context: Context) -> Floats:
    # Counted from the last touch, so that a short half-life cannot round every weight to zero.
    youngest = context.ages[steps.offsets[1:][steps.rows] - 1]
    return np.exp2((youngest - context.ages) / context.settings.half_life_days)


def shapley(steps: Sequences, context: Context) -> Bools:
    return steps.is_first_use


def markov_per_journey(steps: Sequences, context: Context) -> Floats:
    return steps.is_first_use * context.effects[steps.codes]


Rule = Callable[[Sequences, Context], Floats | Bools]
RULES: dict[str, Rule] = {
    rule.__name__: rule
    for rule in (
        markov_per_journey,
        first_touch,
        last_touch,
        last_non_direct,
        linear,
        position_based,
        time_decay,
        shapley,
    )
}
TIMED_RULES = {"time_decay"}
CHAIN_RULES = {"markov_per_journey"}
CHANNEL_RULES = {"markov_per_journey", "shapley"}
"""These weigh a path's channels, and put each one's weight on its first touch."""


def split(rule: str, steps: Sequences, context: Context) -> sparse.csr_array:
    """Paths x channels: each channel's part of one conversion. All-zero weights split it equally."""
    weights = RULES[rule](steps, context).astype(float)
    totals = sum_by(steps.rows, weights, len(steps))
    if (weightless := (totals == 0) & (steps.lengths > 0)).any():
        weights[weightless[steps.rows]] = 1
        totals[weightless] = steps.lengths[weightless]
    weights *= ratio(np.ones(len(steps)), totals)[steps.rows]
    return sparse.csr_array((weights, steps.codes, steps.offsets), shape=(len(steps), len(steps.names)))
