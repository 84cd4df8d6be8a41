"""Whether the suggested lift test has the power that it claims, on simulated advertisers.

python benchmarks/holdout_power.py [--seeds 3] [--first-seed 0]

The suggested share of people is held out at random, many times over, for the suggested days. Each test is
given an effect of just the size said to be detectable, by taking orders from the held-out people at random.
"""

import numpy as np
import pandas as pd
from asking import ask
from plans import MARKETS, USERS, lift, seeds_asked

REPEATS, Z_95 = 200, 1.96


def trial(market, name, seed):
    events, spend, _ = market.make(name, seed, USERS)
    plan = ask(events, spend, pd.DataFrame()).sort_values("test_rank")
    if (worthwhile := plan[plan.test_worthwhile]).empty:
        return {"Advertisers with a worthwhile test": 0}
    test = worthwhile.iloc[0]
    end = market.START + pd.Timedelta(days=test.test_days)
    if test.test_days > market.DAYS:
        return {"Advertisers with a worthwhile test": 100, "Tests that fit in the simulated days": 0}
    orders = events[(events.conversion == 1) & (events.timestamp < end)].user_id // market.IDS_PER_USER
    orders, rng = np.bincount(orders, minlength=USERS), np.random.default_rng(seed)

    def detected(effect):
        held = rng.random(USERS) < test.test_holdout_share
        measured, error = lift(rng.binomial(orders, 1 - held * effect / orders.sum()), held)
        return abs(measured) > Z_95 * error

    return {
        "Advertisers with a worthwhile test": 100,
        "Tests that fit in the simulated days": 100,
        "Power": 100 * np.mean([detected(test.test_detectable_conversions) for _ in range(REPEATS)]),
        "False alarms": 100 * np.mean([detected(0) for _ in range(REPEATS)]),
    }


def score(market, seeds):
    runs = pd.DataFrame(trial(market, name, seed) for name in market.WORLDS for seed in seeds)
    return pd.concat([runs.mean(), pd.Series({"Power, worst advertiser": runs.Power.min()})]).round()


if __name__ == "__main__":
    asked = seeds_asked(__doc__)
    print(pd.DataFrame({title: score(market, asked) for title, market in MARKETS.items()}).to_string())
