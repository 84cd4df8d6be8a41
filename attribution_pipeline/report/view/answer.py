"""The answer that every output opens with: what happened, what to do, and how sure that is.

It is made from stored tables alone, so Dagster can show it without running any model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.analysis.comparison import FELL, NEW, ROSE, STOPPED, Comparison
from attribution_pipeline.core.names import BASELINE, UNATTRIBUTED
from attribution_pipeline.core.text import listed
from attribution_pipeline.decisions.advice import Recommendation, recommendation, unit_of, with_interval
from attribution_pipeline.models.timing.verdict import LESS
from attribution_pipeline.report.names import Names
from attribution_pipeline.report.top_channels import NO_CHANNEL, Record, TopChannels
from attribution_pipeline.report.view.changes import earlier_days, main_cause, real_changes
from attribution_pipeline.report.wording import amount, meaning_of_credit, percent
from attribution_pipeline.settings.sections import INCREMENTAL, TIME_TO_EVENT

HEADINGS = ("What happened", "What to do", "How sure")
_MANY_UNATTRIBUTED = 0.1
_MOST_NAMED = 3
_VERBS = {
    NEW: " is new, and is credited with",
    STOPPED: " stopped, and its credit fell by",
    ROSE: "'s credit rose by",
    FELL: "'s credit fell by",
}


class Answer(NamedTuple):
    happened: list[str]
    to_do: list[str]
    how_sure: list[str]

    @property
    def parts(self) -> list[tuple[str, list[str]]]:
        return [(heading, part) for heading, part in zip(HEADINGS, self, strict=True) if part]


def answer_of(happened: list[str], credit: TopChannels, plan: pa.Table | None, measure: str) -> Answer:
    """Adds the advice to what happened.

    `credit` and `plan` are always those of the plan's goal, so that every view gives the same advice.
    """
    return Answer(happened, *_what_to_do(credit, plan, measure)[:2])


def what_happened(credit: TopChannels, comparison: Comparison | None, measure: str) -> list[str]:
    sentences = [_totals(credit)]
    if comparison:
        sentences += _since(credit, comparison, measure)
    elif credit.total(measure):
        sentences += _paid_part(credit, measure) if INCREMENTAL in credit.models else _reach(credit, measure)
    row = credit.of(credit.headline).get(UNATTRIBUTED)
    if row and (share := row[measure] / (credit.total(measure) or 1)) >= _MANY_UNATTRIBUTED:
        sentences.append(f"{percent(share)} of {measure} came with no tracked touch.")
    return sentences


def _what_to_do(credit: TopChannels, plan: pa.Table | None, measure: str) -> Recommendation:
    measure = measure if measure in credit.measures else "conversions"
    if not credit.total("conversions"):
        return Recommendation(
            ["Choose other days, or check that the input marks its conversions."],
            ["With no conversions, no channel can be judged."],
            [],
        )
    if plan and INCREMENTAL in credit.models:
        return worded_plan(plan, measure)
    remedy = (
        "add incremental to the models" if credit.total("spend") else "add each channel's spend with --spend"
    )
    to_do = ["Do not move budget on credit alone.", f"For a plan and a test to run, {remedy}."]
    how_sure = [
        "Only a lift test shows what a channel causes.",
        "The logs show only which channels people met before they converted.",
    ]
    if doubted := _most_doubted(credit):
        name, unit = credit.names.in_sentence(doubted[0]["channel"]), unit_of(measure)
        to_do.insert(0, f"Test {name} first: keep it from a random group of people.")
        credited, timed = (with_interval(row, measure, unit=unit) for row in doubted)
        how_sure.append(f"{name}'s share of the journeys is {credited}, but by their timing it adds {timed}.")
    return Recommendation(to_do, how_sure, [])


def worded_plan(plan: pa.Table, measure: str) -> Recommendation:
    return recommendation(plan, measure, Names(plan["channel"].to_pylist()).in_sentence)


def _totals(credit: TopChannels) -> str:
    count, revenue, spend = map(credit.total, ("conversions", "revenue", "spend"))
    number = amount(count) if count else "no"
    parts = ["There was 1 conversion" if number == "1" else f"There were {number} conversions"]
    parts += [f"worth {amount(revenue)}"] * bool(revenue) + [f"on spend of {amount(spend)}"] * bool(spend)
    return f"{', '.join(parts)}."


def _paid_part(credit: TopChannels, measure: str) -> Iterator[str]:
    rest, total = credit.of(INCREMENTAL)[BASELINE], credit.total(measure)
    ends = {"": "", "_low": "_high", "_high": "_low"}
    paid = {
        measure + ours: None if (value := rest[measure + theirs]) is None else max(total - value, 0)
        for ours, theirs in ends.items()
    }
    yield f"The paid channels added an estimated {with_interval(paid, measure, unit=unit_of(measure))}."


def _reach(credit: TopChannels, measure: str) -> Iterator[str]:
    """The channels on most converting paths. Like the totals, these are exact counts and not estimates."""
    touched = f"touched_{measure}"
    rows = credit.channels.select(["channel", touched]).sort_by([(touched, "descending")])[:_MOST_NAMED]
    if counts := [
        f"{amount(row[touched])} {'' if place else 'came '}after {credit.names.in_sentence(row['channel'])}"
        for place, row in enumerate(rows.to_pylist())
        if row[touched]
    ]:
        yield f"Of {'that revenue' if measure == 'revenue' else 'those'}, {listed(counts)}."


def _since(credit: TopChannels, comparison: Comparison, measure: str) -> Iterator[str]:
    before, now = sum(comparison.table[f"{measure}_before"].to_pylist()), credit.total(measure)
    direction = (
        "up from" if round(now - before, 6) > 0 else "down from" if round(now - before, 6) else "level with"
    )
    subject = "Revenue is" if measure == "revenue" else "Conversions are"
    yield f"{subject} {direction} {amount(before)} in {earlier_days(comparison)}."
    if comparison.table[f"{measure}_movement"].null_count:
        yield "Without intervals, any channel's change may be chance."
        yield from comparison.cautions
    elif not (rows := real_changes(comparison, measure)):
        yield "No channel moved beyond chance."
    else:
        yield from _changes(rows, comparison, measure)
        yield meaning_of_credit(credit.headline)
        yield from comparison.cautions


def _changes(rows: list[Record], comparison: Comparison, measure: str) -> Iterator[str]:
    """Sentences on the `rows`, which are the changes beyond chance, the largest first."""
    movement, every = f"{measure}_movement", comparison.table["channel"].to_pylist()
    channels = sum(name not in NO_CHANNEL for name in every)
    # Where most channels move the same way they are counted, since the largest would move most anyway.
    for way in (ROSE, FELL):
        if len(together := [row for row in rows if row[movement] == way]) > max(channels / 2, 2):
            rows = [row for row in rows if row[movement] != way]
            whom = f"{len(together):,} of {channels:,} channels"
            yield f"Credit {way} beyond chance for {whom}{_reason(together, measure)}."
    # A channel that starts or stops is named first, whatever its size.
    rows = sorted(rows, key=lambda row: row[movement] not in (NEW, STOPPED))
    most = _MOST_NAMED + (len(rows) == _MOST_NAMED + 1)
    for row in rows[:most]:
        change, *ends = (abs(row[f"{measure}_change{side}"]) for side in ("", "_low", "_high"))
        size = with_interval(
            {"it": change, "it_low": min(ends), "it_high": max(ends)}, "it", unit=unit_of(measure)
        )
        reason = _reason([row], measure) * (row[movement] in (ROSE, FELL))
        yield f"{Names(every).in_sentence(row['channel'])}{_VERBS[row[movement]]} {size}{reason}."
    if rows:
        more = f", as are {len(rows) - most:,} more" * (len(rows) > most)
        yield f"{'These changes are' if rows[1:] else 'That is'} beyond chance{more}."


def _reason(rows: list[Record], measure: str) -> str:
    return f", mostly from {cause}" if (cause := main_cause(rows, measure)) else ""


def _most_doubted(credit: TopChannels) -> tuple[Record, Record] | None:
    """The Markov and timing rows of the largest channel whose credit the timing does not bear out."""
    doubted = (row for row in credit.ranked("conversions", "markov") if row["verdict"] == LESS)
    row = next(doubted, None)
    return (row, credit.of(TIME_TO_EVENT)[row["channel_key"]]) if row else None
