from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.journeys.paths import MEASURES
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import WINDOW, WINDOWS
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.warehouse.store import Table

CHANNELS = Table(
    "channels",
    "One row per window and channel, with its most frequent spelling.",
    WINDOWS.columns(pa.schema({"channel_key": pa.string(), "channel": pa.string()})),
)


@asset(
    {"path": pa.large_string(), "user_group": pa.int8()}
    | dict.fromkeys(MEASURES, pa.float64())
    | {"segments": pa.string()},
    partitions=WINDOWS,
    code_version=1,
    deps=[Dep(journeys, WINDOW)],
    settings=["schedule.window_days"],
    companions=[CHANNELS],
    preview=Preview(["path"], MEASURES),
    is_per_goal=True,
)
def paths(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """One row per window, path, group of users and segment, with its outcomes and revenue."""
    # The touches of earlier days are on these paths too, and so have a say in how a channel is spelled.
    stored.refuse(
        {journeys: stored.recipes.stale(journeys, journeys.partitions.wanted(stored.recipes, ends))}
    )
    windows = [*map(stored.recipes.window, ends)]
    for window, rows in zip(windows, stored.paths(windows), strict=True):
        spellings = stored.spellings(window)
        yield rows, pa.table({"channel_key": list(spellings), "channel": list(spellings.values())})
