"""Scores budget plans on simulated advertisers whose true channel effects are known.

python benchmarks/plans.py [--seeds 3] [--first-seed 0]

Each advertiser asks for a plan, runs the lift test that the plan ranks first, and asks again, three times;
then tests every channel. Such a test reports the true effect plus noise of 1% of all orders, which is a
strong test. The weak tests are randomized holdouts of a fifth of the simulated people.
"""

import argparse

import advertisers
import numpy as np
import pandas as pd
import shoppers
from asking import ask

MARKETS = {"advertisers": advertisers, "shoppers": shoppers}
USERS, MOST_CHANGE, STRONG_ERROR, WEAK_HOLDOUT = 20_000, 0.2, 0.01, 0.2
LOSS = 5
"""A plan that costs fewer orders than this, about 0.1% of them, does not count as losing."""


def holdout(market, name, seed, channel, share):
    """A randomized holdout's effect, scaled to everyone, and its standard error."""
    held = np.random.default_rng([seed, *channel.encode()]).random(USERS) < share
    return lift(market.orders_by_user(name, seed, USERS, {channel: 1.0 - held}), held)


def lift(orders, held):
    tested, control = orders[~held], orders[held]
    variance = tested.var(ddof=1) / len(tested) + control.var(ddof=1) / len(control)
    return len(orders) * (tested.mean() - control.mean()), len(orders) * np.sqrt(variance)


def informed_plan(returns, spend):
    """Moves money from the worst true return to the best, within the bounds, while they differ by half."""
    room, proposed = {"give": spend * MOST_CHANGE, "take": spend * MOST_CHANGE}, spend.copy()
    worst, best = list(returns.sort_values().index), list(returns.sort_values(ascending=False).index)
    while returns[best[0]] > 1.5 * returns[worst[0]]:
        amount = min(room["give"][worst[0]], room["take"][best[0]])
        for side, queue, sign in (("give", worst, -1), ("take", best, 1)):
            room[side][queue[0]] -= amount
            proposed[queue[0]] += sign * amount
            if room[side][queue[0]] <= 0:
                queue.pop(0)
    return proposed


def trial(market, name, seed):
    events, daily, truth = market.make(name, seed, USERS)
    truth, orders = truth.clip(lower=0), events.conversion.sum()
    spend = daily.groupby("channel").spend.sum()[truth.index]

    def results(effects, errors):
        days = {"start": daily.date.min().date(), "end": daily.date.max().date()}
        figures = {"incremental_conversions": effects, "standard_error": errors}
        return pd.DataFrame({"channel": truth.index, **days, **figures})

    def gain(proposed):
        assert np.isclose(proposed.sum(), spend.sum()), "The plan changes the total."
        assert ((proposed / spend - 1).abs() <= MOST_CHANGE + 1e-6).all(), "The plan passes its bounds."
        return market.orders_by_user(name, seed, USERS, dict(proposed / spend)).sum() - orders

    noise = np.random.default_rng([seed, list(market.WORLDS).index(name)]).normal(size=len(truth))
    strong = results(truth.to_numpy() + STRONG_ERROR * orders * noise, STRONG_ERROR * orders)
    weak = results(*np.transpose([holdout(market, name, seed, each, WEAK_HOLDOUT) for each in truth.index]))
    plan = untested = ask(events, daily, strong[:0])
    tested = []
    for _ in range(3):
        tested.append(plan.test_rank.drop(tested).idxmin())
        plan = ask(events, daily, strong[strong.channel.isin(tested)])
    plans = {"None": untested, "Three, as the plan ranks them": plan}
    plans |= {"Every channel": ask(events, daily, strong), "Every channel, weak": ask(events, daily, weak)}
    informed = gain(informed_plan(truth / spend, spend))
    for tests, plan in plans.items():
        plan = plan.loc[truth.index]
        estimate, low, high = (plan[f"incremental_conversions{side}"] for side in ("", "_low", "_high"))
        gained, expected = gain(plan.proposed_spend), plan.iloc[0].filter(like="plan_conversions_change_")
        yield {
            "Lift tests": tests,
            "Misallocated": 50 * (estimate / estimate.sum() - truth / truth.sum()).abs().sum(),
            "Gain": gained,
            "Losing": 100 * (gained <= -LOSS),
            "Covered": 100 * truth.between(low, high).mean(),
            "Width": (high - low).sum() / truth.sum(),
            "Gain covered": 100 * (expected.min() <= gained <= expected.max()),
            "informed": informed,
        }


def score(market, seeds):
    """Percentages, except `Width`: the intervals' summed width over the summed true effects."""
    runs = pd.DataFrame(row for name in market.WORLDS for seed in seeds for row in trial(market, name, seed))
    means = runs.groupby("Lift tests", sort=False).mean()
    return means.assign(Gain=100 * means.Gain / means.informed).drop(columns="informed").round(1)


def seeds_asked(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    return range(options.first_seed, options.first_seed + options.seeds)


if __name__ == "__main__":
    asked = seeds_asked(__doc__)
    for title, simulated in MARKETS.items():
        print(title, score(simulated, asked).to_string(), sep="\n", flush=True)
