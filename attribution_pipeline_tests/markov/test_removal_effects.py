import random

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.markov import hitting_chances, removal, solving
from attribution_pipeline_tests import reference
from attribution_pipeline_tests.random_logs import (
    assert_by_channel,
    assert_credit,
    path_table,
    random_journeys,
)
from attribution_pipeline_tests.reference import Journey

EFFECTS = ("removal_effect", "revenue_removal_effect")


@pytest.fixture(params=["dense", "iterative", "guessing", "corrected", "factorised"])
def solver(request, monkeypatch):
    """Each way of solving, whatever the chain's size."""
    monkeypatch.setattr(removal, "_inverse_is_cheaper", lambda *_: request.param == "dense")
    guesses = request.param in ("guessing", "corrected")
    monkeypatch.setattr(hitting_chances, "_LINKS_WORTH_GUESSING", 0 if guesses else np.inf)
    if request.param == "corrected":
        monkeypatch.setattr(hitting_chances, "_SETS_WORTH_CORRECTING", 0)
    if request.param == "factorised":
        monkeypatch.setattr(solving, "_ROUNDS", ())


@pytest.mark.parametrize(("channels", "order"), [(40, 1), (8, 2), (4, 3), (3, 4), (2, 5)])
def test_every_solver_matches_the_reference(channels, order, solver):
    journeys = random_journeys(order, 300, channels)
    assert_credit(attribute(path_table(journeys), order, intervals=False), journeys, order)


def test_a_large_chain_matches_a_dense_solve():
    journeys = random_journeys(0, 3000, 5)
    chain = reference.Chain(journeys, 4)
    assert len(chain.states) > 700
    credit = attribute(path_table(journeys), 4, "markov", intervals=False).credit
    assert_by_channel(credit, *EFFECTS, chain.effects("markov"))


def test_a_thousand_channels_match_a_dense_solve(monkeypatch):
    """Only with so many do the solves stop early and rely on their correction."""
    table, effects = path_table(random_journeys(0, 10_000, 1100)), []
    monkeypatch.setattr(hitting_chances, "_LINKS_WORTH_GUESSING", 0)
    for is_dense in (True, False):
        monkeypatch.setattr(removal, "_inverse_is_cheaper", lambda *_, is_dense=is_dense: is_dense)
        effects.append(attribute(table, 1, "markov", False).credit.set_index("channel")[list(EFFECTS)])
    assert len(effects[0]) > hitting_chances._SETS_WORTH_CORRECTING
    pd.testing.assert_frame_equal(*effects, check_like=True, rtol=1e-9, atol=0)


def test_a_long_loop_of_a_bot(solver):
    loop = tuple(f"c{n}" for n in range(30)) * 1000
    journeys = [*random_journeys(0, 100, 30), Journey("bot", None, True, 9, loop)]
    credit = attribute(path_table(journeys), 2, "markov", intervals=False).credit
    assert_by_channel(credit, *EFFECTS, reference.Chain(journeys, 2).effects("markov"))


def test_a_tiny_effect_keeps_its_precision(solver):
    table = pd.DataFrame({"path": ["a > b", "c > b", "d"], "conversions": [10**12, 1, 0], "nulls": [5, 0, 1]})
    effects = attribute(table, 2, "markov", False).credit.set_index("channel").removal_effect
    assert effects["c"] == pytest.approx(1 / (10**12 + 1), rel=1e-9, abs=0)
    assert effects["d"] == 0


def test_channels_that_lead_to_no_conversion_have_no_effect_at_all(solver, monkeypatch):
    """A rounding error in place of the zero would give such a channel a vast CPA."""
    monkeypatch.setattr("attribution_pipeline.models.removal_shares._MOST_STATES_TO_SOLVE_AGAIN", 0)
    apart = [Journey(f"v{n}", None, False, 0, tuple(path)) for n, path in enumerate(["xyzx", "yxzy", "zyx"])]
    table = path_table([*random_journeys(0, 300, 6), *apart])
    credit = attribute(table, 1, "markov").credit.set_index("channel")
    assert not credit.loc[[*"xyz"], [*EFFECTS, "conversions", "conversions_high"]].to_numpy().any()


def test_a_path_that_nobody_took_changes_nothing(solver):
    table = pd.DataFrame({"path": ["a > b", "b", "a > c > d"], "conversions": [1, 1, 0], "nulls": [1, 0, 0]})
    with_it, without = (attribute(rows, 2).credit.query("channel < 'c'") for rows in (table, table[:2]))
    pd.testing.assert_frame_equal(*(it.reset_index(drop=True) for it in (with_it, without)))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_removing_several_channels_together(order, solver):
    journeys = random_journeys(order, 200, 5)
    names = random.Random(order).sample([f"c{n}" for n in range(5)], order + 1)
    chain = reference.Chain(journeys, order)
    effects = chain.effect(chain.ending_in(*names))
    totals = np.sum([(1, it.revenue) for it in journeys if it.converted], axis=0)
    lost = attribute(path_table(journeys), order, "markov", False).without(*map(str.upper, names))
    assert lost[list(EFFECTS)].tolist() == pytest.approx(effects, 1e-9)
    assert [lost.conversions_lost, lost.revenue_lost] == pytest.approx(effects * totals, 1e-9)


@pytest.mark.parametrize("top", [0, 1, 5, 1000])
def test_the_strongest_sequences(top, solver):
    journeys = random_journeys(1, 200, 4)
    chain = reference.Chain(journeys, 3)
    effects = {" > ".join(state): chain.effect([state]) for state in chain.states}
    strongest = sorted(effects, key=lambda name: -effects[name][0])[:top]
    found = attribute(path_table(journeys), 3, "markov", False).sequences(top)
    assert found.removal_effect.tolist() == pytest.approx([effects[name][0] for name in strongest], 1e-9)
    found = found.rename(columns={"sequence": "channel"})
    assert_by_channel(found, *EFFECTS, {name: effects[name] for name in found.channel})


@pytest.mark.parametrize("order", [1, 2, 5])
def test_transitions_are_plain_counts(order):
    journeys = random_journeys(order, 100, 3)
    names = {reference.START: "(start)", reference.CONVERSION: "(conversion)", reference.NULL: "(null)"}
    expected = {
        tuple(names.get(state) or " > ".join(state) for state in move): count
        for move, count in reference.Chain(journeys, order).counts.items()
    }
    table = attribute(path_table(journeys), order, "markov", False).transitions
    assert table.set_index(["from_state", "to_state"]).journeys.to_dict() == expected
    visits = table.groupby("from_state").journeys.transform("sum")
    assert table.probability.tolist() == pytest.approx((table.journeys / visits).tolist())
