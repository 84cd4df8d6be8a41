"""Every model on one window. Each stage runs when it is first needed."""

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest
from typing import Self, cast

import numpy as np
import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.analysis import segments
from attribution_pipeline.analysis.credit import credit_table
from attribution_pipeline.analysis.daily import daily_credit, with_days
from attribution_pipeline.analysis.evidence import Evidence
from attribution_pipeline.analysis.notes import notes
from attribution_pipeline.core.arrays import Bools, Floats
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import CONVERSION, NULL, START
from attribution_pipeline.core.threads import all_in_threads, both
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.markov.chain import Chain, probabilities
from attribution_pipeline.markov.counting import Walks, walk
from attribution_pipeline.markov.group_counts import GroupCounts
from attribution_pipeline.models import time_to_event
from attribution_pipeline.models.estimate import Estimate
from attribution_pipeline.models.evaluation import chosen_order, evaluate
from attribution_pipeline.models.removal_shares import REMOVALS, removal_effects, removal_estimates
from attribution_pipeline.models.rules import CHAIN_RULES, RULES, TIMED_RULES
from attribution_pipeline.models.splitting import Splitter
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sections import INCREMENTAL, MODELS, TIME_TO_EVENT

NEED_TIMES = {*TIMED_RULES, TIME_TO_EVENT}
_PATHS_WORTH_A_THREAD = 100_000


class Analysis:
    """The stages, in order. A project overrides those that it has stored."""

    history: pa.Table | None = None
    """For a project: the credit table of its stored windows, up to this one."""

    def __init__(self, evidence: Evidence, settings: Settings) -> None:
        self.evidence, self.settings, self.goal = evidence, settings, evidence.goal
        if evidence.conversions is None and (asked := NEED_TIMES & {*(settings.model.models or ())}):
            raise InputError(
                f"{min(asked)} needs the time of each touch, and a path table has none. "
                "Leave it out of the models, or give an event log."
            )

    @cached_property
    def paths(self) -> Paths:
        return self.evidence.paths

    @cached_property
    def evaluation(self) -> pa.Table:
        return evaluate(self.paths)

    @cached_property
    def order(self) -> int:
        order = self.settings.model.order
        return chosen_order(self.evaluation) if order == "auto" else order

    @cached_property
    def walks(self) -> Walks:
        return walk(self.paths, self.order)

    @cached_property
    def chain(self) -> Chain:
        return self.walks.chain

    def group_counts(self) -> GroupCounts:
        return self.walks.counts_by_group()

    @cached_property
    def transition_counts(self) -> pa.Table:
        return self.chain.counts()

    @cached_property
    def markov_model(self) -> pa.Table:
        return probabilities(self.transition_counts)

    @cached_property
    def effects(self) -> dict[str, Floats]:
        return removal_effects(self.chain, self.settings.model)

    @cached_property
    def incremental_effects(self) -> pa.Table:
        evidence, spend = self.evidence, self.evidence.spend
        if not spend.is_any:
            return decisions.EFFECTS_SCHEMA.empty_table()
        conversions, revenue = self.totals.credit[:, 0]
        last_touch = self.splitter.estimate("last_touch", None, intervals=False).credit
        logs = decisions.Logs(conversions, revenue, self.paths.channels, self.touched[0], last_touch)
        if coverage := evidence.coverage:
            logs = replace(
                logs,
                timing=evidence.timing,
                orders_per_buyer=decisions.orders_per_buyer(cast(pa.Table, evidence.conversions)["user_id"]),
                empty_days=coverage.days_before_data + len(coverage.days_without_events),
            )
        window = coverage.window if coverage else None
        return decisions.incremental_effects(
            window, spend.amounts, logs, evidence.tests, self.name, spend.gaps
        )

    @cached_property
    def budget_plan(self) -> pa.Table:
        return decisions.budget_plan(self.incremental_effects, self.settings.plan)

    @cached_property
    def credit(self) -> pa.Table:
        # The chain and the totals of converting paths are the two slow steps, and neither needs the other.
        if len(self.paths.steps) > _PATHS_WORTH_A_THREAD and not self.evidence.segment:
            both(
                lambda: [*map(self.estimate, REMOVALS.keys() & self.models)],
                lambda: (self.touched, self.totals),
                self.settings.compute.side_by_side,
            )
        return credit_table(self)

    @cached_property
    def segments(self) -> "dict[str, dict[str, Analysis]]":
        """For each segment column, an analysis of each value's journeys."""
        columns = () if self.evidence.segment else self.settings.report.segments
        # Each column's largest part starts first, so that no thread is left with a long task at the end.
        ranks = zip_longest(*(segments.split(self.evidence, column) for column in columns))
        parts = [part for rank in ranks for part in rank if part]

        def credited(part: Callable[[], Evidence]) -> Analysis:
            analysis = Analysis(part(), self.settings)
            _ = analysis.credit
            analysis.release_memory()
            return analysis

        if parts:
            self.release_memory()
        found: dict[str, dict[str, Analysis]] = {column: {} for column in columns}
        for analysis in all_in_threads(credited, parts, self.settings.compute.side_by_side):
            column, value = cast(tuple[str, str], analysis.evidence.segment)
            found[column][value] = analysis
        return found

    def release_memory(self) -> None:
        """Forgets the largest stages, which are made again if they are asked for."""
        vars(self).pop("walks", None)
        self.paths.release_memory()

    @property
    def segment_caution(self) -> str | None:
        return segments.caution(self.evidence) if self.evidence.segment else None

    @cached_property
    def segment_credit(self) -> pa.Table:
        return segments.segment_credit(self)

    @cached_property
    def daily_credit(self) -> pa.Table | None:
        """None for a path table."""
        evidence = self.evidence
        if evidence.coverage is None:
            return None
        spend, effects = with_days(evidence.spend.rows(), evidence.coverage.window), self.effects["markov"]
        names = {**evidence.spend.spellings, **evidence.spellings}
        return daily_credit(
            self.goal, evidence.conversions, self.paths.channels, effects, spend, names, self.settings.model
        )

    @cached_property
    def notes(self) -> list[str]:
        return notes(self)

    @property
    def is_evaluated(self) -> bool:
        """Whether the evaluation costs nothing more."""
        return self.settings.model.order == "auto"

    def checked(self) -> Self:
        if problem := self.evidence.imbalance(self.credit):
            raise InputError(
                f"The figures do not add up, so none are given. {problem} Please report this as a fault."
            )
        return self

    def name(self, key: str) -> str:
        """A channel key as the input spells it."""
        return self.evidence.spellings.get(key) or self.evidence.spend.spellings.get(key, key)

    def spelling(self, key: str) -> str:
        """A channel's name inside a path, changed if it could be read as two steps or as (start)."""
        name = self.name(key).replace(">", "＞")
        return f"{name} channel" if name != key and name in (START, CONVERSION, NULL) else name

    @cached_property
    def models(self) -> list[str]:
        """The models that were asked for, or all of them, except those that this input cannot support."""
        timing = self.evidence.timing
        unavailable = set(NEED_TIMES) if self.evidence.conversions is None else set()
        if timing is None or time_to_event.declined(timing):
            unavailable.add(TIME_TO_EVENT)
        if self.evidence.segment or not self.evidence.spend.is_any:
            unavailable.add(INCREMENTAL)
        wanted = self.settings.model.models or MODELS
        if "markov_state_mean" in wanted and "markov_state_mean" not in self.effects:
            unavailable.add("markov_state_mean")
        return [model for model in wanted if model not in unavailable]

    @cached_property
    def totals(self) -> Estimate:
        """The window's conversions and revenue, as the credit of a single channel."""
        return self._sum(np.ones(len(self.paths.steps), bool))

    @cached_property
    def unattributed(self) -> Estimate:
        return self._sum(self.paths.steps.lengths == 0)

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.paths, self.settings.model)

    @cached_property
    def touched(self) -> Floats:
        """The conversions and revenue of the journeys that contain each channel."""
        return self.splitter.touched(self.splitter.outcomes)

    @cached_property
    def timed_splitter(self) -> Splitter:
        evidence = self.evidence
        return Splitter.of_conversions(evidence.conversions, evidence.paths.channels, self.settings.model)

    @cached_property
    def timing(self) -> tuple[Estimate, Floats]:
        """The time_to_event model's credit, and each channel's delay."""
        paths = self.paths
        return time_to_event.timing_estimate(
            self.evidence.timing, paths, self.touched, self._sum(paths.steps.lengths > 0)
        )

    def estimate(self, model: str) -> Estimate:
        """A model's credit for the channels on the paths."""
        if model in REMOVALS:
            return self._removals[model]
        if model not in RULES:
            return self.timing[0]
        splitter = self.timed_splitter if model in TIMED_RULES else self.splitter
        markov = self._removals["markov"] if model in CHAIN_RULES else None
        return splitter.estimate(model, markov, self.settings.model.intervals)

    @cached_property
    def _removals(self) -> dict[str, Estimate]:
        attributed = np.array([self.chain.conversions.sum(), self.chain.revenue.sum()])
        counts = self.group_counts() if self.settings.model.intervals else None
        return removal_estimates(self.effects, attributed, counts)

    def _sum(self, chosen: Bools) -> Estimate:
        paths = self.paths
        total = np.array([[paths.conversions.sum(where=chosen)], [paths.revenue.sum(where=chosen)]])
        if not self.settings.model.intervals:
            return Estimate(total)
        by_group = np.array([paths.by_group(measure) @ chosen for measure in ("conversions", "revenue")])
        return Estimate(total, total - by_group.T[:, :, None])
