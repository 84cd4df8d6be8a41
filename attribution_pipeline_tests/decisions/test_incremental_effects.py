from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from attribution_pipeline.core.window import Window
from attribution_pipeline.decisions import (
    EFFECTS_SCHEMA,
    EXPERIMENTS_SCHEMA,
    Logs,
    belief,
    incremental_effects,
    orders_per_buyer,
)
from attribution_pipeline.models.time_to_event import TIMING_SCHEMA

SPEND, CREDIT = {"a": 1000, "b": 1000}, {"a": 400, "b": 400, "direct": 5000}
FIGURES = ["conversions_low", "conversions", "conversions_high"]


def frame(table):
    return table.to_pandas().set_index("channel")


@pytest.fixture
def figures(effects_of):
    """Channel a's low, figure and high, given these tests."""
    return lambda *tests, **more: frame(effects_of(SPEND, CREDIT, tests, **more)).loc["a", FIGURES].tolist()


@pytest.mark.parametrize(("effect", "error"), [(500, 40), (30, 60), (-80, 50), (3000, 400), (200, 1e7)])
def test_the_posterior_is_that_of_weighted_draws_from_the_prior(effect, error):
    rng, count = np.random.default_rng(0), 1_000_000
    u = rng.normal(size=count) * np.where(rng.random(count) < 0.05, 2.5, 1)
    drawn = np.sort(200 * np.exp(0.9 * u) * (rng.random(count) > 0.05))
    weights = (np.exp(-(((drawn - effect) / error) ** 2) / 2) * (drawn <= 10_000)).cumsum()
    expected = drawn[np.searchsorted(weights, np.array([0.025, 0.5, 0.975]) * weights[-1])]
    found = belief.tested(200, 0.9, effect, error, 10_000)[[belief.LOW, belief.MEDIAN, belief.HIGH]]
    assert found == pytest.approx(expected, rel=0.02, abs=0.5)


@pytest.mark.parametrize("effect", [3, 400, 8000])
def test_a_firm_test_overrules_the_logs(figures, effect):
    assert figures(("a", effect, 0.5)) == pytest.approx([effect - 0.98, effect, effect + 0.98], abs=0.1)


def test_a_worthless_test_changes_nothing(figures):
    assert figures(("a", 5000, 1e7))[:2] == pytest.approx(figures()[:2], rel=0.02)


def test_a_negative_lift_leaves_next_to_nothing(figures):
    low, figure, high = figures(("a", -100, 30))
    assert 0 == low <= figure <= high < 30


def test_two_tests_count_as_their_weighted_mean(figures):
    assert figures(("a", 100, 30), ("a", 200, 40)) == pytest.approx(figures(("a", 136, 24)), rel=1e-6)


def test_a_test_counts_for_less_the_further_it_lies_from_the_window(figures):
    lows, middles, highs = np.transpose([figures(("a", 1200, 30, age)) for age in (0, 30, 365, 3650)])
    assert (np.diff(middles) < 0).all()
    assert (np.diff(highs - lows) > 0).all()
    assert figures(("a", 1200, 30, -30)) == figures(("a", 1200, 30, 30))


def test_repeating_an_old_test_does_not_make_it_recent(figures):
    assert figures(*[("a", 1200, 1, 365)] * 9) == pytest.approx(figures(("a", 1200, 1, 365)), rel=0.01)


def test_a_test_carries_over_per_unit_of_spend():
    days = {"start": date(2026, 1, 1), "end": date(2026, 1, 9)}
    test = {"channel_key": "a", "incremental_conversions": 30, "standard_error": 0.1, "spend": 100, **days}
    logs = Logs(1000, 0, ["a"], np.array([50.0]), np.array([[50.0], [0]]))
    tests = pa.Table.from_pylist([test], EXPERIMENTS_SCHEMA)
    rows = frame(incremental_effects(Window(*days.values()), {"a": 700}, logs, tests, str.upper))
    assert rows.conversions.to_dict() == pytest.approx({"A": 210, "(baseline)": 790}, rel=1e-3)
    assert rows.loc["(baseline)", FIGURES].tolist() == pytest.approx([788.63, 790, 791.37], abs=0.2)


def test_only_the_tested_channel_has_a_test_for_evidence(effects_of):
    rows = frame(effects_of(SPEND, CREDIT, [("a", 400, 20), ("stopped", 9, 1)]))
    assert rows.evidence.dropna().to_dict() == {"a": "test", "b": "logs"}
    assert rows.conversions_low["b"] == 0
    assert rows.conversions_high["b"] > 4 * rows.conversions["b"]


def test_timing_is_used_unless_it_declined(effects_of):
    def conversions(*rows):
        timing = pa.Table.from_pylist(rows, TIMING_SCHEMA) if rows else None
        return frame(effects_of(SPEND, CREDIT, timing=timing)).conversions

    fitted = conversions({"channel_key": "a", "conversions": 600, "revenue": 0, "trailing": 0})
    assert fitted["a"] > 4 * fitted["b"] > 0
    assert conversions({"declined": "too few"}).equals(conversions())


def test_a_sought_out_channel_keeps_only_part_of_its_credit(effects_of):
    rows = frame(effects_of({"brand search": 9, "search": 9}, {"brand search": 400, "search": 400}))
    assert rows.conversions["brand search"] < 0.35 * rows.conversions["search"]


def test_revenue_follows_the_value_of_the_channels_own_orders(effects_of):
    rows = frame(effects_of(SPEND, CREDIT, values=np.array([100, 20, 50])))
    assert (rows.revenue / rows.conversions)[:2].tolist() == pytest.approx([100, 20], rel=0.1)


MANY = {f"c{number}": 1.0 + number % 7 for number in range(3000)}


@pytest.mark.parametrize("window", [{}, {"window": None}])
@pytest.mark.parametrize(
    ("spend", "credit", "tests", "total"),
    [
        (SPEND, CREDIT, [("a", 100, 10)], 10_000),
        (SPEND, {"a": 0, "b": 0}, [("a", 100, 10)], 0),
        (SPEND, {}, [("a", 100, 10)], 500),
        (SPEND, {"a": 1}, [], 1),
        (SPEND, CREDIT, [("a", 9000, 1), ("b", 1e9, 1)], 10_000),
        ({"a": 5}, {"a": 100}, [], 100),
        ({"a": 1, "tv": 1e9, "paused": 0}, {"a": 900}, [], 1000),
        ({}, CREDIT, [], 10_000),
        (MANY, MANY, [("c7", 3, 1)], 20_000),
    ],
)
def test_the_model_adds_up_and_nothing_is_negative(effects_of, spend, credit, tests, total, window):
    table = effects_of(spend, credit, tests, total, **window)
    rows = frame(table)
    assert table.schema == EFFECTS_SCHEMA
    assert table == effects_of(dict(reversed(spend.items())), credit, tests, total, **window)
    assert {*rows.index} == {key for key in spend if spend[key]} | {"(baseline)"}
    for name, whole in (("conversions", total), ("revenue", 50 * total)):
        assert rows[name].sum() == pytest.approx(whole)
        assert rows[name].between(rows[f"{name}_low"], rows[f"{name}_high"]).all()
        assert rows[f"{name}_low"].min() >= 0
        assert rows[f"{name}_high"].max() <= whole * (1 + 1e-12)


def test_orders_per_buyer_is_seen_from_the_orders():
    assert orders_per_buyer(pa.chunked_array([["x", "x", "x", "y", None]])) == (3 + 3 + 3 + 1 + 1) / 5
    assert orders_per_buyer(pa.chunked_array([], pa.string())) == 1
