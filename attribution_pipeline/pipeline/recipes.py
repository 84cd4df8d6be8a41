"""What each partition is built from. Its stamp is a hash of that, so a stored one is stale if they differ."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache
from typing import Any

from attribution_pipeline.analysis.evidence import Coverage
from attribution_pipeline.analysis.lift_tests import Reported, by_last_day, with_goals
from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.window import Window, describe_days
from attribution_pipeline.events.goals import supplying_files
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.log_files import DataDays
from attribution_pipeline.events.strays import usual_span
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.partitions import between
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.warehouse.input_files import InputRecord
from attribution_pipeline.warehouse.project import READER_VERSION, Project
from attribution_pipeline.warehouse.store import Recipe, Store


class Versions:
    """A version of each asset's code and settings, upstream assets' included. It needs no data."""

    def __init__(self, project: Project) -> None:
        self._project, self._values = project, project.settings.model_dump(mode="json")
        self.settings, self.code, self.whole = cache(self._settings), cache(self._code), cache(self._whole)

    def _settings(self, asset: Asset) -> dict[str, Any]:
        """The settings that an asset uses, defaults included, so that a new default makes it stale."""
        names = (name.partition(".") for name in asset.settings)
        own = {
            section + dot + key: self._values[section][key] if key else self._values[section]
            for section, dot, key in names
        }
        return own | (self._project.reading_settings if asset.reads_files else {})

    def _code(self, asset: Asset) -> str:
        upstream = [self.code(dep.asset) for dep in asset.deps]
        return digest(asset.code_version, READER_VERSION * asset.reads_files, upstream)[:8]

    def _whole(self, asset: Asset) -> str:
        upstream = [self.whole(dep.asset) for dep in asset.deps_under(self._project.settings)]
        return f"{asset.code_version}-{digest(self.code(asset), self.settings(asset), upstream)[:8]}"


class Recipes:
    """What each partition would be built from, given the present input files and store."""

    def __init__(self, project: Project, store: Store, inputs: InputRecord) -> None:
        self.project, self.store, self.inputs = project, store, inputs
        self.settings: Settings = project.settings
        self.versions = Versions(project)
        self.traits = Traits.of(file.reading for file in inputs.events.files)
        self.event_days: list[date] = [*inputs.events.digests]
        self.spend_days: list[date] = [*inputs.spend.digests]
        self.stamp, self.filled, self.fresh = cache(self._stamp), cache(self._filled), cache(self._fresh)
        self._data_days = cache(self._find_data_days)

    def __reduce__(self) -> tuple[object, ...]:
        """Its caches cannot be sent to a worker."""
        return Recipes, (self.project, self.store, self.inputs)

    @cached_property
    def tests(self) -> dict[date, Reported]:
        return by_last_day(with_goals(self.inputs.tests, self.settings))

    @cached_property
    def usual_days(self) -> Window | None:
        return usual_span(self.inputs.events.files)

    @cached_property
    def ends(self) -> list[date]:
        """The days on which windows end: the scheduled ones, from the first event to the last."""
        scheduled, usual = self.project.scheduled(), self.usual_days
        days = (
            between(self.event_days, Window(usual.first, min(usual.last, self.project.yesterday())))
            if usual
            else []
        )
        return Window(max(scheduled.first, days[0]), min(scheduled.last, days[-1])).days() if days else []

    @cached_property
    def newest(self) -> date | None:
        return self.latest(self.ends)

    @property
    def days_of_windows(self) -> Window:
        return (
            Window(self.window(self.ends[0]).first, self.ends[-1])
            if self.ends
            else Window(date.max, date.min)
        )

    def window(self, last: date) -> Window:
        return Window.ending(last, self.settings.schedule.window_days)

    def at_once(self, days: int) -> int:
        """How many tasks run side by side, if each works on the events of so many days."""
        return self.settings.compute.at_once(days * max(self.inputs.events.rows_by_day.values(), default=0))

    def coverage(self, window: Window, goal: GoalName = None) -> Coverage:
        return Coverage.of(window, self._data_days(goal), self.traits, self.settings.for_goal(goal))

    def has_events_on(self, day: date) -> bool:
        return bool(between(self._data_days(None).touched, Window(day, day)))

    def latest(self, ends: Iterable[date]) -> date | None:
        """The newest of these windows, preferring those whose last day has events."""
        return max(ends, key=lambda day: (self.has_events_on(day), day), default=None)

    def inputs_of(self, asset: Asset, day: date) -> dict[Asset, list[date]]:
        """The upstream partitions that one partition reads."""
        return {dep.asset: dep.days.of(self, dep.asset, day) for dep in asset.deps_under(self.settings)}

    def recipe(self, asset: Asset, day: date) -> Recipe:
        inputs = [
            f"{it.name} {describe_days(days)}" for it, days in self.inputs_of(asset, day).items() if days
        ]
        code, settings = self.versions.code(asset), self.versions.settings(asset)
        return Recipe(stamp=self.stamp(asset, day), code=code, settings=settings, inputs="; ".join(inputs))

    def stale(self, asset: Asset, days: Iterable[date]) -> list[date]:
        """Those of the days that are missing or out of date."""
        stored = [self.store.partitions(table.name) for table in asset.tables]
        return [
            day
            for day in days
            if any(day not in it or it[day]["stamp"] != self.stamp(asset, day) for it in stored)
            or not asset.is_intact(self, day)
        ]

    def is_only_older(self, asset: Asset, day: date) -> bool:
        """Whether the partition is stale just because an earlier release built it."""
        stored = self.store.partitions(asset.name).get(day)
        is_older = stored is not None and stored.get("code") != self.versions.code(asset)
        return bool(stored and is_older and _agree(stored["settings"], self.versions.settings(asset)))

    def _find_data_days(self, goal: GoalName) -> DataDays:
        """A stray row must not make a window look covered, or final."""
        files, usual = self.inputs.events.files, self.usual_days or Window(date.min, date.max)
        days = DataDays.of(files, supplying_files(files, goal, self.settings))
        sales = Counter({day: count for day, count in days.sales.items() if day in usual})
        return DataDays(between(days.touched, usual), sales)

    def _filled(self, asset: Asset) -> list[date]:
        return asset.partitions.filled(self)

    def _fresh(self, asset: Asset) -> list[date]:
        stored = sorted(self.store.partitions(asset.name).keys() & asset.partitions.every(self))
        return sorted({*stored} - {*self.stale(asset, stored)})

    def _stamp(self, asset: Asset, day: date) -> str:
        inputs = [
            [self.stamp(upstream, it) for it in days] for upstream, days in self.inputs_of(asset, day).items()
        ]
        return digest(asset.name, day, self.versions.whole(asset), asset.also_depends_on(self, day), inputs)


def _agree(old: object, new: object) -> bool:
    """Whether the old and new settings are equal in the keys that both releases have."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return all(_agree(old[key], new[key]) for key in old.keys() & new.keys())
    return old == new or [old] == new
