from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.journeys.paths import MEASURES
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import WINDOW, WINDOWS
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.windows import path_rows
from attribution_pipeline.warehouse.store import Table

CHANNELS = Table(
    "channels",
    "One row per window and channel, with its most frequent spelling.",
    WINDOWS.columns(pa.schema({"channel_key": pa.string(), "channel": pa.string()})),
)


def describe_paths(recipes: Recipes, last: date) -> dict[str, str]:
    return {"stored": "Only the newest window's rows are stored. The view sums the others from journeys."}


@asset(
    {"path": pa.large_string(), "user_group": pa.int8()}
    | dict.fromkeys(MEASURES, pa.float64())
    | {"segments": pa.string()},
    partitions=WINDOWS,
    code_version=2,
    deps=[Dep(journeys, WINDOW)],
    settings=["schedule.window_days"],
    companions=[CHANNELS],
    describe=describe_paths,
    preview=Preview(["path"], ["conversions", "revenue"], where="conversions > 0"),
    stores_newest_only=True,
    is_heavy=True,
    is_per_goal=True,
)
def paths(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """One row per window, path, group of users and segment, with its outcomes and revenue."""
    # The touches of earlier days are on these paths too, and so have a say in how a channel is spelled.
    stored.refuse(
        {journeys: stored.recipes.stale(journeys, journeys.partitions.wanted(stored.recipes, ends))}
    )
    for last in ends:
        window, rows = stored.recipes.window(last), paths.table.schema.empty_table()
        if last == stored.recipes.newest:
            rows = path_rows(stored.engine.db, stored.store, window)
        spellings = stored.spellings(window)
        yield rows, pa.table({"channel_key": list(spellings), "channel": list(spellings.values())})
