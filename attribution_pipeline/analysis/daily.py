"""Credit and spend by day, channel and campaign, which can be summed any way within one goal and model."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Floats, Ints, renumber, sum_by
from attribution_pipeline.core.names import NO_CAMPAIGN, UNATTRIBUTED, channel_key, usual_spellings
from attribution_pipeline.core.window import Window
from attribution_pipeline.models.rules import CHAIN_RULES, RULES
from attribution_pipeline.models.splitting import Splitter
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.settings.sections import MODELS, Model

DAILY_SCHEMA = pa.schema(
    {"day": pa.date32()}
    | dict.fromkeys(("goal", "model", "channel", "campaign"), pa.string())
    | dict.fromkeys(("conversions", "revenue", "spend"), pa.float64())
)
_KEYS = ["day", "channel_key", "campaign"]


def daily_credit(
    goal: GoalName,
    conversions: pa.Table,
    channels: Sequence[str],
    effects: Floats,
    spend: pa.Table,
    names: Mapping[str, str],
    settings: Model,
) -> pa.Table:
    """`effects` are the chain's, and `names` spell the channels. Each model gets all of the `spend`.

    If none of the models splits single conversions, markov_per_journey stands in.
    """
    rules = [model for model in settings.models or MODELS if model in RULES] or [*CHAIN_RULES]
    splitter = Splitter.of_conversions(conversions, channels, settings)
    steps, revenue = splitter.steps, splitter.outcomes[1]
    pathless, spend = np.flatnonzero(steps.lengths == 0), spend.filter(pc.field("spend") != 0)
    conversion = np.concatenate([steps.rows, pathless])
    # What an earlier release stored has no campaigns.
    campaigns = pc.list_flatten(conversions["campaigns"]).chunks if len(steps.codes) else []
    lacking = len(conversion) - sum(map(len, campaigns))
    keys = pa.array([*steps.names, UNATTRIBUTED]).take(
        np.append(steps.codes, np.full(len(pathless), len(steps.names)))
    )
    cells, cell = _cells(
        np.concatenate([conversions["day"].to_numpy()[conversion], spend["day"].to_numpy()]),
        pa.chunked_array([keys, *spend["channel_key"].chunks]),
        pa.chunked_array([*campaigns, pa.nulls(lacking, pa.string()), *spend["campaign"].chunks]),
        names,
    )
    credited, spent = (
        cell[: len(conversion)],
        sum_by(cell[len(conversion) :], spend["spend"].to_numpy(), len(cells)),
    )
    parts = [DAILY_SCHEMA.empty_table()]
    for rule in rules:
        shares = np.append(splitter.parts_by_touch(rule, effects), np.ones(len(pathless)))
        amounts = [sum_by(credited, it, len(cells)) for it in (shares, shares * revenue[conversion])]
        constants = [pa.repeat(pa.scalar(it, pa.string()), len(cells)) for it in (goal, rule)]
        day, *labels = cells.columns
        rows = pa.table([day, *constants, *labels, *amounts, spent], schema=DAILY_SCHEMA)
        parts.append(rows.filter((amounts[0] != 0) | (spent != 0)))
    return pa.concat_tables(parts)


def _cells(
    days: Ints, channels: pa.ChunkedArray, campaigns: pa.ChunkedArray, names: Mapping[str, str]
) -> tuple[pa.Table, Ints]:
    """The different days, channels and campaigns in order, and which of them each row is."""
    dates, day = np.unique(days, return_inverse=True)
    keys, written = (
        it.fill_null(NO_CAMPAIGN).dictionary_encode().combine_chunks() for it in (channels, campaigns)
    )
    spellings = written.dictionary.to_pylist()
    usual = usual_spellings(zip(spellings, np.bincount(written.indices.to_numpy()), strict=True))
    channel_names, channel = _in_order((names.get(it, it) for it in keys.dictionary.to_pylist()), keys)
    campaign_names, campaign = _in_order((usual[channel_key(it)] for it in spellings), written)
    shape = (len(dates), len(channel_names), len(campaign_names))
    cells, cell = renumber((day * shape[1] + channel) * shape[2] + campaign, int(np.prod(shape)))
    places = np.unravel_index(cells, shape) if len(cells) else (cells,) * 3
    columns = (pa.array(dates, pa.date32()), channel_names, campaign_names)
    return pa.table([it.take(place) for it, place in zip(columns, places, strict=True)], _KEYS), cell


def _in_order(names: Iterable[str], cells: pa.DictionaryArray) -> tuple[pa.Array, Ints]:
    """The different `names` of the dictionary's entries, and each cell's place among them."""
    distinct, place = np.unique(np.array([*names], object), return_inverse=True)
    return pa.array(distinct, pa.string()), place[cells.indices.to_numpy()]


def with_days(spend: pa.Table, window: Window) -> pa.Table:
    """Spend that has no day is spread evenly over the window."""
    dated, totals = spend.filter(pc.field("day").is_valid()), spend.filter(pc.field("day").is_null())
    daily = totals.set_column(
        totals.column_names.index("spend"), "spend", pc.divide(totals["spend"], len(window))
    )
    days = window.days() if len(totals) else []
    return pa.concat_tables(
        [dated, *(daily.set_column(0, "day", pa.repeat(day, len(daily))) for day in days)]
    )
