"""A Poisson regression whose terms add up and are never negative, with a normal prior on their logarithms."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.timelines import GROUPS

_ROUGH_STEPS = 4
_MAX_STEPS = 60
_MAX_STRIDE = 2
_TOLERANCE = 1e-2
_STALE = 0.1
_PRIOR_IN_REPLICATES = 0.1


@dataclass(frozen=True)
class Features:
    """[case, term] in two blocks, since a case has very few of the first block's many terms."""

    few: sparse.csr_array
    many: Floats

    @cached_property
    def _few_by_term(self) -> sparse.csr_array:
        return self.few.T.tocsr()

    def times(self, rates: Floats) -> Floats:
        """The rate at each case."""
        split = self.few.shape[1]
        return np.asarray(self.few @ rates[:split] + self.many @ rates[split:])

    def summed(self, weights: Floats | sparse.csr_array) -> Floats:
        """Over the cases, with each row of weights."""
        few = (self._few_by_term @ weights.T).T
        if sparse.issparse(weights):
            return np.hstack([few.toarray(), weights @ self.many])
        return np.append(few, weights.dot(self.many))  # Unlike `@`, this lets other threads run meanwhile.

    def products(self, scale: Floats) -> Floats:
        """[term, term]: the sum over the cases of each two terms' product, after scaling each case."""
        few, many = self._few_by_term.copy(), self.many * scale[:, None]
        few.data *= np.square(scale).take(few.indices)
        mixed = few @ self.many
        return np.block([[(few @ self.few).toarray(), mixed], [mixed.T, many.T @ many]])


@dataclass(frozen=True)
class Regression:
    features: Features
    weight: Floats
    group: Ints
    exposure: Floats
    """[1 + groups, term]: each feature's integral over all that was at risk."""
    mean: Floats
    precision: Floats

    def fit(self) -> Floats:
        """[1 + groups, term]: the likeliest rates, then one Newton step from them without each group."""
        rates, information = self._climb()
        cases = np.arange(len(self.weight))
        members = (self.weight / self.features.times(rates), (self.group, cases))
        found = self.features.summed(sparse.csr_array(members, (GROUPS, len(cases))))
        pull = (found - (self.exposure[0] - self.exposure[1:])) * rates
        # The full prior would hold a rate near zero so still that its interval would exclude zero.
        shifts = np.linalg.solve(information + _PRIOR_IN_REPLICATES * self.precision, pull.T).T
        return np.vstack([rates, rates * (1 - shifts)])

    def _climb(self) -> tuple[Floats, Floats]:
        """Newton's method on the log rates. Gives the rates at the top and the information there."""
        logs = self._rough_logs()
        height, at_cases = self._log_posterior(logs)
        products, products_at = self._products(at_cases), at_cases
        for _ in range(_MAX_STEPS):
            # The costly part of the curvature depends only on the cases' rates, which settle early.
            if np.abs(np.log(at_cases / products_at)).mean() > _STALE:
                products, products_at = self._products(at_cases), at_cases
            rates = np.exp(logs)
            information = products * np.outer(rates, rates)
            surplus = (self.features.summed(self.weight / at_cases) - self.exposure[0]) * rates
            slope = surplus - self.precision @ (logs - self.mean)
            # Leaving out the part that could make the curvature negative keeps every step uphill.
            step = np.linalg.solve(information + np.diag((-surplus).clip(0)) + self.precision, slope)
            if step @ slope < _TOLERANCE:
                break
            step *= min(1, _MAX_STRIDE / np.abs(step).max())
            while (reached := self._log_posterior(logs + step))[0] < height:
                step /= 2
            logs, (height, at_cases) = logs + step, reached
        return rates, information

    def _rough_logs(self) -> Floats:
        """A start near the top, by expectation-maximisation, whose steps cost far less than Newton's.

        Each term gets the orders that its present rate explains, and one more that pulls it to the prior.
        """
        rates = np.exp(self.mean)
        for _ in range(_ROUGH_STEPS):
            explained = rates * self.features.summed(self.weight / self.features.times(rates))
            rates = (explained + 1) / (self.exposure[0] + np.exp(-self.mean))
        return np.log(rates)

    def _log_posterior(self, logs: Floats) -> tuple[float, Floats]:
        """Also gives the rate at each case."""
        rates, gap = np.exp(logs), logs - self.mean
        at_cases = self.features.times(rates)
        likelihood = self.weight @ np.log(at_cases) - self.exposure[0] @ rates
        return float(likelihood - gap @ self.precision @ gap / 2), at_cases

    def _products(self, at_cases: Floats) -> Floats:
        return self.features.products(np.sqrt(self.weight) / at_cases)
