from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import groupby

import pyarrow as pa

from attribution_pipeline.analysis.evidence import with_names
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.defs.assets.removal_effects import removal_effects
from attribution_pipeline.models.rules import RULES
from attribution_pipeline.models.splitting import ledger
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import DAYS_OF_WINDOWS, NEWEST_WINDOW, SAME_DAY, with_window
from attribution_pipeline.pipeline.splitting import splitting_bases
from attribution_pipeline.pipeline.stored import Stored

SCHEMA = pa.schema(
    {"conversion_key": pa.string(), "day": pa.date32(), "converted_at": pa.timestamp("us", "UTC")}
    | dict.fromkeys(("user_id", "conversion_id", "model", "channel", "channel_key"), pa.string())
    | {
        "conversions": pa.float64(),
        "revenue": pa.float64(),
        "window_start": pa.date32(),
        "window_end": pa.date32(),
    }
)


@asset(
    SCHEMA,
    partitions=DAYS_OF_WINDOWS,
    code_version=1,
    deps=[Dep(journeys, SAME_DAY), Dep(removal_effects, NEWEST_WINDOW)],
    settings=["model"],
    preview=Preview(["model"], ["conversions", "revenue"]),
    is_heavy=True,
    is_per_goal=True,
)
def conversion_credit(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per conversion, model and channel, split by the newest window that contains it."""
    recipes, settings = stored.recipes, stored.settings.model
    rules = [rule for rule in RULES if settings.wants(rule)]
    for ends, same_window in groupby(days, partial(NEWEST_WINDOW.of, recipes, removal_effects)):
        if not (rules and ends):
            yield from ((SCHEMA.empty_table(),) for _ in same_window)
            continue
        ((channels, effects, spellings),) = splitting_bases(stored, [window := recipes.window(ends[0])])
        for day in same_window:
            rows = ledger(stored.conversions([day]), channels, rules, effects, settings)
            yield (with_window(with_names(rows, spellings), window),)
