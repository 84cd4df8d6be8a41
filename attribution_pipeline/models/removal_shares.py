"""The models that share out a window's totals by removal effect."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.core.limits import MAX_STATES_ONE_BY_ONE
from attribution_pipeline.journeys.paths import KEPT_GROUPS
from attribution_pipeline.markov.chain import Chain
from attribution_pipeline.markov.group_counts import GroupCounts
from attribution_pipeline.markov.removal import by_channel, by_state
from attribution_pipeline.models.estimate import Estimate
from attribution_pipeline.settings.sections import Model

REMOVALS = {"markov": by_channel, "markov_state_mean": by_state}
_MOST_STATES_TO_SOLVE_AGAIN = 200
EFFECTS_SCHEMA = pa.schema(
    {
        "model": pa.string(),
        "order": pa.int32(),
        "channel_key": pa.string(),
        "removal_effect": pa.float64(),
        "revenue_removal_effect": pa.float64(),
    }
)


def removal_effects(chain: Chain, settings: Model) -> dict[str, Floats]:
    """Each removal model's effects. `markov` is always there, as other figures build on it."""
    by_default = chain.order > 1 and len(chain.states) - 1 <= MAX_STATES_ONE_BY_ONE
    state_mean = by_default if settings.models is None else "markov_state_mean" in settings.models
    models = [name for name in REMOVALS if name == "markov" or state_mean]
    return {name: REMOVALS[name](chain).effects(chain) for name in models}


def effects_table(effects: Mapping[str, Floats], channels: Sequence[str], order: int) -> pa.Table:
    columns = [
        [model for model in effects for _ in channels],
        [order] * (len(effects) * len(channels)),
        list(channels) * len(effects),
        *np.hstack(list(effects.values())),
    ]
    return pa.table(columns, schema=EFFECTS_SCHEMA)


def effects_of_table(table: pa.Table, channels: Sequence[str]) -> dict[str, Floats]:
    effects = {"markov": np.zeros((2, len(channels)))}
    for model in pc.unique(table["model"]).to_pylist():
        rows = table.filter(pc.equal(table["model"], model))
        rows = rows.take(pc.index_in(pa.array(channels, pa.string()), rows["channel_key"].combine_chunks()))
        effects[model] = np.array([rows[name].to_numpy() for name in EFFECTS_SCHEMA.names[3:]])
    return effects


def removal_estimates(
    effects: Mapping[str, Floats], totals: Floats, counts: GroupCounts | None
) -> dict[str, Estimate]:
    """Credit for the attributed `totals`; with `counts`, also without each group of users."""
    if counts is None:
        return {model: Estimate(_share_out(found, totals), None, found) for model, found in effects.items()}
    replicate_totals = KEPT_GROUPS @ np.transpose(
        [counts.conversions.sum(axis=1), counts.revenue.sum(axis=1)]
    )
    return {
        model: Estimate(
            _share_out(effects[model], totals), _share_out(it, replicate_totals), effects[model], it
        )
        for model, it in _replicates(effects, counts).items()
    }


def _replicates(effects: Mapping[str, Floats], counts: GroupCounts) -> dict[str, Floats]:
    """A small chain is solved again without each group. For a large one, one linear step stands in."""
    if len(counts.chain.states) <= _MOST_STATES_TO_SOLVE_AGAIN:
        chains = list(counts.chains_without_each_group())
        return {model: np.array([REMOVALS[model](it).effects(it) for it in chains]) for model in effects}
    return {
        model: REMOVALS[model](counts.chain).effects_without_groups(counts, it)
        for model, it in effects.items()
    }


def _share_out(effects: Floats, totals: Floats) -> Floats:
    return ratio(effects, effects.sum(axis=-1, keepdims=True)) * totals[..., None]
