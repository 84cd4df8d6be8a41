from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from attribution_pipeline import attribute
from attribution_pipeline.models import removal_shares
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests import reference
from attribution_pipeline_tests.random_logs import random_rows, table_of

GROUPS, T_975 = 40, 2.0227


def widths(credit, names=("conversions", "revenue", "removal_effect", "revenue_removal_effect")):
    return np.array([credit[f"{name}_high"] - credit[f"{name}_low"] for name in names])


@pytest.mark.parametrize("model", ["markov", "markov_state_mean", "markov_per_journey", "time_decay"])
def test_the_margin_is_that_of_refitting_without_each_group_of_users(model):
    rows = [row for row in random_rows(0, 400, users=120) if row.user]
    result = attribute(table_of(rows), 2, model)
    group = result._analysis.evidence.journeys().to_pandas().groupby("user_id").user_group.first()
    journeys, changes = reference.journeys(rows, reference.Rules()), []
    for dropped in range(GROUPS):
        kept = [it for it in journeys if group[it.user] != dropped]
        ours, last = (reference.credit(kept, it, reference.Chain(kept, 2)) for it in (model, "last_touch"))
        changes.append((ours["Ads"] - last["Ads"]) * GROUPS / (GROUPS - 1))
    margins = T_975 * np.sqrt((GROUPS - 1) * np.var(changes, axis=0))
    row = result.credit.set_index("channel").loc["Ads"]
    for name, margin, skew in zip(("conversions", "revenue"), margins, stats.skew(changes), strict=True):
        low, value, high = (row[f"{name}_vs_last_touch{side}"] for side in ("_low", "", "_high"))
        # A group that adds much leaves a low replicate behind.
        short, long = (value - low, high - value) if skew < 0 else (high - value, value - low)
        assert short == pytest.approx(margin, 1e-4) if name == "conversions" else short > margin
        assert long > short


@pytest.mark.parametrize(("order", "models"), [(1, "markov"), (3, "markov,markov_state_mean"), (5, "markov")])
def test_a_linear_step_gives_the_intervals_of_solving_again(order, models, monkeypatch):
    events, found = simulate(users=2000).events, []
    for most in (0, 10**6):
        monkeypatch.setattr(removal_shares, "_MOST_STATES_TO_SOLVE_AGAIN", most)
        found.append(widths(attribute(events, order, models).credit))
    assert found[0] == pytest.approx(found[1], rel=0.06, nan_ok=True)


def test_rare_campaigns_and_those_that_users_return_to_get_the_intervals_of_solving_again(monkeypatch):
    random, rows = np.random.default_rng(0), []
    for user in range(6000):
        path = [f"c{it}" for it in random.integers(250, size=random.integers(1, 4))]
        path += ["Ping", "Pong"] * random.integers(1, 4) * (user % 20 == 0)
        start = pd.Timestamp("2026-01-01")
        rows += [(user, start + pd.Timedelta(hours=hour), it, 0) for hour, it in enumerate(path)]
        rows += [(user, start + pd.Timedelta(days=1), None, random.integers(10, 30))] * (
            random.random() < 0.4
        )
    events, found = pd.DataFrame(rows, columns=["user_id", "time", "channel", "revenue"]), []
    for most in (0, 10**6):
        monkeypatch.setattr(removal_shares, "_MOST_STATES_TO_SOLVE_AGAIN", most)
        found.append(widths(attribute(events, models="markov").credit))
    assert found[0] == pytest.approx(found[1], rel=0.06, nan_ok=True)


@pytest.mark.parametrize(
    ("values", "mean", "widest"),
    [
        (lambda rng, size: rng.lognormal(0, 0.6, size), np.exp(0.18), 0.4),
        (lambda rng, size: rng.lognormal(0, 2, size), np.exp(2), 3),
        (lambda rng, size: 1 + rng.pareto(1.5, size), 3, 1.2),
    ],
)
def test_revenue_intervals_hold_the_truth_under_light_and_heavy_tails(values, mean, widest):
    """600 channels are alike, and each expects 160 orders."""
    rng = np.random.default_rng(0)
    channel = np.repeat(np.arange(600), rng.poisson(160, 600))
    events = {
        "user_id": np.arange(len(channel)),
        "time": pd.Timestamp("2026-01-01 10:00"),
        "channel": channel,
    }
    credit = attribute(pd.DataFrame(events | {"revenue": values(rng, len(channel))}), models="linear").credit
    low, high = credit.revenue_low / (160 * mean), credit.revenue_high / (160 * mean)
    assert 0.92 < ((low < 1) & (high > 1)).mean() < 0.98
    assert (high - low).median() < widest


def test_repeating_each_users_orders_adds_no_certainty():
    rows = [replace(row, order_id=None) for row in random_rows(0, 400, users=120) if row.user]
    again = [replace(row, time=row.time.replace(year=2027)) for row in rows]
    once, twice = (attribute(table_of(it), models="markov").credit for it in (rows, rows + again))
    assert widths(twice)[0] == pytest.approx(2 * widths(once)[0])
    assert widths(twice)[1] == pytest.approx(2 * widths(once)[1], rel=0.1)


def test_timing_can_say_that_a_channel_may_do_nothing():
    credit = attribute(simulate("quick").events, models="time_to_event").credit.set_index("channel")
    assert credit.conversions_low["Display"] == 0 < credit.conversions_low["Paid Search"]


def test_thin_and_lopsided_channels_say_so():
    channels = ["Thin"] * 5 + ["Lopsided"] * 100 + ["Even"] * 100
    events = pd.DataFrame(
        {"user_id": range(205), "time": "2026-01-01 10:00", "channel": channels, "revenue": 10}
    )
    events.loc[5, "revenue"] = 10_000
    cautions = attribute(events, models="linear").credit.set_index("channel").caution.dropna()
    assert cautions.to_dict() == {"Thin": "too little data", "Lopsided": "a few orders dominate revenue"}
    table = pd.DataFrame({"path": ["a"], "conversions": [100]})
    assert set(attribute(table).credit.caution) == {"path table: interval too narrow"}
