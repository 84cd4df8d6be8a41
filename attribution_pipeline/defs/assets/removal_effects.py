from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.analysis.evidence import with_names
from attribution_pipeline.defs.assets.markov_model import markov_model
from attribution_pipeline.models.removal_shares import EFFECTS_SCHEMA, effects_table
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOWS
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import StoredAnalysis, each_window


def named_effects(analysis: StoredAnalysis) -> pa.Table:
    chain = analysis.chain
    return with_names(effects_table(analysis.effects, chain.states.names, chain.order), analysis.spellings)


@asset(
    EFFECTS_SCHEMA.insert(2, pa.field("channel", pa.string())),
    partitions=WINDOWS,
    code_version=1,
    deps=[Dep(markov_model, SAME_DAY)],
    settings=["model.models"],
    preview=Preview(["model", "channel"], ["removal_effect", "revenue_removal_effect"]),
    is_per_goal=True,
)
def removal_effects(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per window, removal model and channel: the part of conversions and revenue lost without it."""
    return each_window(stored, ends, lambda analysis: (named_effects(analysis),))
