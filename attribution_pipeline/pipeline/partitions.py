"""Which partitions an asset has, and which of an upstream asset's partitions each of them reads."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING

import pyarrow as pa

from attribution_pipeline.analysis.evidence import spelling_days
from attribution_pipeline.analysis.lift_tests import telling_days
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log import Traits
from attribution_pipeline.settings import Settings

if TYPE_CHECKING:
    from attribution_pipeline.pipeline.asset import Asset
    from attribution_pipeline.pipeline.recipes import Recipes

WINDOW_COLUMNS = pa.schema({"window_start": pa.date32(), "window_end": pa.date32()})


@dataclass(frozen=True)
class Partitions:
    description: str
    filled: Callable[[Recipes], list[date]]
    """The days whose partitions can have rows, in order."""
    needed_by: Callable[[Recipes, Window], Iterable[date]] | None = None
    """The partitions that one window needs. Without this, all of them are kept up to date together."""
    are_windows: bool = False
    is_single: bool = False
    """There is only ever one, so Dagster shows the asset without partitions."""

    def every(self, recipes: Recipes) -> list[date]:
        """A day with no rows has an empty partition if a window ends on it, so as not to read as missing."""
        return self.filled(recipes) if self.is_single else sorted({*self.filled(recipes), *recipes.ends})

    def wanted(self, recipes: Recipes, ends: list[date] | None) -> list[date]:
        """The partitions that the windows ending on these days need. With None, every partition."""
        if ends is None or self.needed_by is None:
            return self.every(recipes)
        return sorted({*ends}.union(*(self.needed_by(recipes, recipes.window(end)) for end in ends)))

    def columns(self, schema: pa.Schema) -> pa.Schema:
        lacks_window = self.are_windows and "window_end" not in schema.names
        return pa.schema([*WINDOW_COLUMNS, *schema]) if lacks_window else schema


def with_window(rows: pa.Table, window: Window) -> pa.Table:
    for name, day in zip(WINDOW_COLUMNS.names, (window.first, window.last), strict=True):
        rows = rows if name in rows.column_names else rows.append_column(name, pa.repeat(day, len(rows)))
    return rows


def between(days: list[date], window: Window) -> list[date]:
    return days[bisect_left(days, window.first) : bisect_right(days, window.last)]


EVENT_DAYS = Partitions("A partition is a day.", lambda recipes: recipes.event_days)
SPEND_DAYS = Partitions("A partition is a day.", lambda recipes: recipes.spend_days)
JOURNEY_DAYS = Partitions(
    "A partition is a day.",
    lambda recipes: recipes.event_days,
    lambda recipes, window: [
        *between(recipes.event_days, spelling_days(window, recipes.settings)),
        *(day for tests in recipes.tests.values() for day in telling_days(tests, recipes.event_days)),
    ],
)
TEST_ENDS = Partitions("A partition has the tests that end on its day.", lambda recipes: [*recipes.tests])
DAYS_OF_WINDOWS = Partitions(
    "A partition is a day.",
    lambda recipes: between(recipes.event_days, recipes.days_of_windows),
    lambda recipes, window: between(recipes.event_days, window),
)
EVERY_DAY_WITH_ROWS = Partitions(
    "A partition is a day.",
    lambda recipes: sorted({*recipes.event_days, *recipes.spend_days}),
    lambda recipes, window: between(sorted({*recipes.event_days, *recipes.spend_days}), window),
)
WINDOWS = Partitions(
    "A partition is the window that ends on its day.",
    lambda recipes: recipes.ends,
    lambda recipes, window: (),
    are_windows=True,
)


def latest_of(report: Asset) -> Partitions:
    def latest(recipes: Recipes) -> list[date]:
        stored = recipes.store.partitions(report.name)
        return [day] if (day := recipes.latest(end for end in recipes.ends if end in stored)) else []

    return Partitions("It is always of the newest window.", latest, are_windows=True, is_single=True)


@dataclass(frozen=True)
class Days:
    """The upstream days from `before` days before a partition's own to `after` days after it."""

    reach: Callable[[Settings, Traits], tuple[int, int]]

    def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
        span = Window(day, day).widened(*self.reach(recipes.settings, recipes.traits))
        return between(recipes.filled(upstream), span)

    def offsets(self, settings: Settings) -> tuple[int, int]:
        """The reach as Dagster's offsets, without the further reach of logins that only files show."""
        before, after = self.reach(settings, Traits.of(()))
        return -before, after


class _NewestWindow(Days):
    """The newest current window that contains the day. It is final once a window begins on that day."""

    def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
        last = day + timedelta(recipes.settings.schedule.window_days - 1)
        return between(recipes.fresh(upstream), Window(day, last))[-1:]


class _Lookback(Days):
    """The days in the lookback, or all earlier days if new customers are told from returning ones."""

    def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
        span = Window(day, day).widened(*self.reach(recipes.settings, recipes.traits))
        first = date.min if recipes.traits.tells_new_customers(recipes.settings) else span.first
        return between(recipes.filled(upstream), Window(first, span.last))


def splitting_window(recipes: Recipes, built: Asset, day: date) -> Window:
    """The window whose chain splits a day's conversions: the newest of those `built` that holds the day.

    A day after the last window has the one that would end on it. Earlier history is cut into equal runs.
    """
    length = recipes.settings.schedule.window_days
    if ends := NEWEST_WINDOW.of(recipes, built, day):
        return recipes.window(ends[0])
    is_later = recipes.ends and day > recipes.ends[-1]
    return recipes.window(day if is_later else day + timedelta(length - 1 - day.toordinal() % length))


def days_of_splitting_window(built: Asset) -> Days:
    class DaysOfWindow(Days):
        def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
            return between(recipes.filled(upstream), splitting_window(recipes, built, day))

    return DaysOfWindow(SAME_DAY.reach)


class _SoFar(Days):
    """A partition's own window, and every current window before it."""

    def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
        return [*between(recipes.fresh(upstream), Window(date.min, day - timedelta(1))), day]


class _OfTests(Days):
    """The days of the tests that end on the day, or those that stand in for them."""

    def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
        return telling_days(recipes.tests[day], recipes.filled(upstream)) if day in recipes.tests else []


class _Every(Days):
    """Dagster is told only of the same day, or each new day would seem to change all that follows."""

    def of(self, recipes: Recipes, upstream: Asset, day: date) -> list[date]:
        return recipes.filled(upstream)


def _window_and_lookback(settings: Settings, traits: Traits) -> tuple[int, int]:
    before, after = traits.reach(settings)
    return before + settings.schedule.window_days - 1, after


SAME_DAY = Days(lambda settings, traits: (0, 0))
WINDOW = Days(lambda settings, traits: (settings.schedule.window_days - 1, 0))
LOOKBACK = _Lookback(lambda settings, traits: traits.reach(settings))
WINDOW_AND_LOOKBACK = Days(_window_and_lookback)
NEWEST_WINDOW = _NewestWindow(
    lambda settings, traits: (1 - settings.schedule.window_days, settings.schedule.window_days - 1)
)
DAYS_OF_TESTS = _OfTests(SAME_DAY.reach)
EVERY_DAY = _Every(SAME_DAY.reach)
WINDOWS_SO_FAR = _SoFar(SAME_DAY.reach)
