import random
from itertools import product

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline import attribute


def table_where(decides, count=4000):
    """Random paths, whose chance of converting is set by the touch `decides` places from the end."""
    rng, rows = random.Random(decides), []
    for _ in range(count):
        path = [rng.choice("abc")]
        while rng.random() < 0.7:
            path.append(rng.choice("abc"))
        won = rng.random() < (0.6 if path[-decides:][: decides and len(path) >= decides] == ["a"] else 0.1)
        rows.append((" > ".join(path), int(won), int(not won)))
    return pd.DataFrame(rows, columns=["path", "conversions", "nulls"])


@pytest.mark.parametrize("memory", [0, 1, 2, 3])
def test_auto_takes_the_order_that_the_outcome_needs(memory):
    result = attribute(table_where(memory), "auto", "markov", False)
    assert result.order == max(memory, 1)
    assert result.evaluation.query("chosen").order.tolist() == [result.order]


@pytest.mark.parametrize("longer", [[], [("a > b > c > d > e > a", 1, 0)]])
def test_an_order_longer_than_the_paths_is_no_candidate(longer):
    rng = random.Random(0)
    paths = [" > ".join(path) for path in product("abcde", repeat=3) if rng.random() < 0.3]
    rows = [(path, rng.randint(0, 60), rng.randint(1, 200)) for path in paths] + longer
    result = attribute(pd.DataFrame(rows, columns=["path", "conversions", "nulls"]), "auto", "markov", False)
    assert (result.order, result.evaluation.order.max()) == (3, 3)


def test_scores_are_held_out():
    scores = attribute(table_where(0)).evaluation.query("model == 'markov'")
    assert scores.order.tolist() == [1, 2, 3, 4, 5]
    assert scores.roc_auc.tolist() == pytest.approx([0.5] * 5, abs=0.04)


def test_scores_of_a_known_chain():
    table = pd.DataFrame({"path": ["a", "b"], "conversions": [80_000, 20_000], "nulls": [20_000, 80_000]})
    scores = attribute(table).evaluation.set_index("model")
    entropy = -(0.8 * np.log(0.8) + 0.2 * np.log(0.2))
    for name, expected in {"outcome_log_loss": entropy, "roc_auc": 0.8, "top_decile_lift": 1.6}.items():
        assert scores[name].tolist() == pytest.approx([expected] * len(scores), 1e-3)
    assert scores.log_loss["markov"] == pytest.approx((np.log(2) + entropy) / 2, 1e-3)
