from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import groupby

import pyarrow as pa

from attribution_pipeline.analysis import daily
from attribution_pipeline.analysis.evidence import within
from attribution_pipeline.analysis.spend_matching import Spend
from attribution_pipeline.core.window import Window
from attribution_pipeline.defs.assets.channel_spend import channel_spend
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.defs.assets.removal_effects import removal_effects
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import (
    EVERY_DAY_WITH_ROWS,
    NEWEST_WINDOW,
    SAME_DAY,
    days_of_splitting_window,
    splitting_window,
)
from attribution_pipeline.pipeline.splitting import splitting_bases
from attribution_pipeline.pipeline.stored import Stored


@asset(
    daily.DAILY_SCHEMA,
    partitions=EVERY_DAY_WITH_ROWS,
    code_version=1,
    deps=[
        Dep(journeys, days_of_splitting_window(removal_effects)),
        Dep(channel_spend, SAME_DAY),
        Dep(removal_effects, NEWEST_WINDOW),
    ],
    settings=["model"],
    preview=Preview(["model"], ["conversions", "revenue", "spend"]),
    is_heavy=True,
    is_per_goal=True,
)
def daily_credit(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per day, model, channel and campaign, with spend. Filter on one goal and model to sum."""
    window_of = partial(splitting_window, stored.recipes, removal_effects)
    runs = [(window, [*own]) for window, own in groupby(days, window_of)]
    bases = splitting_bases(stored, [window for window, _ in runs])
    for (window, own), (channels, effects, spellings) in zip(runs, bases, strict=True):
        spent = stored.store.read("channel_spend", own)
        counts = stored.of_days("event_counts", window.days()) if len(spent) else None
        spend = Spend.of(spent, channels, counts, None, None)
        names = {**spend.spellings, **spellings}
        rows = daily.daily_credit(
            stored.goal,
            stored.conversions(own),
            channels,
            effects,
            spend.rows(),
            names,
            stored.settings.model,
        )
        yield from ((within(rows, Window(day, day)),) for day in own)
