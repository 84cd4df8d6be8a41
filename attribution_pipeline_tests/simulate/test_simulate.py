import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.simulate import WORLDS, lift_test, simulate


def truth_of(simulation):
    return simulation.truth.to_pandas().set_index("channel")


@pytest.mark.parametrize("world", WORLDS)
def test_a_world_is_a_sorted_log_in_which_display_does_nothing(world):
    simulation = simulate(world, users=3000, days=20, start=date(2025, 3, 1), seed=1)
    events, truth = simulation.events.to_pandas(), truth_of(simulation)
    assert events.timestamp.is_monotonic_increasing
    assert set(events.timestamp.dt.date) == set(pd.date_range("2025-03-01", "2025-03-20").date)
    assert (events.channel.isna() == events.conversion).all()
    assert ((events.revenue > 0) == events.conversion).all()
    assert truth.conversions["Display"] == 0
    assert 0 < truth.conversions["Paid Search"] < events.conversion.sum()


def test_the_seed_settles_everything():
    assert simulate(users=500, seed=3) == simulate(users=500, seed=3)
    assert simulate(users=500, seed=3).events != simulate(users=500, seed=4).events


def test_the_truth_is_touches_times_their_effect():
    simulation = simulate("quick", users=50_000)
    touches = simulation.events.to_pandas().channel.value_counts()
    for channel in WORLDS["quick"].channels:
        expected = touches[channel.name] * channel.effect
        assert abs(truth_of(simulation).conversions[channel.name] - expected) <= 4 * np.sqrt(expected)


def test_switching_off_an_ad_loses_the_orders_of_the_visits_that_it_caused():
    simulation = simulate("return-visits", users=50_000)
    channels = {channel.name: channel for channel in WORLDS["return-visits"].channels}
    visits = simulation.events.to_pandas().channel.value_counts()["Email"] * channels["Email"].brings_back
    expected = visits * channels["Direct"].closes
    assert truth_of(simulation).conversions["Email"] == pytest.approx(expected, rel=0.15)


def test_spend_is_touches_times_cost_for_paid_channels():
    simulation = simulate(users=2000)
    touches = simulation.events.to_pandas().channel.value_counts()
    expected = {c.name: touches[c.name] * c.cost for c in WORLDS["shop"].channels if c.cost}
    assert simulation.spend.to_pandas().groupby("channel").spend.sum().to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(("format", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_written_files_hold_the_tables(tmp_path, format, read):
    simulation = simulate(users=300)
    simulation.write(tmp_path / "out", format)
    for name in ("events", "spend", "truth"):
        assert read(tmp_path / "out" / f"{name}.{format}").shape == getattr(simulation, name).shape


@pytest.mark.parametrize("arguments", [{"world": "moon"}, {"users": 0}, {"days": 0}, {"seed": -1}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        simulate(**arguments)


def test_lift_tests_scatter_about_the_true_effect_by_their_standard_error():
    misses = []
    for seed in range(40):
        simulation, test = simulate(users=4000, seed=seed), lift_test("Paid Search", users=4000, seed=seed)
        spend = simulation.spend.to_pandas().groupby("channel").spend.sum()["Paid Search"]
        (test,) = test.to_pylist()
        truth = truth_of(simulation).conversions["Paid Search"] * test["spend"] / spend
        assert test["spend"] == pytest.approx(spend / 2, rel=0.1)
        misses.append((test["incremental_conversions"] - truth) / test["standard_error"])
    assert (test["start"], test["end"]) == (date(2026, 1, 1), date(2026, 3, 1))
    assert abs(np.mean(misses)) < 0.45
    assert 0.7 < np.std(misses) < 1.3


@pytest.mark.parametrize(("channel", "holdout"), [("Direct", 0.5), ("Email", 0), ("Email", 1)])
def test_a_lift_test_needs_a_paid_channel_and_two_groups(channel, holdout):
    with pytest.raises(InputError):
        lift_test(channel, users=100, holdout=holdout)


def test_listing_the_worlds_does_not_load_numpy():
    code = "import sys; from attribution_pipeline.simulate import WORLDS; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
