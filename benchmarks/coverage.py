"""How often the 95% intervals hold the truth, over many simulated logs.

The truth is the figure for the whole population, taken from one log with 200 times the users.

python benchmarks/coverage.py [--logs 300]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from attribution_pipeline import attribute
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.settings.sections import MODELS

USERS, TIMES_LARGER, ENOUGH_ORDERS = 3_000, 200, 200
CHANNELS = np.array(["Search", "Social", "Display", "Direct", "Email", "Affiliate"])
REACH = np.array([0.28, 0.22, 0.25, 0.13, 0.10, 0.02])
ORDER_CHANCE = np.array([0.18, 0.10, 0.04, 0.20, 0.20, 0.15])
TOTALS = ["conversions", "revenue", "conversions_vs_last_touch", "revenue_vs_last_touch"]
METRICS = {
    "conversions": "Conversions",
    "revenue": "Revenue",
    "roas": "ROAS",
    "removal_effect": "Removal effect",
    "revenue_removal_effect": "Revenue removal effect",
    "conversions_vs_last_touch": "Conversions minus last touch's",
    "revenue_vs_last_touch": "Revenue minus last touch's",
}


@dataclass(frozen=True)
class World:
    values: Callable[[Generator, int], Floats] = lambda rng, count: rng.lognormal(4, 1, count)
    heavy_users: float = 0
    """This share of users is nine times as active as the others."""
    order: int = 1


WORLDS = {
    "Lognormal 1": World(),
    "Heavy users": World(heavy_users=0.1),
    "Order 3": World(order=3),
    "Lognormal 1.5": World(lambda rng, count: rng.lognormal(3, 1.5, count)),
    "Lognormal 2": World(lambda rng, count: rng.lognormal(3, 2, count)),
    "Pareto 1.5": World(lambda rng, count: 30 * (1 + rng.pareto(1.5, count))),
}


def credit(world: World, users: int, seed: int) -> pd.DataFrame:
    """Users have their own taste in channels, and any touch may be followed by an order."""
    rng = np.random.default_rng(seed)
    activity = np.where(rng.random(users) < world.heavy_users, 9, 1) / (1 + 8 * world.heavy_users)
    user = np.repeat(np.arange(users), rng.poisson(4 * activity))
    taste = rng.dirichlet(5 * REACH, users).cumsum(axis=1)
    channel = (rng.random((len(user), 1)) > taste[user, :-1]).sum(axis=1)
    orders = rng.random(len(user)) < ORDER_CHANCE[channel]
    events = {
        "user_id": user,
        "timestamp": np.datetime64("2026-01-01", "s") + rng.integers(60 * 86_400, size=len(user)),
        "channel": CHANNELS[channel],
        "revenue": orders * world.values(rng, len(user)),
    }
    spend = pd.DataFrame({"channel": CHANNELS, "spend": np.bincount(channel, minlength=len(CHANNELS))})
    # The timing model has another truth, and a benchmark of its own.
    models = [
        it
        for it in MODELS
        if it not in ("time_to_event", "incremental") and (world.order > 1 or it != "markov_state_mean")
    ]
    result = attribute(pd.DataFrame(events), world.order, models, users == USERS, spend=spend)
    return result.credit.set_index(["model", "channel"])


def coverage(world: World, logs: int) -> pd.Series:
    truth = credit(world, USERS * TIMES_LARGER, seed=logs)
    truth[TOTALS] /= TIMES_LARGER
    runs = pd.concat(credit(world, USERS, seed) for seed in range(logs))
    truth_of_run = truth.loc[runs.index]
    held = pd.DataFrame(
        {
            label: truth_of_run[name]
            .between(runs[f"{name}_low"], runs[f"{name}_high"])
            .astype(float)
            .where(runs[f"{name}_low"].notna())
            for name, label in METRICS.items()
        }
    )
    # A mean over the states seen so far drifts as more are seen, so it has a row of its own.
    drifting = held.index.isin(["markov_state_mean"], "model")[:, None] & held.columns.str.endswith("effect")
    held, state_mean = held.mask(drifting), held.where(drifting)
    large = truth.loc["last_touch"].query(f"conversions >= {ENOUGH_ORDERS}").index
    by_channel = held[held.index.isin(large, "channel")].groupby(["model", "channel"]).mean()
    others = {
        f"Worst model, figure and channel with {ENOUGH_ORDERS} orders": by_channel.min(axis=None),
        "Effects of `markov_state_mean`": state_mean.mean().mean(),
    }
    widths = (runs.revenue_high - runs.revenue_low) / truth_of_run.revenue.to_numpy()
    others["Median width of a revenue interval, as % of the truth"] = widths.median()
    return 100 * pd.concat([held.mean(), pd.Series(others)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=300)
    logs = parser.parse_args().logs
    table = pd.DataFrame({name: coverage(world, logs) for name, world in WORLDS.items()})
    table = table.map("{:.1f}".format, na_action="ignore").fillna("")
    for row in [["%", *WORLDS], ["---", *["---:"] * len(WORLDS)], *table.itertuples()]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
