from collections.abc import Iterator
from dataclasses import astuple
from datetime import date

import pyarrow as pa

from attribution_pipeline.defs.assets.raw_events import raw_events
from attribution_pipeline.models.time_to_event import TIMING_SCHEMA
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import WINDOW_AND_LOOKBACK, WINDOWS
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.timings import SharedSample, shared_samples, timings


def sample_users(stored: Stored, ends: list[date]) -> list[SharedSample]:
    return shared_samples(stored, [*map(stored.recipes.window, ends)] * stored.settings.model.wants_timing)


@asset(
    TIMING_SCHEMA,
    partitions=WINDOWS,
    code_version=6,
    deps=[Dep(raw_events, WINDOW_AND_LOOKBACK, when=lambda settings: settings.model.wants_timing)],
    settings=["channels", "goals", "journeys", "schedule.window_days", "model.intervals"],
    also_depends_on=lambda recipes, day: astuple(recipes.traits),
    preview=Preview(["channel_key", "delay_days", "declined"], ["conversions", "revenue"]),
    prepare=sample_users,
    is_heavy=True,
    is_per_goal=True,
)
def time_to_event(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per window and channel: the conversions that timing suggests would be lost without it."""
    if not stored.settings.model.wants_timing:
        return ((TIMING_SCHEMA.empty_table(),) for _ in ends)
    return zip(timings(stored, stored.prepared, [*map(stored.recipes.window, ends)]), strict=True)
