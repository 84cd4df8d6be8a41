from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from itertools import groupby
from operator import call

import pyarrow as pa

from attribution_pipeline.analysis.evidence import with_names
from attribution_pipeline.core.window import Window
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.defs.assets.removal_effects import removal_effects
from attribution_pipeline.models.rules import RULES
from attribution_pipeline.models.splitting import ledger
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import DAYS_OF_WINDOWS, NEWEST_WINDOW, SAME_DAY, with_window
from attribution_pipeline.pipeline.splitting import Basis, splitting_bases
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

    def split(window: Window, basis: Basis, day: date) -> tuple[pa.Table]:
        rows = ledger(stored.conversions([day]), basis.channels, rules, basis.effects, settings)
        return (with_window(with_names(rows, basis.spellings), window),)

    def tasks() -> Iterator[Callable[[], tuple[pa.Table]]]:
        for ends, same_window in groupby(days, partial(NEWEST_WINDOW.of, recipes, removal_effects)):
            if rules and ends:
                (basis,) = splitting_bases(stored, [window := recipes.window(ends[0])])
                yield from (partial(split, window, basis, day) for day in same_window)
            else:
                yield from (lambda: (SCHEMA.empty_table(),) for _ in same_window)

    return stored.each(call, tasks(), days=1)
