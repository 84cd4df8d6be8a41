"""When each user could have been seen to order, and the rates then that owe nothing to any channel."""

from dataclasses import dataclass

import numpy as np

from attribution_pipeline.core.arrays import Floats, Ints, ratio
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.timelines import DAY
from attribution_pipeline.models.timing.effects import Terms
from attribution_pipeline.models.timing.groups import cells_of, totals
from attribution_pipeline.models.timing.lags import Lags
from attribution_pipeline.models.timing.sample import TimingSample

_FINAL_ORDERS = 0.9
_ACTIVITY_DAYS = (0.03, 0.3, 2, 8, np.inf)
_DRIFT_DAYS = (2, 8, np.inf)


@dataclass(frozen=True)
class Risk:
    """A user is at risk from their first touch on, between the window's first and last order.

    A log omits people with no events, but a touched user would be in it with or without an order.
    """

    sample: TimingSample
    lags: Lags

    @cached_property
    def orders_are_final(self) -> bool:
        """Whether the log stops following users who order, which then ends their time at risk."""
        sample = self.sample
        last_touch = sample.touch_time[sample.offsets[sample.order_user + 1] - 1]
        return bool(np.mean(sample.order_time >= last_touch) > _FINAL_ORDERS)

    @cached_property
    def since(self) -> Ints:
        sample = self.sample
        return np.asarray(np.maximum(sample.touch_time[sample.offsets[:-1]], sample.order_time.min()))

    @cached_property
    def until(self) -> Ints:
        sample = self.sample
        last = np.full(len(self.since), sample.order_time.max())
        if self.orders_are_final:
            last[sample.order_user] = sample.order_time.min()
            np.maximum.at(last, sample.order_user, sample.order_time)
        return np.asarray(np.maximum(last + self.lags.tick, self.since))

    @cached_property
    def of_touches(self) -> tuple[Ints, Ints]:
        """`since` and `until`, for the user of each touch."""
        return self.since.take(self.sample.touch_user), self.until.take(self.sample.touch_user)

    @cached_property
    def activity(self) -> Floats:
        """[bin, curve]: how a touch may go with orders that it does not cause.

        Orders that come as often before a touch as after it are not its doing. Where orders are final there
        is no "before", and slow curves count as activity instead.
        """
        if self.orders_are_final:
            return np.asarray(self.lags.decays(_DRIFT_DAYS) * (self.lags.days >= 0)[:, None])
        return self.lags.decays(_ACTIVITY_DAYS)

    @property
    def not_replaced(self) -> float:
        """The share of prevented orders that stay lost. Someone who buys only once might just buy later.

        If a share p = 1 - exp(-x) of users buy, p falls by x * exp(-x) / p times any small fall in x.
        That applies as far as repeat orders fall short of what chance alone would give.
        """
        sample, share = self.sample, self.sample.buyer_share
        is_repeat = sample.order_user[1:] == sample.order_user[:-1]
        repeats, buyers = is_repeat.mean(), len(sample.order_user) - is_repeat.sum()
        in_window = min(share, buyers / sample.weight.sum())
        by_chance = 1 + in_window / np.log1p(-in_window)
        replaced = 1 + np.log1p(-share) * (1 - share) / share
        return float(1 - replaced * max(0, 1 - repeats / by_chance))

    def days_by_lag(self, kind: Ints, since: Ints, until: Ints) -> Floats:
        """[1 + groups, kind, bin]: the days between each touch's two times, by their lag behind it."""
        sample, kinds = self.sample, int(kind.max()) + 1
        row = cells_of((sample.touch_group, kind), (kinds,))
        upper, lower = (
            self.lags.days_below(time - sample.touch_time, sample.touch_weight, row, kinds)
            for time in (until, since)
        )
        return upper - lower

    def background(self, latest: Ints) -> list[Terms]:
        """`latest` is the touch just before each order."""
        return [self._by_recency(latest), self._by_date()]

    def _by_recency(self, latest: Ints) -> Terms:
        """A constant, and rates that fade from the latest touch of any channel, as users drift away."""
        sample, curves = self.sample, self.lags.decays(_DRIFT_DAYS)
        following = np.roll(sample.touch_time, -1)
        following[sample.offsets[1:] - 1] = self.until
        bounds = self.of_touches
        days = self.days_by_lag(0 * following, sample.touch_time.clip(*bounds), following.clip(*bounds))
        return Terms(
            curves[self.lags.bin(sample.order_time - sample.touch_time[latest])], days[:, 0] @ curves
        )

    def _by_date(self) -> Terms:
        """The day's rate of orders over all users, for sales and weekly rhythms."""
        sample, origin = self.sample, self.since.min()
        day, first = (sample.order_time - origin) // DAY, (self.since - origin) // DAY
        stop = -((origin - self.until) // DAY)
        days = int(stop.max()) + 1
        present = (np.bincount(first, sample.weight, days) - np.bincount(stop, sample.weight, days)).cumsum()
        present = present.round(9)  # Or rounding error would pass for somebody.
        orders = np.bincount(day, minlength=days).astype(float)
        so_far = np.append(0, ratio(orders, present).cumsum())
        exposure = totals((sample.group,), (), sample.weight * (so_far[stop] - so_far[first]))
        # An order is left out of its own day's rate, or it would explain itself.
        return Terms(ratio(orders - 1, present)[day], exposure)
