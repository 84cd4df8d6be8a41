"""The timing model for one window, as a table that a project can store."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.core.timelines import DAY, GROUPS
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.sampling import Sample
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.models.estimate import Estimate, at_most
from attribution_pipeline.settings import Settings

TIMING_SCHEMA = pa.schema(
    {
        "channel_key": pa.string(),
        "conversions": pa.float64(),
        "revenue": pa.float64(),
        "delay_days": pa.float64(),
        "declined": pa.string(),
        "conversions_without_group": pa.list_(pa.float64()),
        "revenue_without_group": pa.list_(pa.float64()),
        "in_visit_share": pa.float64(),
        "trailing": pa.float64(),
    }
)


def first_instant(window: Window, settings: Settings) -> int:
    """The earliest event that the fit uses."""
    return window.instants(settings.input.timezone)[0] - round(settings.journeys.lookback_days * DAY)


def fit(sample: Sample, window: Window, settings: Settings) -> pa.Table:
    """A row per channel, or one row that says why there is none."""
    from attribution_pipeline.models import timing

    share, (start, end) = sample.share, window.instants(settings.input.timezone)
    since = first_instant(window, settings)
    found = timing.estimate(
        [part for part, _ in sample.parts], start, end, start - since, settings.model.intervals
    )
    if found.declined:
        return pa.Table.from_pylist([{"declined": found.declined}], TIMING_SCHEMA)
    count = len(found.channels)
    replicates = [
        pa.nulls(count) if without is None else list(without.T / share)
        for without in (found.conversions_without_group, found.revenue_without_group)
    ]
    delays = pa.array(found.delay_days, from_pandas=True)
    cells = [found.channels, found.conversions / share, found.revenue / share, delays, pa.nulls(count)]
    cells += [*replicates, found.in_visit_share, found.trailing]
    # Other windows' events must not change the rows, so a channel that the fit did not meet has none.
    return pa.table(cells, TIMING_SCHEMA.names).cast(TIMING_SCHEMA).filter(found.is_met)


def declined(table: pa.Table) -> str | None:
    return str(table["declined"][0]) if table["declined"][0].is_valid else None


def columns(table: pa.Table, keys: Sequence[str], *names: str) -> Floats:
    """[name, key]: these columns' figures, which are 0 for a channel that the fit did not meet."""
    place = {key: row for row, key in enumerate(table["channel_key"].to_pylist())}
    figures = np.array([[*table[name].to_pylist(), 0] for name in names], float)
    return figures[:, [place.get(key, -1) for key in keys]]


def timing_estimate(
    table: pa.Table, paths: Paths, touched: Floats, attributed: Estimate
) -> tuple[Estimate, Floats]:
    """Each channel's credit and delay. Credit is capped by what it touched, and by the total."""
    rows = {row["channel_key"]: row for row in table.to_pylist()}

    def gather(name: str, missing: float | list[float]) -> Floats:
        return np.array([rows[key][name] if key in rows else missing for key in paths.channels], float)

    fitted = np.array([gather("conversions", 0), gather("revenue", 0)])
    possible = np.minimum(ratio(touched, fitted, 1), 1)
    credit, delays = at_most(fitted * possible, attributed.credit), gather("delay_days", np.nan)
    if attributed.credit_replicates is None:
        return Estimate(credit), delays
    without = [gather(f"{name}_without_group", [0] * GROUPS) for name in ("conversions", "revenue")]
    replicates = np.array(without).reshape(2, -1, GROUPS).transpose(2, 0, 1)
    return Estimate(credit, at_most(replicates * possible, attributed.credit_replicates)), delays


def verdicts(table: pa.Table, keys: Sequence[str], ours: Estimate, markov: Estimate) -> list[str]:
    """One per channel, from setting the timing estimate beside Markov's."""
    from attribution_pipeline.models import timing

    in_visit_share, trailing = columns(table, keys, "in_visit_share", "trailing")
    replicates = None if ours.credit_replicates is None else ours.credit_replicates[:, 0]
    sought_out = timing.sought_out(keys, trailing)
    return timing.verdicts(ours.credit[0], markov.credit[0], in_visit_share, sought_out, replicates)


def baseline(channels: Estimate, totals: Estimate) -> Estimate:
    """What would have happened anyway."""
    credit = np.maximum(totals.credit - channels.credit.sum(axis=-1, keepdims=True), 0)
    if channels.credit_replicates is None or totals.credit_replicates is None:
        return Estimate(credit)
    return Estimate(credit, totals.credit_replicates - channels.credit_replicates.sum(axis=-1, keepdims=True))
