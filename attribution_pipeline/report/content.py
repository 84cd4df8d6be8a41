"""What the page and the exports both show, each part worked out once."""

from functools import cached_property
from operator import attrgetter

import pyarrow as pa

from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report import journey_facts
from attribution_pipeline.report.summary import Point, points
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.trend import Trend
from attribution_pipeline.settings.sections import INCREMENTAL

MOST_TOUCHES_SCORED = 2_000_000
_SEQUENCES = 10


class Content:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.evidence = analysis.evidence
        self.board = TopChannels(analysis.credit)
        self.trend = None if analysis.history is None else Trend(self.board, analysis.history)
        self.converts = bool(self.evidence.paths.conversions.sum(where=self.evidence.paths.steps.lengths > 0))
        """Whether any journey with a touch converted."""
        asked = any(model.startswith("markov") for model in self.board.models)
        self.has_chain = asked and bool(self.evidence.paths.channels)

    @cached_property
    def points(self) -> dict[str, list[Point]]:
        return {measure: points(self.board, measure) for measure in self.board.measures}

    @cached_property
    def plan(self) -> pa.Table | None:
        return self.analysis.budget_plan if INCREMENTAL in self.board.models and self.converts else None

    @cached_property
    def sequences(self) -> pa.Table | None:
        wanted = self.has_chain and self.converts and self.analysis.order > 1
        return readable.sequences(self.analysis, _SEQUENCES) if wanted else None

    @cached_property
    def evaluation(self) -> pa.Table | None:
        wanted = self.has_chain and self.converts and not self.is_too_large_to_score
        return self.analysis.evaluation if wanted else None

    @property
    def is_too_large_to_score(self) -> bool:
        """Scoring five orders takes far longer than the report, so large input gets it only on request."""
        return not self.analysis.is_evaluated and len(self.evidence.paths.steps.codes) > MOST_TOUCHES_SCORED

    @cached_property
    def path_lengths(self) -> pa.Table:
        return journey_facts.path_lengths(self.evidence.paths)

    @cached_property
    def times_to_conversion(self) -> pa.Table | None:
        conversions = self.evidence.conversions
        return (
            None
            if conversions is None or not self.converts
            else journey_facts.times_to_conversion(conversions)
        )

    @cached_property
    def channel_roles(self) -> pa.Table:
        return journey_facts.channel_roles(self.analysis)

    @cached_property
    def readings(self) -> list[str]:
        return readable.readings(self.analysis)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those that shape the figures. File locations and addresses stay out of what is passed around."""
        settings, timed = self.analysis.settings, self.evidence.conversions is not None
        names = ["model.order", "model.intervals", "model.position_weights", "model.direct_channels"]
        names += ["journeys.drop_channels", "journeys.repeats", "journeys.max_touches"]
        if timed:
            names += [
                "model.half_life_days",
                "journeys.lookback_days",
                "journeys.impression_lookback_days",
            ]
            names += ["journeys.after_conversion", "channels.by", "channels.own_domains"]
            names += ["input.timezone", "input.conversion_events"]
        names += ["plan.max_change", "plan.total_change", "plan.fixed", "plan.maximize"] * bool(self.plan)
        values = {name: attrgetter(name)(settings) for name in sorted(names)}
        values["channels.rules"] = tuple(rule.name for rule in settings.channels.rules)
        return {name: _written(value) for name, value in sorted(values.items()) if value not in (None, ())}


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )
