"""The analysis of a scheduled window, which takes each stage from its table where that may be read."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from typing import TypeVar

import pyarrow as pa

from attribution_pipeline.analysis.credit import CREDIT_SCHEMA
from attribution_pipeline.analysis.evidence import Evidence
from attribution_pipeline.analysis.results import Earlier, Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.window import Window
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.markov.chain import Chain, numbered_states
from attribution_pipeline.markov.group_counts import GroupCounts
from attribution_pipeline.models.removal_shares import effects_of_table
from attribution_pipeline.models.splitting import Splitter
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.timings import shared_samples, timings

T = TypeVar("T")


class StoredAnalysis(Analysis):
    def __init__(self, stored: Stored, last: date, paths: Callable[[], Paths] | None = None) -> None:
        """`paths` gives the window's, if they were summed together with its neighbours'."""
        self._paths = paths
        self._stored, self.last, self.settings, self.goal = stored, last, stored.settings, stored.goal

    def _rows(self, name: str) -> pa.Table | None:
        return self._stored.window_rows(name, self.last) if self._stored.has(name, self.last) else None

    @cached_property
    def spellings(self) -> dict[str, str]:
        return {
            row["channel_key"]: row["channel"]
            for row in self._stored.window_rows("channels", self.last).to_pylist()
        }

    @cached_property
    def evidence(self) -> Evidence:  # type: ignore[override]
        window, timing = self._stored.recipes.window(self.last), self._rows("time_to_event")
        return self._stored.evidence(window, self.paths, self.spellings, timing or None)

    @cached_property
    def paths(self) -> Paths:
        return (self._paths or next(self._stored.paths([self._stored.recipes.window(self.last)])))()

    @cached_property
    def evaluation(self) -> pa.Table:
        return self._rows("model_evaluation") or super().evaluation

    @property
    def is_evaluated(self) -> bool:
        return bool(self._rows("model_evaluation"))

    @cached_property
    def transition_counts(self) -> pa.Table:
        return super().transition_counts if (rows := self._rows("transition_counts")) is None else rows

    def group_counts(self) -> GroupCounts:
        if not self._stored.has("transition_counts", self.last):
            return super().group_counts()
        return GroupCounts.from_table(self._stored.window_rows("group_counts", self.last), self.order)

    @cached_property
    def chain(self) -> Chain:
        return Chain.from_model(rows) if (rows := self._rows("markov_model")) else super().chain

    @cached_property
    def effects(self) -> dict[str, Floats]:
        rows = self._rows("removal_effects")
        return effects_of_table(rows, self.paths.channels) if rows else super().effects

    @cached_property
    def incremental_effects(self) -> pa.Table:
        return super().incremental_effects if (rows := self._rows("incremental_effects")) is None else rows

    @cached_property
    def budget_plan(self) -> pa.Table:
        return super().budget_plan if (rows := self._rows("budget_plan")) is None else rows

    @cached_property
    def credit(self) -> pa.Table:
        if not self._stored.has("attribution_report", self.last):
            return super().credit
        return self._stored.store.read("attribution_report", [self.last]).select(CREDIT_SCHEMA.names)

    @cached_property
    def segment_credit(self) -> pa.Table:
        if not self._stored.has("attribution_report", self.last):
            return super().segment_credit
        return self._stored.store.read("segment_credit", [self.last])

    @cached_property
    def history(self) -> pa.Table:  # type: ignore[override]
        return history_until(self._stored, self.last)


class ConversionsOnly(StoredAnalysis):
    """Its paths are only those that converted. Credit needs no others once the chain is stored."""

    @cached_property
    def timed_splitter(self) -> Splitter:
        stored = self._stored
        channels = numbered_states(stored.window_rows("transition_counts", self.last))[0].names
        conversions = stored.conversions(stored.recipes.window(self.last).days())
        return Splitter.of_conversions(conversions, channels, self.settings.model)

    @cached_property
    def splitter(self) -> Splitter:
        return self.timed_splitter

    @cached_property
    def paths(self) -> Paths:
        return self.splitter.paths


def stored_results(stored: Stored, last: date) -> Results:
    analyses = (StoredAnalysis(stored.of_goal(goal), last) for goal in stored.settings.goal_names)
    return Results(analyses, partial(window_before, stored.recipes, stored.asset("attribution_report"), last))


def window_before(recipes: Recipes, report: Asset, last: date) -> Earlier | None:
    """The latest stored window that ends before this one starts."""
    ends = [day for day in recipes.fresh(report) if day < recipes.window(last).first]
    if not ends:
        return None
    credit, segment_credit = (recipes.store.read(it, [max(ends)]) for it in (report.name, "segment_credit"))
    coverages = {it: recipes.coverage(recipes.window(max(ends)), it) for it in recipes.settings.goal_names}
    return Earlier(credit, segment_credit, coverages)


def analysis_of_days(stored: Stored, window: Window, with_timing: bool) -> Analysis:
    """The analysis of any run of days, from the stored journeys."""
    timing = next(timings(stored, shared_samples(stored, [window]), [window])) if with_timing else None
    paths = next(stored.paths([window]))()
    return Analysis(stored.evidence(window, paths, stored.spellings(window), timing), stored.settings)


def history_until(stored: Stored, last: date) -> pa.Table:
    ends = [day for day in stored.recipes.fresh(stored.asset("attribution_report")) if day <= last]
    return stored.store.read("attribution_report", ends).select(CREDIT_SCHEMA.names)


def each_window(
    stored: Stored, ends: list[date], stage: Callable[[StoredAnalysis], T], with_paths: bool = False
) -> Iterator[T]:
    """Runs the stage for each window. It must ask `with_paths` if it needs those that did not convert."""
    if not with_paths:
        return stored.each(lambda last: stage(ConversionsOnly(stored, last)), ends)
    windows = zip(ends, stored.paths([*map(stored.recipes.window, ends)]), strict=True)
    return stored.each(lambda it: stage(StoredAnalysis(stored, *it)), windows)
