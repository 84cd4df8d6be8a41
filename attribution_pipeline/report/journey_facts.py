"""What journeys look like: the commonest paths, their length and duration, and each channel's role."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.arrays import Floats, Ints, sum_by
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.core.timelines import DAY
from attribution_pipeline.journeys.paths import MEASURES, Paths
from attribution_pipeline.report.top_channels import Record

ROLES = ("opens", "assists", "closes", "alone")
_TOUCHES = tuple(range(1, 11))
_DAYS = (0, 1, 3, 7, 14, 30, 60, 90)
_TOP_PATHS = 10


def path_lengths(paths: Paths) -> pa.Table:
    labels = [*map(str, _TOUCHES[:-1]), f"{_TOUCHES[-1]}+"]
    measures = {name: getattr(paths, name) for name in MEASURES}
    return _histogram("touches", labels, _TOUCHES, paths.steps.lengths, measures)


def times_to_conversion(conversions: pa.Table) -> pa.Table:
    """Days from the first touch on a path to its conversion."""
    touched = conversions.select(["touched_at", "ended_at", "revenue"])
    touched = touched.filter(pc.greater(pc.list_value_length(touched["touched_at"]), 0))
    first = pc.list_element(touched["touched_at"], 0).cast(pa.int64()).to_numpy()
    days = (touched["ended_at"].cast(pa.int64()).to_numpy() - first) // DAY
    labels = ["under 1", *(f"{low} to {high}" for low, high in pairwise(_DAYS[1:])), f"{_DAYS[-1]}+"]
    measures = {"conversions": np.ones(len(days)), "revenue": touched["revenue"].to_numpy()}
    return _histogram("days", labels, _DAYS, days, measures)


def channel_roles(analysis: Analysis) -> pa.Table:
    """Conversions and revenue by a channel's place on the path: first, in the middle, last or alone."""
    paths = analysis.evidence.paths
    converting = np.flatnonzero(paths.conversions)
    steps = paths.steps.take(converting)
    first, last = steps.positions == 0, steps.positions == steps.lengths[steps.rows] - 1
    places = (first & ~last, ~first & ~last, ~first & last, first & last)
    columns: Record = {"channel": pa.array(map(analysis.name, paths.channels), pa.string())}
    for role, place in zip(ROLES, places, strict=True):
        kept = steps.keep(place)
        channel, path = kept.codes[kept.is_first_use], converting[kept.rows[kept.is_first_use]]
        for measure in ("conversions", "revenue"):
            columns[f"{role}_{measure}"] = sum_by(channel, getattr(paths, measure)[path], len(paths.channels))
    return pa.table(columns)


def keys_of(steps: Sequences, place: int) -> list[str]:
    """The channel keys of one path or state."""
    return [steps.names[code] for code in steps.codes[steps.offsets[place] : steps.offsets[place + 1]]]


def top_paths(steps: Sequences, totals: dict[str, Floats], measure: str) -> list[Record]:
    """The distinct paths with the most of the measure, with their steps as channel keys."""

    def described(place: int) -> Record:
        row = {name: float(total[place]) for name, total in totals.items()}
        rate = row["conversions"] / (row["conversions"] + row["non_conversions"])
        return row | {"steps": keys_of(steps, place), "rate": rate}

    some = np.flatnonzero((totals[measure] > 0) & (steps.lengths > 0))
    return [*map(described, some[np.argsort(-totals[measure][some], kind="stable")[:_TOP_PATHS]])]


def _histogram(
    name: str, labels: list[str], edges: tuple[int, ...], values: Ints, measures: dict[str, Floats]
) -> pa.Table:
    """Sums the measures by bin. Values below the first edge are left out, as are empty bins at the end."""
    bins = np.searchsorted(edges, values, side="right")
    sums = {measure: sum_by(bins, weights, len(edges) + 1)[1:] for measure, weights in measures.items()}
    return pa.table({name: labels} | sums).slice(0, bins.max(initial=0))
