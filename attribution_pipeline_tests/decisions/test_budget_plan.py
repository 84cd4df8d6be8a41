import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import minimize

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.decisions import PLAN_SCHEMA, advice, budget_plan, check_plan_channels
from attribution_pipeline.settings.plan import Plan

SPEND = {"a": 1000, "b": 2000, "c": 3000, "d": 1500}
TRUTH = {"a": 600, "b": 420, "c": 150, "d": 290}
EXACT = [(key, effect, 1e-3) for key, effect in TRUTH.items()]
EVEN = {key: amount / 5 for key, amount in SPEND.items()}


@pytest.fixture
def plan_of(effects_of):
    def plan(tests=EXACT, spend=SPEND, credit=EVEN, settings=None, **more):
        return budget_plan(effects_of(spend, credit, tests, **more), Plan(**settings or {}))

    return plan


def frame(table):
    return table.to_pandas().set_index("channel").sort_index()


@pytest.mark.parametrize(
    ("settings", "own"),
    [
        ({}, {}),
        ({"max_change": "90%"}, {}),
        ({"total_change": "10%"}, {}),
        ({"total_change": -0.2}, {}),
        ({"fixed": "A"}, {"a": (0, 0)}),
        ({"bounds": {"C": [-1, "-50%"], "a": [0, 3]}}, {"c": (-1, -0.5), "a": (0, 3)}),
    ],
)
def test_with_sure_effects_the_plan_is_the_one_that_a_solver_finds(plan_of, settings, own):
    spend, truth, plan = np.array([*SPEND.values()]), np.array([*TRUTH.values()]), Plan(**settings)
    bounds = (1 + np.array([own.get(key, (-plan.max_change, plan.max_change)) for key in SPEND])).clip(1e-9)
    total = {"type": "eq", "fun": lambda x: x @ spend / spend.sum() - 1 - plan.total_change}
    best = minimize(lambda x: -truth @ x**0.7 / 1e3, np.ones(4), bounds=bounds, constraints=total, tol=1e-12)
    rows = frame(plan_of(settings=settings))
    assert rows.proposed_spend.to_numpy() == pytest.approx(best.x * spend, rel=1e-3)
    assert rows.proposed_spend.sum() == pytest.approx(spend.sum() * (1 + plan.total_change), rel=1e-10)
    assert rows.plan_conversions_change["a"] == pytest.approx(truth @ (best.x**0.7 - 1), rel=1e-3)
    assert rows.plan_revenue_change["a"] == pytest.approx(50 * rows.conversions_change.sum())


def test_the_gains_interval_spans_fast_and_slow_diminishing_returns(plan_of):
    row = frame(plan_of([("a", 600, 1e-3)], {"a": 1}, {"a": 500}, {"total_change": 0.2})).loc["a"]
    interval = row.plan_conversions_change_low, row.plan_conversions_change_high
    assert interval == pytest.approx(600 * (1.2 ** np.array([0.415, 0.985]) - 1), rel=0.02)


def test_a_gap_that_moves_money_once_tested_does_not_on_logs_alone(plan_of):
    spend, credit = {"a": 1000, "b": 1000}, {"a": 600, "b": 300}
    untested, tested = plan_of([], spend, credit), plan_of([("a", 600, 20), ("b", 300, 20)], spend, credit)
    assert untested["proposed_spend"].to_pylist() == [1000, 1000]
    assert [it[:24] for it in advice(untested)[:2]] == [
        "Test a first: keep it fr",
        "No move is supported yet",
    ]
    assert advice(tested)[0] == "Cut b by 200 (20%), and raise a by 200 (20%)."


def test_only_a_test_gets_a_sought_out_channel_more_money(plan_of):
    spend, credit = {"coupons": 100, "video": 9000}, {"coupons": 3000, "video": 100}
    assert frame(plan_of([], spend, credit)).proposed_spend["coupons"] == 100
    assert frame(plan_of([("coupons", 900, 50)], spend, credit)).proposed_spend["coupons"] == 120


def test_a_plan_can_seek_revenue(plan_of):
    case = [("a", 600, 5), ("b", 300, 5)], {"a": 1000, "b": 1000}, {"a": 600, "b": 300}
    plan = plan_of(*case, {"maximize": "revenue"}, values=np.array([10, 200]))
    assert plan["proposed_spend"].to_pylist() == [800, 1200]


def test_a_total_that_the_bounds_rule_out_is_an_error(plan_of):
    with pytest.raises(InputError, match=r"by -12.0% to \+12.0%, not by \+15.0%"):
        plan_of(settings={"fixed": "c", "total_change": 0.15})


@pytest.mark.parametrize(
    "settings",
    [
        {"max_change": 20},
        {"max_change": "a%"},
        {"total_change": "-100%"},
        {"bounds": {"a": [0.2, 0.1]}},
        {"bounds": {"a": [-2, 0]}},
        {"bounds": {"a": [0, 1]}, "fixed": ["A"]},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Plan(**settings)


def test_a_misspelt_channel_in_the_settings_is_an_error():
    check_plan_channels(Plan(fixed="VIDEO"), ["Video"])
    with pytest.raises(InputError, match=r"plan\.bounds: 'Vidoe'.*Did you mean 'Video'"):
        check_plan_channels(Plan(bounds={"Vidoe": (0, 1)}), ["Video"])


def test_the_least_sure_channel_that_may_move_is_tested_first(plan_of):
    assert frame(plan_of([])).test_rank.to_dict() == {"c": 1, "b": 2, "d": 3, "a": 4}
    rows = frame(plan_of([("c", 600, 10)], settings={"fixed": "b"}))
    assert rows.test_rank.to_dict() == {"d": 1, "a": 2, "c": 3, "b": 4}


def test_the_suggested_test_has_the_power_and_cost_that_it_claims(plan_of):
    rng, users, repeats = np.random.default_rng(0), 1_000_000, 20_000
    test = frame(plan_of([], credit=EVEN | {"c": 3000}, orders_per_buyer=2)).loc["c"]
    share, orders = test.test_holdout_share, 10_000 * test.test_days / 30
    # Every buyer orders twice.
    tested = 2 * rng.binomial(round(users * (1 - share)), orders / 2 / users, repeats)
    control = 2 * rng.binomial(
        users * share, (orders - test.test_detectable_conversions) / 2 / users, repeats
    )
    error = np.sqrt(2 * tested / (1 - share) ** 2 + 2 * control / share**2)
    assert test.test_worthwhile
    assert test.test_detectable_conversions <= test.incremental_conversions * test.test_days / 30
    assert 0.8 < np.mean(tested / (1 - share) - control / share > 1.96 * error) < 0.9
    assert test.test_lost_conversions == pytest.approx(
        share * test.incremental_conversions * test.test_days / 30
    )


def test_a_small_business_is_told_that_no_test_can_tell(plan_of):
    plan = plan_of([], {"a": 500, "b": 500}, {"a": 8, "b": 6}, total=60)
    assert not any(plan["test_worthwhile"].to_pylist())
    assert "too small for any holdout" in " ".join(advice(plan))


MANY = {f"c{number}": 1.0 + number % 7 for number in range(3000)}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"spend": {}}, "no budget to plan"),
        ({"spend": {"a": 5}}, "No move is possible"),
        ({"credit": {}, "total": 0}, "No move is supported yet"),
        ({"window": None}, "needs an event log"),
        ({}, "No further holdout"),
        ({"spend": MANY, "credit": {key: 30 / cost**2 for key, cost in MANY.items()}}, "on the logs alone"),
    ],
)
def test_any_input_gets_a_plan_within_its_bounds(plan_of, case, words):
    plan = plan_of(**case)
    rows = frame(plan)
    assert plan.schema == PLAN_SCHEMA
    assert plan == plan_of(**case)
    assert rows.proposed_spend.sum() == pytest.approx(rows.spend.sum(), rel=1e-10)
    assert (rows.proposed_spend / rows.spend).between(0.8 - 1e-9, 1.2 + 1e-9).all()
    assert sorted(rows.test_rank) == [*range(1, len(rows) + 1)]
    assert words in " ".join(advice(plan))
