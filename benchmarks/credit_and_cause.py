"""How far each model's credit, and each verdict, is from the true effects of simulated advertisers' channels.

python benchmarks/credit_and_cause.py [--seeds 3] [--first-seed 0]
"""

import pandas as pd
from plans import MARKETS, USERS, seeds_asked

from attribution_pipeline import attribute

TIMING = "time_to_event"
MODELS = [TIMING, "last_touch", "markov"]


def shares(amounts):
    return amounts / amounts.sum()


def trial(market, name, seed):
    events, spend, truth = market.make(name, seed, USERS)
    truth, rows = truth.clip(lower=0), attribute(events, models=MODELS).credit
    credit = rows.pivot(index="channel", columns="model", values="conversions").reindex(truth.index).fillna(0)
    credit["spend"] = spend.groupby("channel").spend.sum()
    timing = rows[rows.model == TIMING].set_index("channel").reindex(truth.index)
    more, less = (timing.verdict == f"timing suggests {side}" for side in ("more", "less"))

    def wrong(is_higher):
        return (more & ~is_higher).sum() + (less & is_higher).sum()

    percents = {
        f"Misallocated by {model}": 50 * (shares(credit[model]) - shares(truth)).abs().sum()
        for model in credit
    }
    percents["Timing intervals that hold the truth"] = (
        100 * truth.between(timing.conversions_low, timing.conversions_high).mean()
    )
    counts = {
        "Paid channels": len(truth),
        "Verdicts with a direction": (more | less).sum(),
        "Wrong about the conversions": wrong(truth > credit.markov),
        "Wrong about the share among paid channels": wrong(shares(truth) > shares(credit.markov)),
        '"More" for a sought-out channel': more[more.index.isin(market.SOUGHT_OUT)].sum(),
    }
    return percents, counts


def score(market, seeds):
    trials = [trial(market, name, seed) for name in market.WORLDS for seed in seeds]
    percents, counts = (pd.DataFrame(part) for part in zip(*trials, strict=True))
    return pd.concat([percents.mean(), counts.sum()]).round().astype(int)


if __name__ == "__main__":
    asked = seeds_asked(__doc__)
    print(pd.DataFrame({title: score(market, asked) for title, market in MARKETS.items()}).to_string())
