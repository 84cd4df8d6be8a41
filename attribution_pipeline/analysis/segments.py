"""A window's evidence, split by the values of each segment column."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.credit import CREDIT_SCHEMA
from attribution_pipeline.analysis.evidence import ENOUGH_HISTORY, Evidence
from attribution_pipeline.analysis.phrases import counted, first_few
from attribution_pipeline.analysis.spend_matching import MOST_UNCOVERED, Spend
from attribution_pipeline.core.arrays import sum_by
from attribution_pipeline.core.names import NEW, NO_SEGMENT, channel_key, usual_spellings
from attribution_pipeline.settings.report import CUSTOMER

if TYPE_CHECKING:
    from attribution_pipeline.analysis.stages import Analysis

_ADDED = pa.schema(dict.fromkeys(("segment_by", "segment", "segment_caution"), pa.string()))
SEGMENT_CREDIT_SCHEMA = pa.schema([*CREDIT_SCHEMA, *_ADDED])
FEWEST_CONVERSIONS = 50


def split(evidence: Evidence, column: str) -> list[Callable[[], Evidence]]:
    """For each value of the column, a function that gives its part of the evidence.

    Those with the most conversions come first. Values that differ only in case or spacing are one.
    """
    paths, spend = evidence.paths, _spend_by_value(evidence.spend, column)
    segment = np.zeros(0, int) if paths.shares.segment is None else paths.shares.segment
    written = [_value(it, column) or NO_SEGMENT for it in paths.segments]
    journeys = sum_by(segment, paths.shares.conversions + paths.shares.non_conversions, len(written))
    names = usual_spellings([*zip(written, journeys, strict=True), *((it, 0) for it in spend)])
    code_of = {key: code for code, key in enumerate(names)}
    code = np.array([code_of[channel_key(it)] for it in written], np.int16)
    of_entry = code[segment]
    conversions = cast(pa.Table, evidence.conversions)
    converted = code[
        pc.index_in(conversions["segments"], pa.array(paths.segments, pa.string())).to_numpy().astype(int)
    ]

    def part(number: int, key: str) -> Evidence:
        return replace(
            evidence,
            paths=paths.of_entries(np.flatnonzero(of_entry == number)),
            conversions=conversions.filter(converted == number),
            spend=_own_spend(evidence.spend, spend, column, key),
            timing=None,
            tests=None,
            segment=(column, names[key]),
        )

    sizes = np.bincount(converted, minlength=len(names))
    ranked = sorted(code_of, key=lambda key: (key == NO_SEGMENT, -sizes[code_of[key]], key))
    return [partial(part, code_of[key], key) for key in ranked]


def _value(segments: str | None, column: str) -> str | None:
    values: dict[str, str | None] = json.loads(segments or "{}")
    return next((value for name, value in values.items() if name.casefold() == column.casefold()), None)


def _spend_by_value(spend: Spend, column: str) -> dict[str, dict[str, float]]:
    """Each value's amounts by channel key. Empty unless some spend has the column."""
    if not spend.has_segments:
        return {}
    totals = (
        spend.rows().group_by(["segments", "channel_key"], use_threads=False).aggregate([("spend", "sum")])
    )
    amounts = defaultdict[str, dict[str, float]](lambda: defaultdict(float))
    for row in totals.filter(pc.field("spend_sum") != 0).to_pylist():
        amounts[_value(row["segments"], column) or NO_SEGMENT][row["channel_key"]] += row["spend_sum"]
    return {} if amounts.keys() <= {NO_SEGMENT} else amounts


def _own_spend(whole: Spend, by_value: Mapping[str, Mapping[str, float]], column: str, key: str) -> Spend:
    if not by_value:
        return replace(whole, is_shared=True) if (column.casefold(), key) == (CUSTOMER, NEW) else Spend()
    amounts = defaultdict[str, float](float)
    for channel, amount in (
        it for value, own in by_value.items() if channel_key(value) == key for it in own.items()
    ):
        amounts[channel] += amount
    unsplit = {
        channel: f"some of its spend has no {column}"
        for channel, amount in by_value.get(NO_SEGMENT, {}).items()
        if amount > MOST_UNCOVERED * whole.amounts.get(channel, 0)
    }
    return Spend(dict(amounts), whole.spellings, {**unsplit, **whole.gaps})


def caution(evidence: Evidence) -> str | None:
    """Why a segment's chain should not be trusted."""
    paths = evidence.paths
    if paths.conversions.sum(where=paths.steps.lengths > 0) < FEWEST_CONVERSIONS:
        return f"Too thin for a chain: it has under {FEWEST_CONVERSIONS} conversions with a touch."
    if not paths.non_conversions.any():
        return "Every journey in it converts, so its chain cannot see where people drop out."
    return None


def segment_credit(analysis: Analysis) -> pa.Table:
    parts = [SEGMENT_CREDIT_SCHEMA.empty_table()]
    for column, segments in analysis.segments.items():
        for value, segment in segments.items():
            rows = segment.credit
            for field, cell in zip(_ADDED, (column, value, segment.segment_caution), strict=True):
                rows = rows.append_column(field, pa.repeat(pa.scalar(cell, field.type), len(rows)))
            parts.append(rows)
    return pa.concat_tables(parts)


def history_note(analyses: Iterable[Analysis]) -> Iterator[str]:
    """One note for all the goals whose earlier conversions are too few to tell who is a new customer."""
    histories = {it.goal: it.evidence.coverage.days_of_history for it in analyses if it.evidence.coverage}
    short = {goal: days for goal, days in histories.items() if days is not None and days < ENOUGH_HISTORY}
    if short:
        goals = f" for {first_few([*map(str, short)])}" * (len(short) < len(histories))
        at_most = "at most " * (len({*short.values()}) > 1)
        yield (
            f"The log is too short to know who is new{goals}: it has {at_most}"
            f"{counted(max(short.values()), 'day')} of conversions before the window. "
            "A customer whose earlier orders are older counts as new, so the cost per new customer is too "
            "low. Add a year of earlier orders, and give the window with --from."
        )


def segment_notes(analysis: Analysis) -> Iterator[str]:
    for column, segments in analysis.segments.items():
        flagged = defaultdict[str, list[str]](list)
        for value, segment in segments.items():
            if segment.segment_caution and segment.paths.conversions.any():
                flagged[segment.segment_caution].append(value)
        for text, values in flagged.items():
            yield f"For {column} = {first_few(values)}, do not rely on Markov credit. {text}"
