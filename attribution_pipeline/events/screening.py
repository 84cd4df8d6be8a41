"""Which of the sorted rows are used, and why each of the others is not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Bools, Floats, Ints, renumber, sum_by
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.days import EPOCH, day_of, day_start
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.timelines import DAY, GROUPS, Timelines
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.labelling import LABELS_SCHEMA, SAME_SESSION
from attribution_pipeline.events.log import ORDER_COLUMNS
from attribution_pipeline.events.ordering import OF_ANOTHER_GOAL, by_user
from attribution_pipeline.events.outcomes import (
    ANOTHER_GOAL,
    LINE_ITEM,
    OUTCOMES,
    STRAY_REFUND,
    TAKEN_OFF,
    TOUCH,
)
from attribution_pipeline.events.sampling import Sample
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

COUNTS_SCHEMA = pa.schema(
    {
        "day": pa.date32(),
        "outcome": pa.string(),
        "channel": pa.string(),
        "rows": pa.int64(),
        "revenue": pa.float64(),
        "platform": pa.string(),
        "campaign": pa.string(),
    }
)
_COUNTED_BY = ["day", "outcome", "channel", "platform", "campaign"]


@dataclass(frozen=True)
class Batch:
    """Some users' sorted rows, with what is the same for every goal."""

    rows: pa.Table
    user: Ints
    user_hash: Ints
    day: Ints
    """Each row's calendar day, in days since 1970."""
    campaigns: pa.ChunkedArray
    """The campaign of each label."""

    @cached_property
    def is_known(self) -> Bools:
        return np.asarray(self.rows["user_id"].is_valid())

    @cached_property
    def ties(self) -> tuple[Ints, Ints]:
        """The rows that share their user and instant with another, and a number for each such instant."""
        time = self.rows["tick"].to_numpy() >> 1
        repeats = np.append(False, (time[1:] == time[:-1]) & (self.user[1:] == self.user[:-1]))[: len(time)]
        rows = np.flatnonzero(repeats | np.roll(repeats, -1))
        return rows, np.cumsum(~repeats[rows])

    @cached_property
    def segment_values(self) -> pa.DictionaryArray:
        return self.rows["segment_values"].fill_null("").combine_chunks().dictionary_encode()


@dataclass(frozen=True)
class Screened:
    """The rows of some users that one goal uses, and a count of all their rows."""

    goal: GoalName
    timelines: Timelines
    batch: Batch
    row: Ints
    """Where each timeline entry is in the batch."""
    day: Ints
    is_impression: Bools | None
    counts: pa.Table

    def sample(self, since: int) -> Sample:
        """The known users' timelines from an instant on."""
        ticket = (self.batch.user_hash >> 16).astype(np.uint16)[self.row]
        whole = Sample([(self.timelines, ticket)])
        wanted = self.batch.is_known[self.row] & (self.timelines.time >= since)
        return whole if wanted.all() else Sample([(self.timelines.where(wanted), ticket[wanted])])


class Screen:
    """Gives each row its outcome and each conversion its net revenue, one batch at a time."""

    def __init__(self, labels: pa.Table, settings: Settings, goals: Sequence[GoalName]) -> None:
        self._settings, self._goals, self._campaigns = settings, goals, labels["campaign"]
        self._labels = pa.concat_tables([pa.Table.from_pylist([{}], LABELS_SCHEMA), labels])
        keys = [*map(cache(channel_key), labels["channel"].to_pylist())]
        self._channels = sorted(set(keys) - {""})
        place = {key: code for code, key in enumerate(self._channels)}
        # The negative labels index the two entries at the end.
        self._channel_of_label = np.array([place.get(key, -1) for key in keys] + [-1, -1], np.int32)

    def __call__(self, rows: pa.Table) -> Iterator[Screened]:
        """Screen one pile of rows, once for each goal."""
        rows, user, user_hash = by_user(rows)
        tick, label, written = (rows[name].to_numpy() for name in ("tick", "label", "revenue"))
        time, is_marked = tick >> 1, (tick & 1).astype(bool)
        batch = Batch(rows, user, user_hash, self._days(time), self._campaigns)
        channel, known, day = self._channel_of_label[label], batch.is_known, batch.day
        seen = (
            rows["is_impression"].fill_null(False).to_numpy()
            if "is_impression" in rows.column_names
            else None
        )
        has_channel = channel >= 0
        touches = has_channel & known
        if seen is not None and self._settings.journeys.impression_lookback_days == 0:
            touches &= ~seen
        fits = [touches, is_marked, has_channel & ~known, has_channel, label == SAME_SESSION]
        first, another = (np.int8(OUTCOMES.index(it)) for it in (TOUCH, ANOTHER_GOAL))
        unless_converting = np.select(
            fits, [first, another, *first + np.arange(1, 4, dtype=np.int8)], first + 4
        )
        group, channel = (batch.user_hash % GROUPS).astype(np.int8), np.where(touches, channel, -1)
        counted_label = np.where(touches, label + 1, 0)

        for number, goal in enumerate(self._goals):
            own = {
                name: rows[it] for name in ORDER_COLUMNS if (it := f"{name}_{number}") in rows.column_names
            }
            left_out = (
                own["left_out"].to_numpy() if own else (written < 0) * np.int8(OUTCOMES.index(STRAY_REFUND))
            )
            is_conversion = is_marked & (left_out != OF_ANOTHER_GOAL)
            converts = is_conversion & (left_out == 0)
            revenue, moved = self._net(written, own, day)
            outcome = np.where(is_conversion, left_out, unless_converting)
            counts = pa.concat_tables([self._count(day, outcome, counted_label, revenue), *moved])
            timelines = Timelines(user, group, time, channel, converts, revenue * converts, self._channels)
            is_used = converts | touches
            used = (
                np.flatnonzero(is_used)
                if goal is None
                else _with_own_conversions_last(is_used, batch, is_marked, is_conversion)
            )
            # Taking every row in its place would only copy them.
            taken = slice(None) if np.array_equal(used, np.arange(len(time))) else used
            yield Screened(
                goal,
                timelines.where(taken),
                batch,
                used,
                day[taken],
                None if seen is None else seen[taken],
                counts,
            )

    def _net(
        self, written: Floats, order: Mapping[str, pa.ChunkedArray], day: Ints
    ) -> tuple[Floats, list[pa.Table]]:
        """Each row's revenue with its order's other items and refunds, and the counts of those amounts."""
        if "order_revenue" not in order:
            return written, []
        gross, refunds = order["order_revenue"].to_numpy(), order["order_refunds"].fill_null(0).to_numpy()
        gross = np.where(np.isnan(gross), written, gross)
        moved = [
            self._count_moved(day, LINE_ITEM, written - gross),
            self._count_moved(day, TAKEN_OFF, refunds),
        ]
        return gross - refunds, moved

    def _days(self, time: Ints) -> Ints:
        if not len(time) or (zone := self._settings.input.timezone) == "UTC":
            return time // DAY
        days = Window(day_of(int(time.min()), zone), day_of(int(time.max()), zone)).days()
        starts = np.array([day_start(day, zone) for day in days[1:]], np.int64)
        return np.searchsorted(starts, time, side="right") + (days[0] - EPOCH).days

    def _count_moved(self, day: Ints, outcome: str, revenue: Floats) -> pa.Table:
        """Count revenue that moves to or from an order, which has no rows of its own."""
        some = np.flatnonzero(revenue)
        counts = self._count(
            day[some], np.full(len(some), OUTCOMES.index(outcome)), np.zeros_like(some), revenue[some]
        )
        return counts.set_column(3, "rows", pa.repeat(0, len(counts)))

    def _count(self, day: Ints, outcome: Ints, label: Ints, revenue: Floats) -> pa.Table:
        if not len(day):
            return COUNTS_SCHEMA.empty_table()
        first = day.min()
        shape = (day.max() - first + 1, len(OUTCOMES), len(self._labels))
        cell = ((day - first) * shape[1] + outcome) * shape[2] + label
        cells, place = renumber(cell, int(np.prod(shape)))
        days, outcomes, labels = np.unravel_index(cells, shape)
        channel, platform, campaign = self._labels.take(labels).columns
        totals = np.bincount(place), sum_by(place, revenue, len(cells))
        columns = [
            (days + first).astype(np.int32),
            pa.array(OUTCOMES).take(outcomes),
            channel,
            *totals,
            platform,
            campaign,
        ]
        return pa.table(columns, COUNTS_SCHEMA.names).cast(COUNTS_SCHEMA)


def _with_own_conversions_last(is_used: Bools, batch: Batch, is_marked: Bools, is_conversion: Bools) -> Ints:
    """The used rows in this goal's order. The sort put other goals' conversions last at an instant too."""
    rows, instant = batch.ties
    if not (is_marked[rows] & ~is_conversion[rows]).any():
        return np.flatnonzero(is_used)
    order = np.arange(len(is_used))
    order[rows] = rows[np.lexsort([batch.rows["position"].to_numpy()[rows], is_conversion[rows], instant])]
    return order[is_used[order]]


def add_counts(parts: list[pa.Table]) -> pa.Table:
    grouped = pa.concat_tables(parts).group_by(_COUNTED_BY, use_threads=False)
    totals = grouped.aggregate([("rows", "sum"), ("revenue", "sum")]).rename_columns(
        [*_COUNTED_BY, "rows", "revenue"]
    )
    return totals.select(COUNTS_SCHEMA.names).sort_by([(key, "ascending") for key in _COUNTED_BY])
