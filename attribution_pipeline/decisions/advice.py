"""A budget plan in a few plain sentences."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from attribution_pipeline.core.text import listed
from attribution_pipeline.decisions.tables import LOGS

_MOST_NAMED = 3
_Row = dict[str, Any]


class Recommendation(NamedTuple):
    to_do: list[str]
    how_sure: list[str]
    details: list[str]
    """The gain in revenue, what the test would cost and show, and which spend could not be judged."""


def advice(plan: pa.Table) -> list[str]:
    return [sentence for part in recommendation(plan) for sentence in part]


def recommendation(
    plan: pa.Table, measure: str = "conversions", write_name: Callable[[str], str] = str
) -> Recommendation:
    """Words a plan. The moves come first, unless their gain is uncertain and a test could settle it.

    Figures are given in `measure`, which does not change the actions. `write_name` shortens a channel's name.
    """
    if not (rows := [row | {"channel": write_name(row["channel"])} for row in plan.to_pylist()]):
        return Recommendation(["No channel has spend on these days, so there is no budget to plan."], [], [])
    moved = sorted((row for row in rows if _change(row)), key=lambda row: -abs(_change(row)))
    ranked = sorted(rows, key=lambda row: row["test_rank"])
    # A path table has no dates to size a test by, so its least certain channel is simply named.
    test = next((row for row in ranked if row["test_worthwhile"] or row["test_days"] is None), None)
    return Recommendation(
        [*_actions(rows, moved, test)],
        [*_gain(moved, measure), *_evidence(moved, test or ranked[0], measure)],
        [*_revenue(moved, measure), *_on_testing(ranked, test), *_unknowns(rows)],
    )


def with_interval(row: _Row, name: str, sign: str = "", unit: str = "") -> str:
    """Writes a row's figure, with its interval if the row has `_low` and `_high` for it."""
    figure = f"{_amount(row[name], sign)} {unit}".strip()
    if row[f"{name}_low"] is None:
        return figure
    return (
        f"{figure} (95% interval {_amount(row[f'{name}_low'], sign)} to {_amount(row[f'{name}_high'], sign)})"
    )


def unit_of(measure: str) -> str:
    return "in revenue" if measure == "revenue" else measure


def _actions(rows: list[_Row], moved: list[_Row], test: _Row | None) -> Iterator[str]:
    moves = ", and ".join(_moves(moved))
    is_gain = max(rows[0]["plan_conversions_change_low"], rows[0]["plan_revenue_change_low"]) > 0
    if not moves:
        if test:
            yield _test(test, "first")
        if sum(not row["fixed"] for row in rows) < 2:
            yield "No move is possible, since fewer than two channels are free to change."
        else:
            yield "No move is supported yet: the evidence does not show that money would do more elsewhere."
    elif test and not is_gain and all(row["evidence"] == LOGS for row in moved):
        yield _test(test, "first")
        yield f"If you must move budget before that, {moves}."
    else:
        yield f"{moves[0].upper()}{moves[1:]}."
        if test:
            yield _test(test, "next")


def _moves(moved: list[_Row]) -> Iterator[str]:
    for verb, sign in (("cut", -1), ("raise", 1)):
        if chosen := [row for row in moved if sign * _change(row) > 0]:
            parts = [*map(_move, chosen[:_MOST_NAMED])]
            if rest := chosen[_MOST_NAMED:]:
                parts.append(f"{len(rest):,} more by {_amount(abs(sum(map(_change, rest))))}")
            yield f"{verb} {listed(parts)}"


def _test(row: _Row, when: str) -> str:
    design = "" if row["test_days"] is None else f": keep it from {_design(row)}"
    return f"Test {row['channel']} {when}{design}."


def _gain(moved: list[_Row], measure: str) -> Iterator[str]:
    if moved:
        change = f"plan_{measure}_change"
        low, high = moved[0][f"{change}_low"], moved[0][f"{change}_high"]
        verdict = "a clear gain" if low > 0 else "a clear loss" if high < 0 else "so a gain is not certain"
        # The interval understates an error that the logs make for a whole kind of channel.
        if low > 0 and all(row["evidence"] == LOGS for row in moved):
            verdict = "a likely gain"
        figure = with_interval(moved[0], change, "+", unit_of(measure))
        yield f"In a period like this, the moves should bring {figure}, {verdict}."


def _revenue(moved: list[_Row], measure: str) -> Iterator[str]:
    if measure != "revenue" and any(row["incremental_revenue_high"] for row in moved):
        yield f"In revenue, the moves should bring {with_interval(moved[0], 'plan_revenue_change', '+')}."


def _evidence(moved: list[_Row], least_sure: _Row, measure: str) -> Iterator[str]:
    if tested := [row for row in moved if row["evidence"] != LOGS]:
        yield f"For {_some(tested)} they rest on a lift test."
    if untested := [row for row in moved if row["evidence"] == LOGS]:
        whom = f"For {_some(untested)} they" if tested else "They"
        yield f"{whom} rest on the logs alone, which cannot prove cause."
    effect = with_interval(least_sure, f"incremental_{measure}", unit=unit_of(measure))
    basis = "By the logs" if least_sure["evidence"] == LOGS else "By its test"
    if least_sure["test_worthwhile"] is not False or not moved:
        yield f"{basis}, {least_sure['channel']} adds {effect}."


def _on_testing(ranked: list[_Row], test: _Row | None) -> Iterator[str]:
    first = ranked[0]
    if first["test_days"] is None:
        yield "Sizing the test needs an event log, since paths have no dates."
        return
    detectable = _amount((test or first)["test_detectable_conversions"])
    if not test:
        if all(row["evidence"] == LOGS for row in ranked):
            yield "The business is too small for any holdout to tell what one channel does."
        else:
            yield "No further holdout would settle what a channel does."
        yield f"Even holding out {_design(first)} would miss an effect under {detectable} conversions."
        return
    if test is not first:
        yield f"The effect of {first['channel']} is the least certain, but no holdout could settle it."
    held_out = test["test_lost_conversions"] / (test["incremental_conversions"] or 1)
    cost = {f"cost{it}": held_out * test[f"incremental_conversions{it}"] for it in ("", "_low", "_high")}
    yield (
        f"If {test['channel']} brings {detectable} conversions during its test, that has at least an 80% "
        f"chance of showing an effect. It would cost {with_interval(cost, 'cost', unit='conversions')}."
    )


def _unknowns(rows: list[_Row]) -> Iterator[str]:
    if partial := [row for row in rows if row["spend_is_partial"]]:
        yield (
            f"Only part of the spend of {_some(partial)} is known, so the plan leaves that spend as it is "
            "and ignores its lift tests."
        )
    if unlogged := [row for row in rows if not row["is_logged"] and row["evidence"] == LOGS]:
        yield f"No journey has {_some(unlogged)}, so only a test can tell whether to move that spend."


def _design(row: _Row) -> str:
    return f"a random {row['test_holdout_share']:.0%} of people for {row['test_days']:.0f} days"


def _change(row: _Row) -> float:
    return float(row["proposed_spend"] - row["spend"])


def _amount(value: float, sign: str = "") -> str:
    return f"{value:{sign}z,.{0 if abs(value) >= 10 or not value else 1}f}"


def _move(row: _Row) -> str:
    amount = abs(_change(row))
    share = f"{amount / row['spend']:.0%}" if amount >= 0.01 * row["spend"] else "under 1%"
    return f"{row['channel']} by {_amount(amount)} ({share})"


def _some(rows: list[_Row]) -> str:
    most = _MOST_NAMED + (len(rows) == _MOST_NAMED + 1)
    more = [f"{len(rows) - most:,} more"] if len(rows) > most else []
    return listed([*(row["channel"] for row in rows[:most]), *more])
