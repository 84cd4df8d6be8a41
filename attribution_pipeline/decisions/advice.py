"""A budget plan in a few plain sentences."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from attribution_pipeline.core.text import listed
from attribution_pipeline.decisions.tables import LOGS

_MOST_NAMED = 3
_Row = dict[str, Any]


def advice(plan: pa.Table) -> list[str]:
    """What to move, what that should bring, how firm it is, and what to test next."""
    if not (rows := plan.to_pylist()):
        return ["No channel has spend on these days, so there is no budget to plan."]
    return [*_moves(rows), *_unknowns(rows), *_next_test(sorted(rows, key=lambda row: row["test_rank"]))]


def _unknowns(rows: list[_Row]) -> Iterator[str]:
    if partial := [row["channel"] for row in rows if row["spend_is_partial"]]:
        yield f"Only part of the spend of {_some(partial)} is known, so it is not moved and no test counts."
    if unlogged := [row["channel"] for row in rows if not row["is_logged"] and row["evidence"] == LOGS]:
        yield f"No journey has {_some(unlogged)}, so only a test can tell whether to move that spend."


def _moves(rows: list[_Row]) -> Iterator[str]:
    moved = sorted((row for row in rows if _change(row)), key=lambda row: -abs(_change(row)))
    if not moved:
        if sum(not row["fixed"] for row in rows) < 2:
            yield "No move is possible, since fewer than two channels are free to change."
        else:
            yield "No move is supported yet: the evidence does not show that money would do more elsewhere."
        return
    for verb, sign in (("Cut", -1), ("Raise", 1)):
        if chosen := [row for row in moved if sign * _change(row) > 0]:
            parts = [*map(_move, chosen[:_MOST_NAMED])]
            if rest := chosen[_MOST_NAMED:]:
                parts.append(f"{len(rest):,} more by {_amount(abs(sum(map(_change, rest))))}")
            yield f"{verb} {listed(parts)}."
    changes = [f"conversions by {_interval(rows[0], 'plan_conversions_change')}"]
    if any(row["incremental_revenue_high"] for row in rows):
        changes.append(f"revenue by {_interval(rows[0], 'plan_revenue_change')}")
    yield f"Over a period as long as this one, that should change {listed(changes)}."
    if untested := [row["channel"] for row in moved if row["evidence"] == LOGS]:
        yield f"For {_some(untested)} this rests on the logs alone, which cannot prove cause."


def _next_test(ranked: list[_Row]) -> Iterator[str]:
    first = ranked[0]
    if first["test_days"] is None:
        yield f"Test {first['channel']} next. Sizing the test needs an event log, since paths have no dates."
        return
    chosen = next((row for row in ranked if row["test_worthwhile"]), first)
    design = f"a random {chosen['test_holdout_share']:.0%} of people for {chosen['test_days']:.0f} days"
    detectable = _amount(chosen["test_detectable_conversions"])
    if not chosen["test_worthwhile"]:
        if all(row["evidence"] == LOGS for row in ranked):
            yield "The business is too small for any holdout to tell what one channel does."
        else:
            yield "No further holdout would settle what a channel does."
        yield f"Even holding out {design} would detect only an effect of {detectable} conversions or more."
        return
    if chosen is not first:
        yield f"The effect of {first['channel']} is the least sure, but no holdout could settle it."
    yield f"Test {chosen['channel']} next: keep it from {design}."
    yield (
        f"If it brings {detectable} conversions in those days, the test has at least an 80% chance of "
        f"showing an effect. It would cost about {_amount(chosen['test_lost_conversions'])} conversions."
    )


def _change(row: _Row) -> float:
    return float(row["proposed_spend"] - row["spend"])


def _interval(row: _Row, name: str) -> str:
    middle, low, high = (_amount(row[name + side], "+") for side in ("", "_low", "_high"))
    return f"{middle} (95% interval {low} to {high})"


def _amount(value: float, sign: str = "") -> str:
    return f"{value:{sign}z,.{0 if abs(value) >= 10 else 1}f}"


def _move(row: _Row) -> str:
    amount = abs(_change(row))
    share = f"{amount / row['spend']:.0%}" if amount >= 0.01 * row["spend"] else "under 1%"
    return f"{row['channel']} by {_amount(amount)} ({share})"


def _some(names: list[str]) -> str:
    return listed(names[:_MOST_NAMED] + [f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED))
