"""What a reader must know about a result, and what to do about it, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.cautions import ENOUGH_CONVERSIONS, FEW_CONVERSIONS, FEW_ORDERS
from attribution_pipeline.analysis.evidence import Coverage
from attribution_pipeline.analysis.phrases import MOST_NAMED, counted, first_few
from attribution_pipeline.core.limits import MAX_STATES_ONE_BY_ONE
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.window import describe_days
from attribution_pipeline.events.outcomes import STRAY_REFUND
from attribution_pipeline.models import time_to_event
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sections import INCREMENTAL
from attribution_pipeline.sources.tables import Reading

if TYPE_CHECKING:
    from attribution_pipeline.analysis.stages import Analysis

_ABSURD_SPEND, _ABSURD_REVENUE = 100, 10_000
"""No real business spends 100 times its revenue, or earns 10,000 times its spend."""


def notes(analysis: Analysis) -> list[str]:
    coverage = analysis.evidence.coverage
    return [
        *(coverage_notes(coverage) if coverage else ()),
        *_on_the_input(analysis),
        *_on_the_models(analysis),
        *_on_channels(analysis.credit),
        *_on_spend(analysis),
    ]


def coverage_notes(coverage: Coverage) -> Iterator[str]:
    if days := coverage.days_before_data:
        yield (
            f"The window starts {counted(days, 'day')} before the data does, so its totals are low. "
            "Add earlier events, or start later."
        )
    if coverage.days_without_events:
        yield (
            f"The event logs have no events on {describe_days(coverage.days_without_events)}. "
            "If people came on those days, add the missing export."
        )
    if coverage.days_without_orders:
        yield (
            f"There are touches but no orders on {describe_days(coverage.days_without_orders)}, "
            "so the orders seem to cover only part of the window. Journeys on those days count as lost, "
            "and ROAS is too low. Add the missing orders, or narrow the window with --from and --to."
        )
    if coverage.provisional:
        yield (
            "These figures can still shift a little, since visitors who log in later are joined to their "
            "earlier visits. For final figures, run this again with events that go journeys.lookback_days "
            f"past {coverage.window.last}."
        )


def _on_the_input(analysis: Analysis) -> Iterator[str]:
    evidence = analysis.evidence
    total, pathless = analysis.totals.credit[0, 0], analysis.unattributed.credit[0, 0]
    if not total:
        yield (
            "There are no conversions, so every removal effect and every credit is 0. "
            "Choose other days, or check that the input marks its conversions."
        )
    elif pathless > total / 2:
        cause = _why_pathless(analysis)
        yield f"{pathless / total:.0%} of conversions have no touch on their path. {cause}"
    elif not evidence.paths.non_conversions.any():
        yield (
            "Every journey converts, so the Markov model cannot see where people drop out. "
            "Add the journeys that did not convert."
        )
    lookback = analysis.settings.journeys.lookback_days
    if total and evidence.coverage and (days := evidence.coverage.days_of_data) < ceil(lookback):
        yield (
            f"The log has {counted(days, 'day')} up to the window's end, which is less than the "
            f"lookback of {lookback:g}. Paths lack their earlier touches, so channels that start journeys "
            "get too little. Add earlier events."
        )
    for line in evidence.reconciliation:
        if line.reason == STRAY_REFUND and line.revenue:
            yield (
                f"Refunds of {-line.revenue:,.2f} have no order in the input, and are left out. "
                "Add their orders to have them deducted."
            )
    if evidence.skipped:
        files = first_few([f"{name} ({reason})" for name, reason in evidence.skipped.items()], 20)
        yield f"Not read: {files}. If one of them holds data, export it again as CSV or Parquet."
    if quarantined := sum(len(reading.quarantined) for reading in evidence.readings):
        yield f"Unreadable rows that were quarantined: {quarantined:,}. To mend them, see quarantine.csv."
    yield from _on_odd_files(evidence.readings, analysis.settings)
    rules = analysis.settings.channels.rules if analysis.settings.channels.by == "channel" else ()
    if idle := [rule.name for rule in rules if channel_key(rule.name) not in evidence.spellings]:
        yield f"No touch matches the channel rules for: {first_few(idle)}. Add * to match part of a value."
    dropped = analysis.settings.journeys.drop_channels
    if unknown := [name for name in dropped if channel_key(name) not in evidence.spellings]:
        names = first_few(unknown)
        yield f"journeys.drop_channels names channels that no touch has: {names}. Check the names."
    if evidence.conversions is None and analysis.settings.model.intervals:
        yield (
            "A path table hides users and the spread of order values, so its intervals are too narrow. "
            "Give an event log for reliable intervals."
        )


def _why_pathless(analysis: Analysis) -> str:
    gaps = analysis.evidence.gaps() if analysis.evidence.gaps else np.zeros(0)
    if 2 * len(gaps) < analysis.unattributed.credit[0, 0]:
        return "Check that touches and conversions use the same ids and time zone."
    enough = ceil(np.quantile(gaps, 0.9, method="higher"))
    return (
        f"For {len(gaps):,} of them the last touch is older than the lookback: "
        f"journeys.lookback_days = {enough} would hold at least nine in ten of those."
    )


def _on_odd_files(readings: Sequence[Reading], settings: Settings) -> Iterator[str]:
    """Notes on files that differ from the others. The user may intend that, so it is not an error."""
    logs = [it for it in readings if it.has_touches and not settings.input.conversions]
    if any(not it.no_outcome for it in logs) and (bare := [it.name for it in logs if it.no_outcome]):
        yield (
            f"Unlike the other logs, these have no column that marks conversions: {first_few(bare)}. "
            "If they hold orders, add that column."
        )
    # With goals, it is usual that only some of them have a value.
    orders = [it for it in readings if it.has_conversions and not settings.goals]
    if any("revenue" in it.roles for it in orders) and (
        bare := [it.name for it in orders if "revenue" not in it.roles]
    ):
        yield (
            f"Unlike the other files with conversions, these have no revenue column: {first_few(bare)}. "
            "Add it, or their conversions count as worth nothing."
        )
    if settings.input.conversion_events and (flagged := [it.name for it in logs if "conversion" in it.roles]):
        yield (
            f"input.conversion_events is not used where a conversion column decides: {first_few(flagged)}. "
            'To go by the events, set columns.conversion = "".'
        )


def _on_the_models(analysis: Analysis) -> Iterator[str]:
    settings, timing = analysis.settings.model, analysis.evidence.timing
    if settings.order == "auto":
        yield (
            f"Order {analysis.order} was chosen, since remembering more touches did not clearly predict "
            f"journeys better. To keep it from changing between reports, use --order {analysis.order}."
        )
    if timing is not None and analysis.totals.credit.any() and (reason := time_to_event.declined(timing)):
        yield f"time_to_event gives no estimate: {reason}. Use the other models, or give more days of events."
    if INCREMENTAL in (settings.models or ()) and INCREMENTAL not in analysis.models:
        yield "incremental gives no estimate: no channel has spend on these days. Add it with --spend."
    if not settings.models and analysis.order > 1 and "markov_state_mean" not in analysis.models:
        yield (
            f"markov_state_mean is left out: the chain has over {MAX_STATES_ONE_BY_ONE:,} states. "
            "Use a lower --order to get it."
        )


def _on_channels(credit: pa.Table) -> Iterator[str]:
    def channels(rows: pa.ChunkedArray) -> list[str]:
        return list(dict.fromkeys(credit["channel"].filter(rows).to_pylist()))

    if excessive := channels(credit["exceeds_touched"]):
        yield (
            "A model gives these channels more than the journeys they touched earned: "
            f"{first_few(excessive)}. For them, use markov_per_journey, which never does."
        )
    thin = channels(pc.equal(credit["caution"], FEW_CONVERSIONS))
    if thin and pc.sum(credit["conversions"]).as_py():
        yield (
            f"Too little data (under {ENOUGH_CONVERSIONS} conversions touched): {first_few(thin)}. "
            "Before you judge them, take more days or group them with channels.rules."
        )
    if dominated := channels(pc.equal(credit["caution"], FEW_ORDERS)):
        names = first_few(dominated)
        yield f"A few large orders dominate the revenue of: {names}. Judge them by conversions."


def _on_spend(analysis: Analysis) -> Iterator[str]:
    spend = analysis.evidence.spend
    if spend.problem:
        yield spend.problem
    for key, gap in sorted(spend.gaps.items(), key=lambda it: -spend.amounts[it[0]])[:MOST_NAMED]:
        yield f"{analysis.name(key)} has no ROAS or CPA: {gap}. Add the spend that is missing."
    if len(spend.gaps) > MOST_NAMED:
        yield f"{len(spend.gaps) - MOST_NAMED:,} more channels have no ROAS or CPA: see no_roas_reason."
    if spend.has_totals and (coverage := analysis.evidence.coverage):
        yield f"Spend without dates is taken to be that of {coverage.window}. If it is not, add its dates."
    spent, revenue = sum(spend.amounts.values()), analysis.totals.credit[1, 0]
    if spent > 0 and revenue > 0 and not 1 / _ABSURD_REVENUE < spent / revenue < _ABSURD_SPEND:
        yield (
            f"Spend of {spent:,.2f} is absurd beside revenue of {revenue:,.2f}, so do not use ROAS or CPA. "
            "If one of them is in millionths or cents, end its column's name with micros or cents."
        )
    if unmatched := sorted(spend.amounts.keys() - {*analysis.evidence.paths.channels}):
        total = sum(spend.amounts[key] for key in unmatched)
        names = first_few([*map(analysis.name, unmatched)])
        yield f"Spend of {total:,.2f} matches no channel on a path: {names}. channels.rules can rename it."
