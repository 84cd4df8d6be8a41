"""Lift tests as they were reported -> one effect, standard error and spend for each.

From counts, with rates p and q among n tested and m held-out users, the effect on the tested group is
n (p - q) and its variance n^2 (p (1 - p) / n + q (1 - q) / m).
"""

from math import isfinite, sqrt
from statistics import NormalDist
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.window import Window
from attribution_pipeline.decisions.tables import not_in_spend, numbers
from attribution_pipeline.sources.tables import TEST_COUNTS, TEST_FIGURES

_DAYS = {"start": pa.date32(), "end": pa.date32()}
_MOST_DAYS_UNKNOWN = 0.1
EXPERIMENTS_SCHEMA = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "channel": pa.string(), "channel_key": pa.string()}
    | _DAYS
    | numbers("incremental_conversions", "standard_error", "spend")
    | {"goal": pa.string()}
)

_Row = dict[str, Any]


def experiments(reported: pa.Table, spend: pa.Table) -> pa.Table:
    """A row per test, in which a repeated test counts once. `spend` must cover all the tests' days."""
    tests: dict[tuple[object, ...], _Row] = {}
    for row in reported.to_pylist():
        try:
            test = _normalised(row, spend)
        except InputError as error:
            raise InputError(f"{row['file']}, line {row['line']}: {error}") from None
        tests.setdefault(tuple(test.values()), row | test)
    return pa.Table.from_pylist([*tests.values()], EXPERIMENTS_SCHEMA)


def _normalised(row: _Row, spend: pa.Table) -> _Row:
    if blank := [name for name in ("channel", *_DAYS) if not str(row[name] or "").strip()]:
        raise InputError(f"the test has no {blank[0]}. Give its channel, start and end.")
    if row["end"] < row["start"]:
        raise InputError(f"the test ends on {row['end']}, before its start on {row['start']}. Swap them.")
    if odd := [name for name in TEST_FIGURES if not isfinite(row[name] or 0)]:
        raise InputError(f"{odd[0]} is {row[odd[0]]}. Give a finite number.")
    if negative := [name for name in (*TEST_COUNTS, "standard_error", "spend") if (row[name] or 0) < 0]:
        raise InputError(f"{negative[0]} is {row[negative[0]]:g}, and cannot be negative. Correct it.")
    key = channel_key(row["channel"])
    own = spend.filter(pc.equal(spend["channel_key"], key))
    if not len(own):
        raise InputError(not_in_spend(row["channel"], pc.unique(spend["channel"]).to_pylist()))
    effect, error = _stated(row) or _counted(row)
    if not error:
        raise InputError("the test has an error of zero, which no test has. Give the error that it reported.")
    served = _spend_on_its_days(row, own) if row["spend"] is None else row["spend"]
    if served <= 0:
        raise InputError(
            f"{row['channel']!r} has no spend from {row['start']} to {row['end']}. "
            "Check the dates, or put what the tested group was served in a spend column."
        )
    figures = {"incremental_conversions": effect, "standard_error": error, "spend": served}
    return {"channel_key": key, "start": row["start"], "end": row["end"], "goal": row.get("goal"), **figures}


def _stated(row: _Row) -> tuple[float, float] | None:
    effect, low, high = row["incremental_conversions"], row["low"], row["high"]
    if effect is not None and row["standard_error"] is not None:
        return effect, row["standard_error"]
    if effect is None or low is None or high is None:
        return None
    if not low <= effect <= high:
        raise InputError(
            f"the effect, {effect:g}, is not between low {low:g} and high {high:g}. Correct them."
        )
    stated = 0.95 if row["confidence"] is None else row["confidence"]
    confidence = stated / 100 if stated > 1 else stated
    if not 0.5 <= confidence < 1:
        raise InputError(f"confidence is {stated:g}. Give a level from 50% to below 100%, such as 0.9 or 90.")
    return effect, (high - low) / (2 * NormalDist().inv_cdf((1 + confidence) / 2))


def _counted(row: _Row) -> tuple[float, float]:
    if any(row[name] is None for name in TEST_COUNTS):
        raise InputError(
            "the test has no full result. Give incremental_conversions with standard_error, or with low and "
            f"high, or give all of {', '.join(TEST_COUNTS)}."
        )
    rates, variance = [], 0.0
    for group in ("test", "control"):
        users, conversions = row[f"{group}_users"], row[f"{group}_conversions"]
        if not users or conversions > users:
            raise InputError(
                f"{group}_users is {users:g}, for {conversions:g} {group}_conversions. Count each group's "
                "users and those of them who converted, or give incremental_conversions and standard_error."
            )
        rates.append(conversions / users)
        # A group with no conversions gets the variance of one, and not a variance of zero.
        variance += max(conversions, 1) * (1 - conversions / users) / users**2
    if not any(rates):
        raise InputError("nobody converted in either group, so the test says nothing. Remove it.")
    return row["test_users"] * (rates[0] - rates[1]), row["test_users"] * sqrt(variance)


def _spend_on_its_days(row: _Row, own: pa.Table) -> float:
    remedy = "or put what the tested group was served in a spend column."
    if own["day"].null_count:
        raise InputError(f"the spend of {row['channel']!r} has no dates. Give spend by day, {remedy}")
    known, days = pc.min_max(own["day"]).as_py(), Window(row["start"], row["end"])
    spanned = Window(max(days.first, known["min"]), min(days.last, known["max"]))
    if len(spanned) < (1 - _MOST_DAYS_UNKNOWN) * len(days):
        raise InputError(
            f"the test ran from {row['start']} to {row['end']}, but its spend covers only {known['min']} to "
            f"{known['max']}. Add the spend of those days, {remedy}"
        )
    during = pc.and_(pc.greater_equal(own["day"], row["start"]), pc.less_equal(own["day"], row["end"]))
    return float(pc.sum(own["spend"].filter(during), min_count=0).as_py())
