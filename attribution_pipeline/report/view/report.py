"""A report's views: its sections for one goal, one segment and one measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.content import Content, plan_of
from attribution_pipeline.report.names import fenced
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.view.answer import Answer, answer_of, what_happened
from attribution_pipeline.report.view.blocks import Bars, Section
from attribution_pipeline.report.view.chain import chain_section
from attribution_pipeline.report.view.changes import changes_section
from attribution_pipeline.report.view.channels import channels_section
from attribution_pipeline.report.view.journeys import journeys_section
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.view.models import models_section
from attribution_pipeline.report.view.plan import incremental_bars, plan_section
from attribution_pipeline.report.view.trends import trends_section
from attribution_pipeline.report.view.trust import trust_section
from attribution_pipeline.report.wording import amount, clipped

_NEW_CUSTOMERS = "CPA here is a channel's whole spend over its new customers, so it is the cost of each."


def title_of(analysis: Analysis) -> str:
    """The analysis's goal and segment, where it has them."""
    parts = [analysis.goal and f'goal "{analysis.goal}"', " = ".join(analysis.evidence.segment or ())]
    return ", ".join(fenced(clipped(part, 100)) for part in parts if part)


def segments_of(goal: Analysis) -> list[Analysis]:
    return [segment for values in goal.segments.values() for segment in values.values()]


@dataclass(frozen=True)
class View:
    subtitle: str
    tiles: dict[str, str]
    answer: Answer
    chart: Bars | None
    notes: list[str]
    sections: list[Section]


class Report:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.credit = TopChannels(results.main.credit)
        """The credit of the plan's goal."""
        self.plan = plan_of(results.main)
        self.goals = sorted(results.analyses.values(), key=lambda goal: goal is not results.main)
        self.content = cache(Content)
        self.comparison = cache(results.compared)

    def answer(self, analysis: Analysis, measure: str = "conversions") -> Answer:
        happened = what_happened(TopChannels(analysis.credit), self.comparison(analysis), measure)
        answer = answer_of(happened, self.credit, self.plan, measure)
        whom = [title_of(self.goals[0])] if self.goals[1:] else []
        whom += ["all segments"] if analysis.evidence.segment else []
        if whom and (self.plan is not None or analysis is not self.goals[0]):
            answer.to_do.append(f"That is the advice for {' and '.join(whom)}.")
        return answer

    def view(self, analysis: Analysis, measure: str) -> View:
        content = self.content(analysis)
        credit, paths = content.credit, content.evidence.paths
        labels = Labels(credit.names, self.credit.keys)
        codes = {code for reading in content.evidence.readings for code in reading.currencies}
        currency = analysis.settings.input.currency or (codes.pop() if len(codes) == 1 else "")
        money = {
            f"{it.capitalize()}{f' ({currency})' * bool(currency)}": credit.total(it)
            for it in ("revenue", "spend")
        }
        tiles = {"Conversions": credit.total("conversions")} | {name: it for name, it in money.items() if it}
        tiles |= {
            "Journeys": paths.conversions.sum() + paths.non_conversions.sum(),
            "Channels": len(paths.channels),
        }
        window = content.evidence.coverage and content.evidence.coverage.window
        days = (
            f"{window} · {counted(len(window), 'day')}" if window else "From a path table, which has no dates"
        )
        notes = [
            analysis.segment_caution,
            _NEW_CUSTOMERS * content.evidence.spend.is_shared,
            *self.results.only(analysis.goal).notes,
        ]
        return View(
            " · ".join(filter(None, [days, title_of(analysis)])),
            {name: amount(value) for name, value in tiles.items()},
            self.answer(analysis, measure),
            incremental_bars(credit, labels, measure),
            [clipped(note, 700) for note in notes if note],
            [*filter(None, self._sections(analysis, labels, measure))],
        )

    def _sections(self, analysis: Analysis, labels: Labels, measure: str) -> Iterator[Section | None]:
        content = self.content(analysis)
        credit = content.credit
        if self.plan is not None and analysis is self.results.main:
            yield plan_section(self.plan, labels, measure)
        if credit.of(credit.headline):
            yield channels_section(content, labels, measure)
        if comparison := self.comparison(analysis):
            yield changes_section(comparison, labels, measure)
        if not analysis.evidence.segment and content.history:
            yield trends_section(content.history, labels, measure)
        if credit.total("conversions") and credit.models[1:]:
            yield models_section(credit, labels, measure)
        if content.converts:
            yield journeys_section(content, labels, measure)
        if content.has_chain:
            yield chain_section(content, labels, measure)
        if not analysis.evidence.segment:
            yield trust_section(content)
