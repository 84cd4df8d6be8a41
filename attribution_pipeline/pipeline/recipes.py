"""What each partition is built from. Its stamp is a hash of that, so a stored one is stale if they differ."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from datetime import date
from functools import cached_property
from typing import Any

from attribution_pipeline.core.window import Window, describe_days
from attribution_pipeline.events.files import DataDays
from attribution_pipeline.events.log import Traits
from attribution_pipeline.results.evidence import Coverage, spelling_days
from attribution_pipeline.settings import Settings
from attribution_pipeline.warehouse import tables as t
from attribution_pipeline.warehouse.files import digest
from attribution_pipeline.warehouse.sources import Sources, reading_settings
from attribution_pipeline.warehouse.store import Recipe, Store
from attribution_pipeline.warehouse.tables import Table

# In the order of building.
UPSTREAM = {
    t.RAW_EVENTS: (),
    t.CHANNEL_SPEND: (t.RAW_EVENTS,),
    t.JOURNEYS: (t.RAW_EVENTS,),
    t.PATHS: (t.JOURNEYS,),
    t.MODEL_EVALUATION: (t.PATHS,),
    t.TRANSITION_COUNTS: (t.PATHS, t.MODEL_EVALUATION),
    t.MARKOV_MODEL: (t.TRANSITION_COUNTS,),
    t.REMOVAL_EFFECTS: (t.MARKOV_MODEL,),
    t.TIME_TO_EVENT: (t.RAW_EVENTS,),
    t.CONVERSION_CREDIT: (t.JOURNEYS, t.REMOVAL_EFFECTS),
    t.ATTRIBUTION_REPORT: (t.REMOVAL_EFFECTS, t.PATHS, t.JOURNEYS, t.TIME_TO_EVENT, t.CHANNEL_SPEND),
}
_CUTTING = ("input.timezone", "channels", "journeys")
_SETTINGS = {
    t.CHANNEL_SPEND: ("channels",),
    t.JOURNEYS: _CUTTING,
    t.PATHS: ("schedule.window_days",),
    t.TRANSITION_COUNTS: ("model.order",),
    t.REMOVAL_EFFECTS: ("model.models",),
    t.TIME_TO_EVENT: (*_CUTTING, "schedule.window_days", "model.intervals"),
    t.CONVERSION_CREDIT: ("model",),
    t.ATTRIBUTION_REPORT: ("model",),
}
COMPANIONS = {t.RAW_EVENTS: t.COPIES, t.JOURNEYS: t.EVENT_COUNTS, t.PATHS: t.CHANNELS}
"""Small tables that are built with an asset's own."""
BY_DAY = (t.RAW_EVENTS, t.CHANNEL_SPEND, t.JOURNEYS, t.CONVERSION_CREDIT)
"""The others have a partition per window, named by its last day."""


class Recipes:
    def __init__(self, settings: Settings, events: Sources, spend: Sources) -> None:
        self.settings, self.events, self.spend = settings, events, spend
        self.traits = Traits.of(file.reading for file in events.files)
        self.event_days = list(events.by_day)
        self._data_days = DataDays.of(events.files)
        self.ledger_windows: Sequence[date] = ()
        """The windows whose removal effects are at hand, in order."""
        self._stamps: dict[tuple[Table, date], str] = {}

    @classmethod
    def stored(cls, settings: Settings, store: Store) -> "Recipes":
        return cls(
            settings, Sources.load(store.folder(t.RAW_EVENTS)), Sources.load(store.folder(t.CHANNEL_SPEND))
        )

    def window(self, last: date) -> Window:
        return Window.ending(last, self.settings.schedule.window_days)

    def days_in(self, window: Window) -> list[date]:
        """Those with events. Other days have no partition of events or journeys."""
        days = self.event_days
        return days[bisect_left(days, window.first) : bisect_right(days, window.last)]

    def raw_days(self, window: Window) -> list[date]:
        """The days whose events can change the window's journeys."""
        return self.days_in(window.widened(*self.traits.reach(self.settings)))

    def journey_days(self, windows: Iterable[Window]) -> list[date]:
        return sorted({day for it in windows for day in self.days_in(spelling_days(it, self.settings))})

    def ledger_window(self, day: date) -> date | None:
        """The newest window that holds the day."""
        newest = date.fromordinal(day.toordinal() + self.settings.schedule.window_days - 1)
        place = bisect_right(self.ledger_windows, newest)
        return self.ledger_windows[place - 1] if place and self.ledger_windows[place - 1] >= day else None

    def coverage(self, window: Window) -> Coverage:
        return Coverage.of(window, self._data_days, self.traits, self.settings)

    def has_events_on(self, day: date) -> bool:
        days = self._data_days.touched
        return bisect_left(days, day) < bisect_right(days, day)

    def latest(self, ends: Iterable[date]) -> date | None:
        """The newest of these windows, preferring those whose last day has events."""
        return max(ends, key=lambda day: (self.has_events_on(day), day), default=None)

    @cached_property
    def has_undated_spend(self) -> bool:
        return any(file.reading.rows_read and not file.days for file in self.spend.files)

    def inputs(self, asset: Table, day: date) -> dict[Table, list[date]]:
        """The upstream partitions that one partition reads."""
        span = Window(day, day) if asset in BY_DAY else self.window(day)
        window = self.ledger_window(day) if asset is t.CONVERSION_CREDIT else day
        inputs = {}
        for upstream in self._upstream(asset):
            if upstream is t.RAW_EVENTS:
                inputs[upstream] = self.raw_days(span)
            elif upstream is t.CHANNEL_SPEND:
                inputs[upstream] = [it for it in span.days() if it in self.spend.digests]
            else:
                inputs[upstream] = (
                    self.days_in(span) if upstream is t.JOURNEYS else [window] if window else []
                )
        return inputs

    def stamp(self, asset: Table, day: date) -> str:
        if (stamp := self._stamps.get((asset, day))) is None:
            inputs = [
                [self.stamp(table, it) for it in days] for table, days in self.inputs(asset, day).items()
            ]
            stamp = digest(asset.name, day, self._settings_stamps[asset], self._facts(asset, day), inputs)
            if asset is not t.CONVERSION_CREDIT:  # It follows `ledger_windows`.
                self._stamps[asset, day] = stamp
        return stamp

    def recipe(self, asset: Table, day: date) -> Recipe:
        inputs = [
            f"{table.name} {describe_days(days)}" for table, days in self.inputs(asset, day).items() if days
        ]
        settings = self._settings[asset]
        if asset in (t.RAW_EVENTS, t.CHANNEL_SPEND):
            sources = self.events if asset is t.RAW_EVENTS else self.spend
            inputs, settings = (
                [it.name for it in sources.by_day.get(day, ())],
                settings | reading_settings(self.settings),
            )
        return Recipe(stamp=self.stamp(asset, day), settings=settings, inputs="; ".join(inputs))

    def stale(self, store: Store, asset: Table, days: Iterable[date]) -> list[date]:
        """Those of the days that are missing or out of date."""
        stored = [store.partitions(table) for table in (asset, COMPANIONS.get(asset)) if table]
        return [
            day
            for day in days
            if any(day not in it or it[day]["stamp"] != self.stamp(asset, day) for it in stored)
        ]

    def fresh(self, store: Store, asset: Table) -> list[date]:
        stored = sorted(store.partitions(asset))
        return sorted({*stored} - {*self.stale(store, asset, stored)})

    def _upstream(self, asset: Table) -> Sequence[Table]:
        """Less what these settings do not read. Of the events, spend needs only their kind."""
        if asset is t.CHANNEL_SPEND or (
            asset is t.TIME_TO_EVENT and not self.settings.model.wants(asset.name)
        ):
            return ()
        if asset is t.TRANSITION_COUNTS and self.settings.model.order != "auto":
            return (t.PATHS,)
        return UPSTREAM[asset]

    def _facts(self, asset: Table, day: date) -> object:
        """What decides a partition besides its settings and upstream partitions."""
        if asset is t.RAW_EVENTS:
            return self.events.digests.get(day)
        if asset is t.CHANNEL_SPEND:
            return self.spend.digests.get(day), "is_visit" in self.traits.columns
        if asset in (t.JOURNEYS, t.TIME_TO_EVENT):
            return astuple(self.traits)
        if asset is t.ATTRIBUTION_REPORT:
            return astuple(self.coverage(self.window(day))), self.has_undated_spend
        return None

    @cached_property
    def _settings(self) -> dict[Table, dict[str, Any]]:
        return self._chosen(self.settings.model_dump(mode="json"))

    @cached_property
    def _settings_stamps(self) -> dict[Table, str]:
        # Without defaults, so that a release with a new setting leaves stored partitions current.
        chosen = self._chosen(self.settings.model_dump(mode="json", exclude_defaults=True))
        return {
            asset: digest({name: it for name, it in values.items() if it not in (None, {})})
            for asset, values in chosen.items()
        }

    def _chosen(self, every: dict[str, Any]) -> dict[Table, dict[str, Any]]:
        return {
            asset: {name: _setting(every, name) for name in _SETTINGS.get(asset, ())} for asset in UPSTREAM
        }


def _setting(every: dict[str, Any], name: str) -> Any:
    section, _, key = name.partition(".")
    return every.get(section, {}).get(key) if key else every.get(section)
