from collections.abc import Iterator
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from attribution_pipeline.analysis.evidence import within
from attribution_pipeline.core.window import Window
from attribution_pipeline.events import spend
from attribution_pipeline.pipeline.asset import Preview, asset
from attribution_pipeline.pipeline.partitions import SPEND_DAYS
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.warehouse.file_cache import FileCache


def touches_have_sources(recipes: Recipes) -> bool:
    return "is_visit" in recipes.traits.columns


@asset(
    spend.CHANNEL_SPEND_SCHEMA,
    partitions=SPEND_DAYS,
    code_version=3,
    reads_files=True,
    settings=["channels"],
    also_depends_on=lambda recipes, day: (
        recipes.inputs.spend.digests.get(day),
        touches_have_sources(recipes),
    ),
    preview=Preview(["channel"], ["spend"]),
)
def channel_spend(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per day, channel, platform and campaign: its spend, in the report's currency."""
    recipes, rows = stored.recipes, spend.CHANNEL_SPEND_SCHEMA.empty_table()
    if recipes.inputs.spend.files:
        combined = pq.ParquetFile(FileCache(recipes.project).rows_of(recipes.inputs.spend)).read()
        rows = spend.channel_spend(
            stored.engine.db, combined, stored.settings.channels, touches_have_sources(recipes)
        )
    return ((within(rows, Window(day, day)),) for day in days)
