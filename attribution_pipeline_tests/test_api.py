from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.events import ordering
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests.random_logs import ORIGIN, random_rows, table_of
from attribution_pipeline_tests.reference import Row

TABLES = ("credit", "journeys", "paths", "transitions", "removal_effects", "ledger", "evaluation")
PATHS = pd.DataFrame(
    {"path": ["S1 > S2 > S3", "S2", "S1 > S2"], "conversions": [1, 0, 0], "nulls": [0, 1, 1]}
)


@pytest.fixture(scope="module")
def shop():
    return simulate(users=3000).events.to_pandas().drop_duplicates(["user_id", "timestamp"])


def assert_same(left, right, **tolerance):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(left, name), getattr(right, name), obj=name, **tolerance)
    assert left.notes == right.notes


def test_a_rerun_and_shuffled_rows_give_the_very_same_result(shop):
    first = attribute(shop, 2)
    assert_same(first, attribute(shop, 2), check_exact=True)
    assert_same(first, attribute(shop.sample(frac=1, random_state=0), 2), check_exact=True)


def test_the_size_of_batches_changes_nothing(shop, monkeypatch):
    whole = attribute(shop, 2)
    monkeypatch.setattr(ordering, "ROWS_PER_BATCH", 1000)
    assert_same(whole, attribute(shop, 2), rtol=1e-7)


@pytest.mark.parametrize("order", [1, 3, "auto"])
def test_no_conversions(order):
    result = attribute(table_of(random_rows(0, converts=0)), order)
    assert len(result.credit)
    assert not result.credit[["conversions", "revenue", "share", "conversions_high"]].to_numpy().any()
    assert not result.removal_effects.removal_effect.any()
    assert any("no conversions" in note for note in result.notes)
    assert result.without("Ads").conversions_lost == 0
    assert not result.sequences().removal_effect.any()
    assert result.ledger.empty


@pytest.mark.parametrize("order", [1, 3, "auto"])
def test_no_touches(order):
    rows = [replace(row, channel=None, revenue=2, order_id=None) for row in random_rows(0, 40, converts=1)]
    later = Row("u", ORIGIN + timedelta(30), "Ads")
    result = attribute(table_of([*rows, later]), order, end=ORIGIN.date() + timedelta(20))
    credit = result.credit[["channel", "conversions", "revenue"]].drop_duplicates()
    assert credit.to_numpy().tolist() == [["(unattributed)", 40, 80]]
    assert (len(result.transitions), len(result.sequences()), len(result.evaluation)) == (0, 0, 0)
    assert set(result.ledger.channel) == {"(unattributed)"}


@pytest.mark.parametrize("order", [1, 3, "auto"])
def test_a_window_with_no_events(order):
    rows = [Row("u", ORIGIN, "Ads"), Row("u", ORIGIN + timedelta(9), converts=True)]
    result = attribute(table_of(rows), order, start="2026-03-22", end="2026-03-23")
    assert [name for name in TABLES if len(getattr(result, name))] == []
    assert "The event logs have no events on 2026-03-22 to 2026-03-23." in " ".join(result.notes)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: attribute(PATHS, models="time_decay"), "needs the time of each touch"),
        (lambda: attribute(PATHS, start="2026-01-01"), "path table"),
        (lambda: attribute(PATHS).ledger, "no single conversions"),
        (lambda: attribute(PATHS).without("S4"), "S4"),
        (lambda: attribute(PATHS).without(), "Name at least one channel"),
        (lambda: attribute(PATHS).sequences(-1), "0 or more"),
        (lambda: attribute(table_of(random_rows(0)), start="2030-01-01"), "no events on the days"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(call, words):
    with pytest.raises(InputError, match=words):
        call()
