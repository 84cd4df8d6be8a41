from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.analysis.lift_tests import telling_days, with_their_spend
from attribution_pipeline.defs.assets.channel_spend import channel_spend
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import (
    DAYS_OF_TESTS,
    TEST_ENDS,
)
from attribution_pipeline.pipeline.stored import Stored


@asset(
    decisions.EXPERIMENTS_SCHEMA,
    partitions=TEST_ENDS,
    meanings={"spend": "What the tested group was served."},
    code_version=1,
    deps=[Dep(channel_spend, DAYS_OF_TESTS), Dep(journeys, DAYS_OF_TESTS)],
    reads_files=True,
    also_depends_on=lambda recipes, last: recipes.tests.get(last),
    preview=Preview(["channel", "start", "end", "incremental_conversions", "standard_error", "spend"]),
)
def experiments(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per lift test: its effect, its standard error and its spend."""
    recipes, store = stored.recipes, stored.of_goal(stored.settings.goal_names[0]).store
    for last in ends:
        if tests := recipes.tests.get(last):
            counts = store.read("event_counts", telling_days(tests, recipes.event_days))
            yield (with_their_spend(tests, store.read("channel_spend", recipes.spend_days), counts),)
        else:
            yield (decisions.EXPERIMENTS_SCHEMA.empty_table(),)
