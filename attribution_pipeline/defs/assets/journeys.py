from collections.abc import Iterator
from dataclasses import astuple
from datetime import date

import pyarrow as pa

from attribution_pipeline.core.goal_column import GOAL
from attribution_pipeline.defs.assets.raw_events import raw_events
from attribution_pipeline.events.screening import COUNTS_SCHEMA
from attribution_pipeline.journeys.cutting import JOURNEYS_SCHEMA
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.daily_journeys import cut_by_user, gather_by_day
from attribution_pipeline.pipeline.partitions import JOURNEY_DAYS, LOOKBACK
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.warehouse.store import Table

EVENT_COUNTS = Table(
    "event_counts",
    "One row per day, outcome, channel spelling, platform and campaign, with its number of events.",
    COUNTS_SCHEMA.append(GOAL),
)


@asset(
    JOURNEYS_SCHEMA,
    partitions=JOURNEY_DAYS,
    code_version=5,
    deps=[Dep(raw_events, LOOKBACK)],
    settings=["channels", "goals", "journeys"],
    also_depends_on=lambda recipes, day: astuple(recipes.traits),
    companions=[EVENT_COUNTS],
    preview=Preview(["outcome"], ["rows", "revenue"], EVENT_COUNTS.name),
    prepare=cut_by_user,
    is_heavy=True,
)
def journeys(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """One row per journey: a user's path of touches, and whether it ended in a conversion."""
    return gather_by_day(stored, stored.prepared, days)
