from collections import Counter

import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.settings.sections import MODELS
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests import reference
from attribution_pipeline_tests.random_logs import (
    assert_credit,
    random_rows,
    random_rules,
    settings_of,
    table_of,
)

AMOUNTS = ["conversions", "revenue"]


def assert_conserved(credit, conversions, revenue):
    for _, rows in credit.groupby("model"):
        assert rows[[*AMOUNTS, "share"]].sum().tolist() == pytest.approx([conversions, revenue, 1], 1e-9)
    for name in AMOUNTS:
        assert (credit[f"{name}_low"] >= 0).all()
        assert credit[name].between(credit[f"{name}_low"], credit[f"{name}_high"]).all()


@pytest.mark.parametrize("seed", range(8))
def test_every_model_conserves_the_totals(seed):
    rows, rules = random_rows(seed, 500, users=150), random_rules(seed)
    orders = [it.revenue for it in reference.journeys(rows, rules) if it.converted]
    credit = attribute(table_of(rows), seed % 3 + 1, settings=settings_of(rules)).credit
    assert_conserved(credit, len(orders), sum(orders))


@pytest.mark.parametrize("world", ["shop", "visits"])
def test_all_models_conserve_a_simulated_shop(world):
    shop = simulate(world, 3000)
    events, credit = shop.events.to_pandas(), attribute(shop.events, 2, spend=shop.spend).credit
    assert set(credit.model) == set(MODELS)
    assert_conserved(credit, events.conversion.sum(), events.revenue.sum())


@pytest.mark.parametrize("weights", [(0.5, 0.3, 0.2), (0, 1, 0), (1, 0, 0), (0, 0.5, 0.5)])
def test_position_weights_and_half_life(weights):
    rows, settings = random_rows(3), {"position_weights": weights, "half_life_days": 0.1 + weights[0]}
    journeys = reference.journeys(rows, reference.Rules())
    result = attribute(table_of(rows), None, ["time_decay", "position_based"], settings={"model": settings})
    assert_credit(result, journeys, **settings)


@pytest.mark.parametrize("seed", range(5))
def test_the_ledger_splits_each_conversion_and_sums_to_the_credit(seed):
    rows, rules = random_rows(seed), random_rules(seed)
    journeys = reference.journeys(rows, rules)
    effects = reference.Chain(journeys, 2).effects("markov")
    result = attribute(table_of(rows), 2, intervals=False, settings=settings_of(rules))
    assert result.ledger.model.nunique() == 8

    def described(parts, revenue):
        return frozenset((name, round(part, 7)) for name, part in parts if part), round(revenue, 7)

    for model, ledger in result.ledger.groupby("model"):
        assert Counter(
            described(zip(it.channel, it.conversions, strict=True), it.revenue.sum())
            for _, it in ledger.groupby("conversion_key")
        ) == Counter(
            described(reference.split(it, model, effects).items(), it.revenue)
            for it in journeys
            if it.converted
        )
    keys = ["model", "channel"]
    credit = result.credit[result.credit.model.isin(result.ledger.model) & (result.credit.conversions > 0)]
    pd.testing.assert_frame_equal(*(it.groupby(keys)[AMOUNTS].sum() for it in (result.ledger, credit)))


def test_touched_totals_and_the_flag_for_exceeding_them():
    rows = random_rows(1)
    orders = [it for it in reference.journeys(rows, reference.Rules()) if it.converted]
    for row in attribute(table_of(rows), models="markov").credit.itertuples():
        touched = [it.revenue for it in orders if row.channel in (it.path or ["(unattributed)"])]
        assert (row.touched_conversions, row.touched_revenue) == pytest.approx((len(touched), sum(touched)))
    table = pd.DataFrame({"path": ["a > b", "b"], "conversions": [0, 5], "nulls": [5, 0]})
    flags = attribute(table, models="markov").credit.set_index("channel").exceeds_touched
    assert flags.to_dict() == {"a": True, "b": False}
