"""What is known about a window before any model has run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from math import ceil
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.reconciliation import Line, imbalance, reconcile_log
from attribution_pipeline.analysis.spend_matching import Spend
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.names import usual_spellings
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.log_files import DataDays, LogFile
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.sources.tables import Reading

ENOUGH_HISTORY = 365
"""Days of earlier conversions, after which few returning customers pass for new."""
_TELLING_CONVERSIONS = 5
"""Days that would usually have this many conversions have none less than 1% of the time."""


@dataclass(frozen=True)
class Coverage:
    """How fully the data covers a window."""

    window: Window
    days_before_data: int
    days_without_events: list[date]
    provisional: bool
    """A login still to come could move some of its events to another user."""

    days_of_data: int
    """The days from the first event to the window's end, but no more than the lookback."""
    days_without_orders: list[date]
    """The window's first and last days that lack orders, if chance cannot explain that."""
    days_of_history: int | None
    """The days from the first conversion to the window's start. None unless new customers are a segment."""
    lookback_before_data: int
    """How many days before the first event the paths of the window's first day could have begun."""

    @classmethod
    def of(cls, window: Window, days: DataDays, traits: Traits, settings: Settings) -> Self:
        touched, lookback = days.touched, ceil(settings.journeys.lookback_days)
        first, last = (touched[0], touched[-1]) if touched else (window.first, window.last)
        before = len(Window(window.first, min(window.last, first - timedelta(1))))
        covered = {*touched}
        empty = [day for day in window.days() if day >= first and day not in covered]
        provisional = traits.has_logins and last < window.last + timedelta(lookback)
        length = min(len(Window(first, min(last, window.last))), lookback)
        earlier = min(
            len(Window(min(days.sales, default=first), window.first - timedelta(1))), ENOUGH_HISTORY
        )
        history = earlier if traits.tells_new_customers(settings) else None
        unsold, cut = _without_orders(window, days, covered), lookback - (window.first - first).days
        return cls(window, before, empty, provisional, length, unsold, history, max(cut, 0))


def _without_orders(window: Window, days: DataDays, touched: set[date]) -> list[date]:
    if not days.sales:
        return []
    sold = Window(min(days.sales), max(days.sales))
    outside = [day for day in window.days() if day in touched and day not in sold]
    inside = [days.sales.get(day, 0) for day in window.days() if day in sold]
    is_chance = inside and len(outside) * sum(inside) / len(inside) < _TELLING_CONVERSIONS
    return [] if is_chance or len(outside) * 10 <= len(window) else outside


@dataclass(frozen=True)
class Evidence:
    paths: Paths
    spellings: Mapping[str, str]
    """The name to show for each channel key."""
    readings: Sequence[Reading]
    reconciliation: Sequence[Line]
    spend: Spend = field(default_factory=Spend)
    tests: pa.Table | None = None
    """Every lift test, whatever its days."""
    remarks: Sequence[str] = ()
    """What was inferred from the files together."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each file beside the inputs is not read."""
    coverage: Coverage | None = None
    """None for a path table, as are the fields below."""
    conversions: pa.Table | None = None
    """The journeys that converted."""
    counts: pa.Table | None = None
    """The events up to the window's end, or just its own, counted by day, outcome and channel."""
    gaps: Callable[[], Floats] | None = None
    """For conversions whose last touch is beyond the lookback, that touch's age in days."""
    timing: pa.Table | None = None
    journeys: Callable[[], pa.Table] | None = None
    goal: GoalName = None
    segment: tuple[str, str] | None = None
    """The column and its value, if this is only one segment's part of the window."""

    @classmethod
    def of_log(
        cls, files: Sequence[LogFile], coverage: Coverage, counts: pa.Table, copies: pa.Table, **stages: Any
    ) -> Self:
        """`counts` and `copies` are of the log's rows, and `stages` are the fields that were made of them."""
        window = coverage.window
        lines = reconcile_log(files, within(counts, window), within(copies, window), window)
        return cls(
            readings=[it.reading for it in files],
            reconciliation=lines,
            coverage=coverage,
            counts=counts,
            **stages,
        )

    def with_spend(
        self, rows: pa.Table, span: Window | None, readings: Sequence[Reading], remarks: Sequence[str]
    ) -> Self:
        """`rows` have at least the window's spend, and `span` the days of all of it."""
        window = self.coverage.window if self.coverage else None
        counts = within(self.counts, window) if window else None
        spend = Spend.of(rows, self.paths.channels, counts, window, span)
        return replace(
            self, spend=spend, readings=[*self.readings, *readings], remarks=[*self.remarks, *remarks]
        )

    def imbalance(self, credit: pa.Table) -> str | None:
        return imbalance(self.reconciliation, credit, None if self.coverage else self.paths.conversions.sum())


def spelling_days(window: Window, settings: Settings) -> Window:
    """The days whose touches can be on the window's paths, and so decide how channels are spelled."""
    return window.widened(before=settings.longest_lookback + 1)


def spellings_of(counts: pa.Table, window: Window, settings: Settings) -> dict[str, str]:
    touches = within(counts, spelling_days(window, settings)).filter(pc.field("channel").is_valid())
    uses = touches.group_by("channel").aggregate([("rows", "sum")])
    return usual_spellings(zip(uses["channel"].to_pylist(), uses["rows_sum"].to_pylist(), strict=True))


def within(table: pa.Table, window: Window) -> pa.Table:
    day = table["day"]
    return table.filter(pc.and_(pc.greater_equal(day, window.first), pc.less_equal(day, window.last)))


def with_names(rows: pa.Table, spellings: Mapping[str, str]) -> pa.Table:
    """Adds the column `channel`, with the usual spelling of each `channel_key`."""
    keys = pc.unique(rows["channel_key"])
    names = pa.array([spellings.get(key, key) for key in keys.to_pylist()], pa.string())
    place = rows.schema.get_field_index("channel_key")
    return rows.add_column(place, "channel", names.take(pc.index_in(rows["channel_key"], keys)))
