"""Journeys are cut by user and stored by day. Scratch files take them from the one order to the other.

Each batch of users leaves a file that has a record batch for each run of days. A run is then gathered from
all the files. Both steps work on a bounded part of the rows, so they can run on any worker.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.evidence import within
from attribution_pipeline.core.goal_column import with_goal
from attribution_pipeline.core.window import Window, runs
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.screening import Screened, add_counts
from attribution_pipeline.journeys.cutting import cut_journeys
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

_ROWS_PER_RUN = 500_000
# A large window is read a few user groups at a time, and sorted paths take two fifths less room.
_ORDER = [
    ("day", "ascending"),
    ("converted", "descending"),
    ("user_group", "ascending"),
    ("path", "ascending"),
]


class _Cut(NamedTuple):
    """The files of one goal and one batch of users."""

    goal: GoalName
    journeys: Path
    counts: Path


class Run(NamedTuple):
    days: list[date]
    cuts: Sequence[_Cut]
    place: int
    """The number of its record batch in each of the files."""


def cut_by_user(stored: Stored, days: list[date]) -> list[Run]:
    settings, traits, found = stored.settings, stored.recipes.traits, []
    for span in runs(days, gap=traits.reach(settings)[0]):
        own = stored.recipes.inputs.events.in_runs([day for day in days if day in span], _ROWS_PER_RUN)
        work = partial(_cut, settings, traits, [run[0] for run in own], stored.engine.scratch)
        log = stored.log_with_customers(span) if traits.tells_new_customers(settings) else stored.log(span)
        _, end = span.instants(settings.input.timezone)
        cuts = [*stored.engine.each_batch(log, settings.goal_names, end, work)]
        found += [Run(run, cuts, place) for place, run in enumerate(own)]
    return found


def gather_by_day(stored: Stored, cut: list[Run], days: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each day's journeys, and the counts of its events."""
    wanted = (run._replace(days=sorted({*run.days}.intersection(days))) for run in cut)
    gather = partial(_gather, stored.settings.goal_names)
    for partitions in stored.each(gather, [run for run in wanted if run.days]):
        yield from partitions


def _cut(settings: Settings, traits: Traits, starts: list[date], scratch: Path, events: Screened) -> _Cut:
    journeys = cut_journeys(events, settings, traits, starts[0], by_day=True).in_order_of_day().table()
    return _Cut(
        events.goal, _spill(journeys, starts, scratch), _spill(events.counts.sort_by("day"), starts, scratch)
    )


def _spill(rows: pa.Table, starts: list[date], scratch: Path) -> Path:
    """The rows are in order of day. Those from before the first of the `starts` are left out."""
    file = scratch / f"{uuid4().hex}.arrow"
    bounds = np.searchsorted(rows["day"].to_numpy(), np.array([*starts, date.max], "datetime64[D]"))
    (whole,) = rows.combine_chunks().to_batches() or [pa.RecordBatch.from_pylist([], rows.schema)]
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(file, rows.schema, options=options) as writer:
        for first, stop in pairwise(bounds):
            writer.write_batch(whole[first:stop])
    return file


def _gather(goals: Sequence[GoalName], run: Run) -> list[tuple[pa.Table, pa.Table]]:
    def read(file: Path) -> pa.Table:
        with pa.OSFile(str(file)) as source:
            return pa.table(pa.ipc.open_file(source).get_batch(run.place))

    counts = pa.concat_tables(
        with_goal(add_counts([read(it.counts) for it in run.cuts if it.goal == goal]), goal) for goal in goals
    )
    rows = pa.concat_tables(read(it.journeys) for it in run.cuts).combine_chunks()
    order = pc.sort_indices(rows, _ORDER)
    day, days = rows["day"].take(order).to_numpy(), np.array(run.days, "datetime64[D]")
    bounds = zip(run.days, np.searchsorted(day, days), np.searchsorted(day, days, "right"), strict=True)
    return [(rows.take(order[first:stop]), within(counts, Window(it, it))) for it, first, stop in bounds]
