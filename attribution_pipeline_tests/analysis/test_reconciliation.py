import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.core import window
from attribution_pipeline.core.days import day_start
from attribution_pipeline.models.estimate import Estimate
from attribution_pipeline.models.splitting import Splitter
from attribution_pipeline_tests import reference
from attribution_pipeline_tests.random_logs import ORIGIN, random_rows, random_rules, settings_of, table_of

ZONE = "America/Los_Angeles"


def reason(row, screened, rules):
    if row.converts:
        return "conversion" if screened.converts else "refund with no known order"
    if not row.channel:
        return "neither touch nor conversion"
    if not row.user:
        return "touch with no user"
    return "impression (clicks only)" if row.impression and rules.impression_lookback_days == 0 else "touch"


@pytest.mark.parametrize("seed", range(8))
def test_every_row_and_all_revenue_is_accounted_for(seed):
    rules, pool = random_rules(seed), [replace(row, order_id=None) for row in random_rows(seed)]
    files = [random.Random(seed + n).choices(pool, k=100) for n in range(1 + seed % 2)]
    start, end = (ORIGIN.date() + timedelta(days) for days in (seed - 1, 12))
    rows, revenue = Counter(), Counter()

    def count(name, row, sign=1):
        rows[name] += sign
        is_stray = name == "touch"
        revenue["revenue on a touch that is no conversion" if is_stray else name] += sign * row.revenue

    for row in (row for file in files for row in file):
        count("rows in the input", row)
        inside = start <= reference.day_of(row.time, ZONE) <= end
        count("also in another file" if inside else "outside the window", row)
    distinct = sorted(reference.union(files), key=lambda row: (row.time, row.converts))
    for row, screened in zip(distinct, reference.events(distinct, rules), strict=True):
        if start <= reference.day_of(row.time, ZONE) <= end:
            count("also in another file", row, -1)
            count(reason(row, screened, rules), row)

    result = attribute(
        [*map(table_of, files)],
        1,
        "linear",
        start=start,
        end=end,
        settings=settings_of(rules, ZONE) | {"input.corrections": False},
    )
    lines = result.reconciliation.set_index("reason")
    assert {name: it for name, it in lines.rows.items() if it} == +rows
    assert {name: it for name, it in lines.revenue.items() if it} == {k: v for k, v in revenue.items() if v}
    assert lines.revenue["conversion"] == pytest.approx(result.credit.revenue.sum())


def test_each_row_of_an_order_has_its_line():
    touches = pd.DataFrame({"email": ["a@x.example"], "timestamp": "2026-03-01 09:00", "channel": "Email"})
    orders = pd.DataFrame(
        [
            (1, "02", "paid", "cup", 10),
            (1, "02", "paid", "pot", 90),
            (1, "09", "paid", "pot", -30),
            (2, "03", "cancelled", "cup", 200),
            (9, "04", "paid", "cup", -7),
        ],
        columns=["order_id", "date", "status", "sku", "amount"],
    ).assign(email="a@x.example", date=lambda rows: "2026-03-" + rows.date)
    lines = attribute(touches, conversions=orders, end="2026-03-31").reconciliation
    assert {reason: (rows, revenue) for _, reason, rows, revenue in lines.to_numpy()} == {
        "rows in the input": (6, 263),
        "conversion": (1, 70),
        "touch": (1, 0),
        "further line of an order": (1, 0),
        "refunds taken off orders": (0, 30),
        "refund of a known order": (1, -30),
        "refund with no known order": (1, -7),
        "cancelled or failed order": (1, 200),
    }


def test_a_fault_that_loses_rows_stops_the_report(monkeypatch):
    monkeypatch.setattr(window, "day_start", lambda day, zone: day_start(day - timedelta(1), zone))
    with pytest.raises(InputError, match=r"do not add up.*used or left out"):
        attribute(table_of(random_rows(0)), models="linear")


def test_a_fault_that_loses_credit_stops_the_report(monkeypatch):
    estimate = Splitter.estimate
    monkeypatch.setattr(Splitter, "estimate", lambda *given: Estimate(estimate(*given).credit * 0.999))
    with pytest.raises(InputError, match=r"do not add up.*linear credits"):
        attribute(table_of(random_rows(0)), models="linear", intervals=False)


def test_a_path_tables_revenue_without_conversions_is_shown():
    table = pd.DataFrame({"path": ["a", "b"], "conversions": [2, 0], "revenue": [30, 4], "nulls": [1, 1]})
    lines = attribute(table).reconciliation
    assert lines[["status", "rows", "revenue"]].to_numpy().tolist() == [
        ["read", 2, 34],
        ["used", 2, 30],
        ["left out", 0, 4],
    ]
