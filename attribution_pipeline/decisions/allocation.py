"""Shares out a budget among channels whose returns are uncertain and diminish.

At x times its present spend a channel brings x ** e times its present effect, for an elasticity e. A rise is
valued at a cautious return, and a cut is charged at a hopeful one. The best plan then has one price: channels
rise while their cautious marginal return is above it, and fall while their hopeful one is below it.
"""

import numpy as np

from attribution_pipeline.core.arrays import Floats

ELASTICITY, ELASTICITY_RANGE = 0.7, (0.4, 1.0)
_LEAST_RETURN = 1e-9
_HALVINGS = 60


def multipliers(spend: Floats, cautious: Floats, hopeful: Floats, bounds: Floats, total: float) -> Floats:
    """Each channel's proposed spend as a multiple of its present spend.

    `bounds` has a row of the lowest multiples and a row of the highest. The price is found by bisection.
    """
    # A return of zero has no logarithm, and the total can still force money on such a channel.
    least = _LEAST_RETURN * (hopeful.max() or 1)
    log_returns = np.log(np.maximum([cautious, hopeful], least))

    def at(log_price: float) -> Floats:
        rise_to, fall_to = np.exp((log_returns - log_price) / (1 - ELASTICITY))
        return np.asarray(np.minimum(np.maximum(rise_to, 1), fall_to).clip(*bounds))

    cheap, dear = log_returns.min() - 20, log_returns.max() + 20
    for _ in range(_HALVINGS):
        price = (cheap + dear) / 2
        cheap, dear = (price, dear) if at(price) @ spend > total else (cheap, price)
    # Rounded, so that a channel that stays put is not moved by the last digit of the price.
    return at(dear).round(12)
