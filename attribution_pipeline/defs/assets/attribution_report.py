from collections.abc import Iterator
from dataclasses import astuple
from datetime import date
from typing import Any

import pyarrow as pa

from attribution_pipeline.analysis.credit import CREDIT_SCHEMA
from attribution_pipeline.analysis.notes import coverage_notes
from attribution_pipeline.analysis.segments import SEGMENT_CREDIT_SCHEMA
from attribution_pipeline.defs.assets.channel_spend import channel_spend
from attribution_pipeline.defs.assets.incremental_effects import incremental_effects
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.defs.assets.paths import paths
from attribution_pipeline.defs.assets.removal_effects import removal_effects
from attribution_pipeline.defs.assets.time_to_event import time_to_event
from attribution_pipeline.defs.assets.transition_counts import transition_counts
from attribution_pipeline.pipeline.asset import Caution, Dep, RowCheck, asset
from attribution_pipeline.pipeline.movements import credit_movement
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOW, WINDOWS
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored, has_undated_spend
from attribution_pipeline.pipeline.stored_analysis import StoredAnalysis, each_window
from attribution_pipeline.report.inline import Link, credit_summary
from attribution_pipeline.warehouse.store import Table

SEGMENT_CREDIT = Table(
    "segment_credit",
    "One row per window, segment, model and channel. Each segment column's rows add up to the "
    "window's totals.",
    SEGMENT_CREDIT_SCHEMA,
)


def credit_adds_up(stored: Stored, last: date, rows: pa.Table) -> str | None:
    """All that was read is used or left out, and every model credits just what was used."""
    return stored.imbalance(stored.recipes.window(last), rows)


def window_is_covered(recipes: Recipes) -> Iterator[str]:
    """No stored window starts before the data, or has days without events or without orders."""
    for last in sorted(recipes.store.partitions("attribution_report")):
        coverage = recipes.coverage(recipes.window(last))
        if coverage.days_before_data or coverage.days_without_events or coverage.days_without_orders:
            yield f"{coverage.window}: {' '.join(coverage_notes(coverage))}"


def describe_window(recipes: Recipes, last: date) -> dict[str, Any]:
    page = Link(f"{recipes.project.pages_url}/{last}")
    return {"page": page} | credit_summary(recipes.store.read("attribution_report", [last]))


@asset(
    CREDIT_SCHEMA.append(pa.field("last_day_has_events", pa.bool_())),
    partitions=WINDOWS,
    code_version=6,
    deps=[
        Dep(removal_effects, SAME_DAY),
        Dep(transition_counts, SAME_DAY),
        Dep(paths, SAME_DAY),
        Dep(time_to_event, SAME_DAY),
        Dep(incremental_effects, SAME_DAY),
        Dep(journeys, WINDOW),
        Dep(channel_spend, WINDOW),
    ],
    settings=["model"],
    also_depends_on=lambda recipes, last: (
        [astuple(recipes.coverage(recipes.window(last), goal)) for goal in recipes.settings.goal_names],
        has_undated_spend(recipes),
    ),
    companions=[SEGMENT_CREDIT],
    checks=[RowCheck(credit_adds_up)],
    cautions=[Caution(window_is_covered)],
    describe=describe_window,
    movement=credit_movement,
    is_heavy=True,
    is_per_goal=True,
)
def attribution_report(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """One row per window, model and channel: its credit. Windows overlap, so do not sum across them."""

    def credit(analysis: StoredAnalysis) -> tuple[pa.Table, pa.Table]:
        has_events = pa.repeat(stored.recipes.has_events_on(analysis.last), len(analysis.credit))
        return analysis.credit.append_column("last_day_has_events", has_events), analysis.segment_credit

    # Each segment has a chain of its own, which is not stored.
    return each_window(stored, ends, credit, with_paths=bool(stored.settings.report.segments))
