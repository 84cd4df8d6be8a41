"""Where journeys end, and which touches are on their paths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Bools, Ints, sort_order
from attribution_pipeline.core.limits import MAX_PATH_TOUCHES, refuse_above
from attribution_pipeline.core.sequences import Sequences, offsets_of, spans
from attribution_pipeline.core.timelines import DAY
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.screening import Screened
from attribution_pipeline.journeys.paths import Paths, Shares
from attribution_pipeline.journeys.segments import segments_of
from attribution_pipeline.journeys.trimming import trim
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sections import JourneyRules

_INSTANT = pa.timestamp("us", "UTC")
JOURNEYS_SCHEMA = pa.schema(
    {
        "day": pa.date32(),
        "user_id": pa.string(),
        "user_group": pa.int8(),
        "ended_at": _INSTANT,
        "converted": pa.bool_(),
        "revenue": pa.float64(),
        "conversion_id": pa.string(),
        "path": pa.large_string(),
        "touched_at": pa.large_list(_INSTANT),
        "continues": _INSTANT,
        "campaigns": pa.large_list(pa.string()),
        "segments": pa.string(),
        "goal": pa.string(),
    }
)


@dataclass(frozen=True)
class Journeys:
    events: Screened
    end: Ints
    """The timeline entry that ends each journey."""
    continues: Ints
    """The entry that ended it on an earlier day, or -1."""
    steps: Sequences
    touch: Ints
    """The timeline entry of each step."""
    segment: Ints | None
    """Each journey's place in `segments`."""
    segments: Sequence[str]

    def paths(self) -> Paths:
        timelines = self.events.timelines
        converted = timelines.converts[self.end].astype(float)
        steps, path = self.steps.distinct()
        revenue, group = timelines.revenue[self.end], timelines.group[self.end]
        shares = Shares(path, group, converted, revenue, 1 - converted, self.segment)
        return Paths.of_shares(steps, shares.summed(len(steps), len(self.segments)), self.segments)

    def take(self, chosen: Ints) -> Self:
        return replace(
            self,
            end=self.end[chosen],
            continues=self.continues[chosen],
            steps=self.steps.take(chosen),
            touch=self.touch[spans(self.steps.offsets[chosen], self.steps.lengths[chosen])],
            segment=None if self.segment is None else self.segment[chosen],
        )

    def converting(self) -> Self:
        return self.take(np.flatnonzero(self.events.timelines.converts[self.end]))

    def table(self) -> pa.Table:
        timelines = self.events.timelines
        end, continues, steps, touch, segment = self.end, self.continues, self.steps, self.touch, self.segment
        rows, row, converted = self.events.batch.rows, self.events.row[end], timelines.converts[end]
        has_ids = "conversion_id" in rows.column_names
        columns = [
            self.events.day[end].astype(np.int32),
            rows["user_id"].take(row),
            timelines.group[end],
            timelines.time[end],
            converted,
            timelines.revenue[end],
            rows["conversion_id"].take(pa.array(row, mask=~converted)) if has_ids else pa.nulls(len(end)),
            steps.text(),
            pa.LargeListArray.from_arrays(steps.offsets, timelines.time[touch]),
            pa.array(timelines.time[continues], mask=continues < 0),
            self._campaigns(steps, touch, converted),
            pa.nulls(len(end)) if segment is None else pa.array(self.segments, pa.string()).take(segment),
            pa.repeat(pa.scalar(self.events.goal, pa.string()), len(end)),
        ]
        return pa.table(columns, JOURNEYS_SCHEMA.names).cast(JOURNEYS_SCHEMA)

    def _campaigns(self, steps: Sequences, touch: Ints, converted: Bools) -> pa.Array:
        """The campaigns on each converting path. Other journeys earn no credit, so they store none."""
        batch, lengths = self.events.batch, steps.lengths * converted
        label = batch.rows["label"].to_numpy()[self.events.row[touch[spans(steps.offsets[:-1], lengths)]]]
        names = batch.campaigns.take(label).combine_chunks()
        return pa.LargeListArray.from_arrays(offsets_of(lengths), names, mask=pa.array(~converted))


def cut_journeys(events: Screened, settings: Settings, traits: Traits, since: date, by_day: bool) -> Journeys:
    """The journeys that end on or after `since`.

    `by_day` also gives each journey as it stood at the end of every earlier day on which it had an
    event, in order of day. Any window is then its days' rows, less those that another of its rows continues.
    """
    timelines, rules = events.timelines, settings.for_goal(events.goal).journeys
    time, converts = timelines.time, timelines.converts
    lookback = round(rules.lookback_days * DAY)

    followed = np.zeros(len(time), bool)
    followed[:-1] = (np.diff(timelines.user) == 0) & (np.diff(time) <= lookback)
    goes_on = followed & ~converts
    ends = ~goes_on
    if by_day:
        ends[:-1] |= np.diff(events.day) != 0
    end = np.flatnonzero(ends)
    previous = np.roll(end, 1)
    continues = np.where(goes_on[previous], previous, -1)
    wanted = events.day[end] >= (since - date(1970, 1, 1)).days
    end, continues = end[wanted], continues[wanted]

    first = _run_starts(goes_on if rules.after_conversion == "restart" else followed, end)
    first = _first_not_before(time, time[end] - lookback, first, end)
    if by_day:
        order = sort_order(events.day[end])
        first, end, continues = first[order], end[order], continues[order]
    steps, touch = _paths(events, rules, first, end)
    columns = settings.report.segments
    segments = segments_of(events, columns, traits, first, end) if columns else (None, ())
    return Journeys(events, end, continues, steps, touch, *segments)


def _run_starts(joins_next: Bools, entries: Ints) -> Ints:
    """Where the run of each of the entries begins."""
    breaks = np.flatnonzero(~joins_next)
    return np.append(0, breaks + 1)[np.searchsorted(breaks, entries)]


def _first_not_before(time: Ints, earliest: Ints, low: Ints, high: Ints) -> Ints:
    """A binary search in each range `low..high` at once."""
    low, high = low.copy(), high.copy()
    searching = np.flatnonzero(time[low] < earliest)
    while len(searching):
        middle = (low[searching] + high[searching]) // 2
        too_early = time[middle] < earliest[searching]
        low[searching[too_early]] = middle[too_early] + 1
        high[searching[~too_early]] = middle[~too_early]
        searching = searching[low[searching] < high[searching]]
    return low


def _paths(events: Screened, rules: JourneyRules, first: Ints, end: Ints) -> tuple[Sequences, Ints]:
    timelines = events.timelines
    is_touch = timelines.channel >= 0
    touches_before = offsets_of(is_touch)
    start, lengths = touches_before[first], touches_before[end + 1] - touches_before[first]
    seen = events.is_impression if rules.impression_lookback_days else None
    if rules.max_touches and seen is None and not rules.drop_channels and rules.repeats == "keep":
        excess = np.maximum(lengths - rules.max_touches, 0)  # Spares building what trimming would cut.
        start, lengths = start + excess, lengths - excess
    remedy = "One id has a great many touches and conversions: remove it, or set journeys.max_touches."
    refuse_above(MAX_PATH_TOUCHES, int(lengths.sum()), "touches on a few users' paths", remedy)

    touch = np.flatnonzero(is_touch)[spans(start, lengths)]
    steps = Sequences(offsets_of(lengths), timelines.channel[touch], timelines.channels)
    if seen is not None:
        age = timelines.time[end][steps.rows] - timelines.time[touch]
        in_reach = ~seen[touch] | (age <= round((rules.impression_lookback_days or 0) * DAY))
        steps, touch = steps.keep(in_reach), touch[in_reach]
    steps, kept = trim(steps, rules)
    return steps, touch[kept]
