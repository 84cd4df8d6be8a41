from collections.abc import Iterator
from datetime import date
from typing import Any

import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.defs.assets.incremental_effects import incremental_effects
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import (
    SAME_DAY,
    WINDOWS,
)
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import each_window
from attribution_pipeline.report.inline import plan_summary


def describe_plan(recipes: Recipes, last: date) -> dict[str, Any]:
    if not recipes.settings.model.wants_timing:
        return {"what to do": "There is no plan, since model.models leaves out incremental."}
    return plan_summary(recipes.store.of_goal(recipes.settings.main_goal).read("budget_plan", [last]))


@asset(
    decisions.PLAN_SCHEMA,
    partitions=WINDOWS,
    code_version=1,
    deps=[Dep(incremental_effects, SAME_DAY)],
    settings=["plan"],
    describe=describe_plan,
    preview=Preview(["channel", "spend", "proposed_spend", "evidence", "test_rank"]),
    is_per_goal=True,
)
def budget_plan(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per window and channel with spend: the spend that the evidence supports, and how to test it."""
    stored.check_plan_channels()
    return each_window(stored, ends, lambda analysis: (analysis.budget_plan,))
