"""How earlier touches make a later visit likelier to end in an order.

Any touch counts as a visit here. One that orders never follow at once simply has no weight.
"""

from dataclasses import dataclass

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats, Ints
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.models.timing import effects
from attribution_pipeline.models.timing.groups import cells_of, totals, totals_of
from attribution_pipeline.models.timing.lags import VISIT_LENGTH
from attribution_pipeline.models.timing.orders import Caused
from attribution_pipeline.models.timing.risk import Risk
from attribution_pipeline.models.timing.sample import MAX_PAIRS, MIN_ORDERS, lottery

_MIN_CHANCE = 0.05


@dataclass(frozen=True)
class Visits:
    risk: Risk
    kind: Ints

    def lifted(self, direct: Caused) -> Caused | None:
        """Compare the visits that ended in an order with all visits, by the touches around them."""
        sample, lags = self.risk.sample, self.risk.lags
        closing = lags.in_visit[direct.bin] & (direct.chance > _MIN_CHANCE)
        visit, weight, later = direct.touch[closing], direct.chance[closing], lags.causal & ~lags.in_visit
        if weight.sum() < MIN_ORDERS or not later.any():
            return None
        visits, pairs = self.counts
        kinds = visits.shape[1]
        closes = np.bincount(self.kind[visit], weight, kinds) / np.maximum(visits[0], 1)
        exposure = pairs * closes[:, None, None]
        place, touch, bins = self._neighbours(visit)
        touches = effects.Touches(place, self.kind[touch], bins, exposure.sum(1))
        constant = effects.Terms(np.ones(len(visit)), visits @ closes)
        group = sample.touch_group[visit]
        rates, whole = effects.fit(touches, later, self.risk.activity, [constant], weight, group)
        # A channel already has the whole of its own visits' orders.
        others = self.kind[touch] != self.kind[visit][place]
        chance = others * rates[0, self.kind[touch], bins] * (weight / whole)[place]
        orders = rates * np.einsum("gvkb,vk->gkb", exposure, 1 - np.eye(kinds))
        return Caused(orders, direct.order[closing][place], touch, bins, chance)

    @cached_property
    def in_window(self) -> Bools:
        sample = self.risk.sample
        return np.asarray(sample.touch_time >= sample.order_time.min() - VISIT_LENGTH)

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        return self.count(self.in_window)

    def count(self, chosen: Bools) -> tuple[Floats, Floats]:
        """The chosen visits as [1 + groups, kind], and their neighbours, with a kind and a bin added."""
        sample, kind = self.risk.sample, self.kind
        kinds, user = int(kind.max()) + 1, sample.touch_user
        one_in = max(1, np.square(np.diff(sample.offsets)).sum() / MAX_PAIRS)
        rank = np.arange(len(user)) - sample.offsets[user]
        drawn = lottery(sample.touch_time, sample.touch_group, rank) * one_in < 1
        visit = np.flatnonzero(drawn & chosen & self.in_window)
        group, weight = sample.touch_group[visit], one_in * sample.touch_weight[visit]
        place, touch, bins = self._neighbours(visit)
        lags = len(self.risk.lags)
        cells = (cells_of((group, kind[visit]), (kinds,)) * (kinds * lags)).take(place)
        cells += (kind * lags).take(touch)
        cells += bins
        pairs = totals_of(cells, (kinds, kinds, lags), weight.take(place))
        return totals((group, kind[visit]), (kinds,), weight), pairs

    def _neighbours(self, visit: Ints) -> tuple[Ints, Ints, Ints]:
        """Each place in `visit` with each other touch of its user, and the bin of the lag between them."""
        sample = self.risk.sample
        place, touch = sample.neighbours(visit)
        lag = sample.touch_time[visit].take(place) - sample.touch_time.take(touch)
        return place, touch, self.risk.lags.bin(lag)
