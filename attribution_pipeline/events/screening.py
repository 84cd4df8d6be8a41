"""Which of the sorted rows are used, and why each of the others is not."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Bools, Floats, Ints, renumber, sum_by
from attribution_pipeline.core.days import EPOCH, day_of, day_start
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.timelines import DAY, GROUPS, Timelines
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.labelling import LABELS_SCHEMA, SAME_SESSION
from attribution_pipeline.events.ordering import lasting_hashes, number_users
from attribution_pipeline.events.outcomes import LINE_ITEM, OUTCOMES, STRAY_REFUND, TAKEN_OFF, TOUCH
from attribution_pipeline.events.sampling import Sample
from attribution_pipeline.settings import Settings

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
class Screened:
    """The used rows of some users, and a count of all their rows."""

    timelines: Timelines
    rows: pa.Table
    user_hash: Ints
    row: Ints
    """Where each timeline entry is in `rows`."""
    day: Ints
    """Each entry's calendar day, in days since 1970."""
    is_impression: Bools | None
    counts: pa.Table

    def sample(self, since: int) -> Sample:
        """The known users' timelines from an instant on."""
        known = self.rows["user_id"].is_valid().to_numpy()[self.row]
        ticket = (self.user_hash >> 16).astype(np.uint16)[self.row]
        whole = Sample([(self.timelines, ticket)])
        wanted = known & (self.timelines.time >= since)
        return whole if wanted.all() else Sample([(self.timelines.where(wanted), ticket[wanted])])


class Screen:
    """Gives each row its outcome and each conversion its net revenue, one batch at a time."""

    def __init__(self, labels: pa.Table, settings: Settings) -> None:
        self._settings = settings
        self._labels = pa.concat_tables([pa.Table.from_pylist([{}], LABELS_SCHEMA), labels])
        keys = [*map(cache(channel_key), labels["channel"].to_pylist())]
        self._channels = sorted(set(keys) - {""})
        place = {key: code for code, key in enumerate(self._channels)}
        # The negative labels index the two entries at the end.
        self._channel_of_label = np.array([place.get(key, -1) for key in keys] + [-1, -1], np.int32)

    def __call__(self, rows: pa.Table) -> Screened:
        rows, user = number_users(rows)
        hashes = lasting_hashes(rows, user)
        tick, label, revenue = (rows[name].to_numpy() for name in ("tick", "label", "revenue"))
        time, is_conversion = tick >> 1, (tick & 1).astype(bool)
        channel = self._channel_of_label[label]
        known = rows["user_id"].is_valid().to_numpy()
        seen = (
            rows["is_impression"].fill_null(False).to_numpy()
            if "is_impression" in rows.column_names
            else None
        )

        is_settled = "left_out" in rows.column_names
        left_out = (
            rows["left_out"].to_numpy()
            if is_settled
            else (revenue < 0) * np.int8(OUTCOMES.index(STRAY_REFUND))
        )
        converts = is_conversion & (left_out == 0)
        has_channel = channel >= 0
        touches = has_channel & known
        if seen is not None and self._settings.journeys.impression_lookback_days == 0:
            touches &= ~seen
        fits = [touches, has_channel & ~known, has_channel, label == SAME_SESSION]
        first = np.int8(OUTCOMES.index(TOUCH))
        outcome = np.select(
            [is_conversion, *fits], [left_out, *first + np.arange(4, dtype=np.int8)], first + 4
        )

        day, moved = self._days(time), []
        if is_settled:
            gross = rows["order_revenue"].to_numpy()
            gross, refunds = (
                np.where(np.isnan(gross), revenue, gross),
                rows["order_refunds"].fill_null(0).to_numpy(),
            )
            moved = [
                self._count_moved(day, LINE_ITEM, revenue - gross),
                self._count_moved(day, TAKEN_OFF, refunds),
            ]
            revenue = gross - refunds
        used = np.flatnonzero(converts | touches)
        timelines = Timelines(
            user=user,
            group=(hashes % GROUPS).astype(np.int8),
            time=time,
            channel=np.where(touches, channel, -1),
            converts=converts,
            revenue=revenue * converts,
            channels=self._channels,
        )
        counts = pa.concat_tables(
            [self._count(day, outcome, np.where(touches, label + 1, 0), revenue), *moved]
        )
        if len(used) == len(time):
            return Screened(timelines, rows, hashes, used, day, seen, counts)
        return Screened(
            timelines.where(used), rows, hashes, used, day[used], None if seen is None else seen[used], counts
        )

    def _days(self, time: Ints) -> Ints:
        if not len(time) or (zone := self._settings.input.timezone) == "UTC":
            return time // DAY
        days = Window(day_of(int(time.min()), zone), day_of(int(time.max()), zone)).days()
        starts = np.array([day_start(day, zone) for day in days[1:]], np.int64)
        return np.searchsorted(starts, time, side="right") + (days[0] - EPOCH).days

    def _count_moved(self, day: Ints, outcome: str, revenue: Floats) -> pa.Table:
        """Revenue that moves to or from an order has no rows of its own."""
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


def add_counts(parts: list[pa.Table]) -> pa.Table:
    grouped = pa.concat_tables(parts).group_by(_COUNTED_BY, use_threads=False)
    totals = grouped.aggregate([("rows", "sum"), ("revenue", "sum")]).rename_columns(
        [*_COUNTED_BY, "rows", "revenue"]
    )
    return totals.select(COUNTS_SCHEMA.names).sort_by([(key, "ascending") for key in _COUNTED_BY])
