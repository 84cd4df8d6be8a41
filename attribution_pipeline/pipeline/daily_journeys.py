"""Journeys are cut by user and stored by day. Scratch files take them from the one order to the other.

Each batch of users is dealt into a pile for each run of days, and each pile is then gathered and sorted. Both
steps work on a bounded part of the rows, so they can run on any worker.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from attribution_pipeline.analysis.evidence import within
from attribution_pipeline.core.arrays import Ints, sort_order
from attribution_pipeline.core.goal_column import with_goal
from attribution_pipeline.core.piles import Dealt, deal, gather
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.core.window import Window, runs
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.screening import Screened, add_counts
from attribution_pipeline.journeys.cutting import Journeys, cut_journeys
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

_ROWS_PER_RUN = 500_000
_PATH_BITS = 36


class _Cut(NamedTuple):
    """The files of one goal and one batch of users."""

    goal: GoalName
    journeys: Dealt
    counts: Dealt


class Run(NamedTuple):
    days: list[date]
    cuts: Sequence[_Cut]
    place: int
    """The number of its pile."""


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
    work, longest = partial(_gather, stored.settings.goal_names), max(len(run.days) for run in cut)
    # Each journey repeats its earlier touches, so a day's take the room of two days' events.
    for partitions in stored.each(work, [run for run in wanted if run.days], 2 * longest):
        yield from partitions


def _cut(settings: Settings, traits: Traits, starts: list[date], scratch: Path, events: Screened) -> _Cut:
    def by_run(rows: pa.Table) -> Dealt:
        run = np.searchsorted(np.array(starts, "datetime64[D]"), rows["day"].to_numpy(), "right") - 1
        return deal(rows, run, len(starts), scratch)

    journeys = cut_journeys(events, settings, traits, starts[0], by_day=True)
    rows = journeys.table().append_column("key", pa.array(_sort_key(journeys)))
    return _Cut(events.goal, by_run(rows), by_run(events.counts))


def _sort_key(journeys: Journeys) -> Ints:
    """Conversions first, then by user group, and then by the path's first steps.

    A large window is read a few user groups at a time, and sorted paths take two fifths less room.
    """
    steps, timelines = journeys.steps, journeys.events.timelines
    key: Ints = ~timelines.converts[journeys.end] * GROUPS + timelines.group[journeys.end].astype(np.int64)
    bits, codes = len(steps.names).bit_length() or 1, np.append(steps.codes + 1, 0)
    for place in range(_PATH_BITS // bits):
        key <<= bits
        key |= codes.take(steps.offsets[:-1] + place, mode="clip") * (steps.lengths > place)
    return key << _PATH_BITS % bits


def _gather(goals: Sequence[GoalName], run: Run) -> list[tuple[pa.Table, pa.Table]]:
    counts = pa.concat_tables(
        with_goal(add_counts([gather((it.counts for it in run.cuts if it.goal == goal), run.place)]), goal)
        for goal in goals
    )
    rows = gather((it.journeys for it in run.cuts), run.place)
    day, days = rows["day"].to_numpy().view(np.int64), np.array(run.days, "datetime64[D]").view(np.int64)
    order, rows = sort_order(day, sort_order(rows["key"].to_numpy())), rows.drop_columns("key")
    bounds = zip(run.days, *(np.searchsorted(day[order], days, it) for it in ("left", "right")), strict=True)
    return [(rows.take(order[first:stop]), within(counts, Window(it, it))) for it, first, stop in bounds]
