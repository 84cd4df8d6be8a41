from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.defs.assets.channel_spend import channel_spend
from attribution_pipeline.defs.assets.experiments import experiments
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.defs.assets.time_to_event import time_to_event
from attribution_pipeline.defs.assets.transition_counts import transition_counts
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import (
    EVERY_DAY,
    SAME_DAY,
    WINDOW,
    WINDOWS,
)
from attribution_pipeline.pipeline.stored import Stored, has_undated_spend
from attribution_pipeline.pipeline.stored_analysis import each_window


@asset(
    decisions.EFFECTS_SCHEMA,
    partitions=WINDOWS,
    code_version=1,
    deps=[
        Dep(experiments, EVERY_DAY),
        Dep(time_to_event, SAME_DAY),
        Dep(transition_counts, SAME_DAY),
        Dep(journeys, WINDOW),
        Dep(channel_spend, WINDOW),
    ],
    also_depends_on=lambda recipes, last: (has_undated_spend(recipes), recipes.settings.model.wants_timing),
    preview=Preview(["channel", "conversions", "conversions_low", "conversions_high", "evidence"]),
    is_heavy=True,
    is_per_goal=True,
)
def incremental_effects(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per window and channel with spend: what would be lost without it, by the logs and the tests."""
    if not (stored.recipes.spend_days and stored.settings.model.wants_timing):
        return ((decisions.EFFECTS_SCHEMA.empty_table(),) for _ in ends)
    return each_window(stored, ends, lambda analysis: (analysis.incremental_effects,))
