"""What the page and the exports both show, each part worked out once."""

from collections import defaultdict
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.cautions import revenue_verdicts
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.limits import MAX_CHANNELS
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.decisions.tables import TEST
from attribution_pipeline.report import journey_facts
from attribution_pipeline.report.campaigns import campaign_credit
from attribution_pipeline.report.top_channels import Record, TopChannels
from attribution_pipeline.settings.sections import INCREMENTAL, TIME_TO_EVENT

MOST_TOUCHES_SCORED = 2_000_000
_SEQUENCES = 10


class Content:
    """The tables and figures of one goal, or of one segment of a goal."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.evidence = analysis.evidence
        self.credit = TopChannels(analysis.credit, MAX_CHANNELS)
        self.converts = bool(self.evidence.paths.conversions.sum(where=self.evidence.paths.steps.lengths > 0))
        """Whether any journey with a touch converted."""
        asked = any(model.startswith("markov") for model in self.credit.models)
        self.has_chain = asked and bool(self.evidence.paths.channels)

    @cached_property
    def plan(self) -> pa.Table | None:
        return plan_of(self.analysis)

    @cached_property
    def tested(self) -> set[str]:
        rows = self.analysis.incremental_effects.to_pylist() if INCREMENTAL in self.credit.models else []
        return {row["channel_key"] for row in rows if row["evidence"] == TEST}

    def verdicts(self, measure: str) -> dict[str, str | None]:
        """Whether the timing model bears out each channel's credit. Empty unless the headline is Markov."""
        if self.credit.headline != "markov" or TIME_TO_EVENT not in self.credit.models:
            return {}
        if measure == "revenue":
            return dict(zip(self.evidence.paths.channels, revenue_verdicts(self.analysis), strict=True))
        return {key: row["verdict"] for key, row in self.credit.of("markov").items()}

    @cached_property
    def history(self) -> pa.Table | None:
        """The stored windows of the headline model."""
        stored = self.analysis.history
        return (stored and stored.filter(pc.equal(stored["model"], self.credit.headline))) or None

    @cached_property
    def campaigns(self) -> pa.Table | None:
        wanted = self.converts and self.analysis.settings.channels.by != "campaign"
        daily = self.analysis.daily_credit if wanted else None
        # A segment's daily credit can hold the spend of every segment.
        if daily and self.evidence.segment:
            daily = daily.set_column(daily.column_names.index("spend"), "spend", pa.repeat(0.0, len(daily)))
        return campaign_credit(daily, self.credit) if daily else None

    def campaigns_by_channel(self, most: int) -> dict[str, list[Record]]:
        rows = defaultdict(list)
        for row in self.campaigns[:most].to_pylist() if self.campaigns else ():
            rows[row["channel"]].append(row)
        return rows

    @cached_property
    def distinct_paths(self) -> tuple[Sequences, dict[str, Floats]]:
        return readable.distinct_paths(self.evidence.paths)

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
        """Whether to skip comparing Markov orders, which on large input takes longer than the report."""
        return not self.analysis.is_evaluated and len(self.evidence.paths.steps.codes) > MOST_TOUCHES_SCORED

    @cached_property
    def path_lengths(self) -> pa.Table:
        return journey_facts.path_lengths(self.evidence.paths)

    @cached_property
    def times_to_conversion(self) -> pa.Table | None:
        if self.evidence.conversions is None or not self.converts:
            return None
        return journey_facts.times_to_conversion(self.evidence.conversions)

    @cached_property
    def channel_roles(self) -> pa.Table:
        return journey_facts.channel_roles(self.analysis)

    @cached_property
    def readings(self) -> list[str]:
        return readable.readings(self.analysis)

    @cached_property
    def settings(self) -> dict[str, str]:
        """The settings that shape the figures. Reports get shared, so paths and addresses are left out."""
        settings, timed = self.analysis.settings, self.evidence.conversions is not None
        names = ["model.order", "model.intervals", "model.position_weights", "model.direct_channels"]
        names += ["journeys.drop_channels", "journeys.repeats", "journeys.max_touches"]
        if timed:
            names += ["model.half_life_days", "journeys.lookback_days", "journeys.after_conversion"]
            names += ["journeys.impression_lookback_days", "channels.by", "channels.own_domains"]
            names += ["input.timezone", "input.conversion_events"]
        names += ["plan.max_change", "plan.total_change", "plan.fixed", "plan.maximize"] * bool(self.plan)
        values = {name: attrgetter(name)(settings) for name in names}
        values["channels.rules"] = tuple(rule.name for rule in settings.channels.rules)
        return {name: _written(value) for name, value in sorted(values.items()) if value not in (None, ())}


def plan_of(analysis: Analysis) -> pa.Table | None:
    return analysis.budget_plan if INCREMENTAL in analysis.models and analysis.totals.credit.any() else None


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
