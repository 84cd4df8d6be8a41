"""Eight more simulated markets with known causal truth, built on other mechanisms than `advertisers`.

Time is continuous. People go on shopping trips that last days, of their own accord or sparked by an ad.
A trip has a few visits and ends in an order or not, by a logistic chance that earlier touches sway.
Every random number is drawn once, so two runs of one (name, seed, users) differ only by their budgets.
The seed also draws each channel's strength, price and diminishing returns.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

START, WARM_UP, DAYS = pd.Timestamp("2026-05-04"), 28, 56
MOST_DELIVERY = 1.5
IDS_PER_USER = 2


class Medium(NamedTuple):
    price: float
    broad: float = 0.0  # Touches per person and month, whatever the person is doing.
    sparks: float = 0.0  # The chance that such a touch starts a trip.
    delay: float = 1.0  # Mean days until it does.
    sways: float = 0.0  # What a fresh touch adds to the log odds that a trip ends in an order.
    aimed: float = 0.0  # Further touches per trip, which stop at the order.
    visits: float = 0.0  # Its share of a trip's visits, which come through organic search if it loses them.
    checkout: float = 0.0  # The chance that someone about to order, or nearly, looks it up.
    logged: bool = True


MEDIA = {
    "Meta": Medium(0.5, broad=0.9, sparks=0.035, delay=1.0, sways=0.15),
    "Meta Advantage": Medium(0.5, broad=0.5, sparks=0.03, delay=1.0, sways=0.12, aimed=1.0),
    "YouTube": Medium(0.4, broad=0.7, sparks=0.025, delay=7.0, sways=0.1),
    "Programmatic": Medium(0.1, broad=2.0, sparks=0.001, delay=2.0, sways=0.01, aimed=0.3),
    "Newsletter": Medium(0.15, broad=0.8, sparks=0.02, delay=0.1, sways=0.1),
    "Podcast": Medium(0.8, broad=0.3, sparks=0.05, delay=4.0, logged=False),
    "Generic Search": Medium(2.0, sways=0.9, visits=0.25),
    "Shopping": Medium(1.5, sways=0.6, visits=0.15),
    "Branded PPC": Medium(0.7, sways=0.1, visits=0.2),
    "Remarketing": Medium(0.3, sways=0.05, aimed=2.5),
    "Voucher Sites": Medium(4.0, sways=0.25, checkout=0.25),
    # The same three again, under names that give nothing away.
    "Engine B": Medium(0.7, sways=0.1, visits=0.2),
    "Network R": Medium(0.3, sways=0.05, aimed=2.5),
    "Partner V": Medium(4.0, sways=0.25, checkout=0.25),
}
CORE = ("Meta", "YouTube", "Programmatic", "Generic Search")


@dataclass(frozen=True)
class World:
    paid: tuple[str, ...] = CORE
    trip_days: float = 3.0
    once: bool = False  # People subscribe once, and the log stops following them.
    second_device: float = 0.0  # The share of broad touches that are logged under another id.
    dates_only: bool = False
    in_store: float = 0.0  # The share of orders placed without a last visit.


WORLDS = {
    "impulse": World((*CORE, "Newsletter"), trip_days=0.1),
    "considered": World((*CORE, "Shopping", "Branded PPC"), trip_days=9.0),
    "vouchers": World((*CORE, "Voucher Sites", "Newsletter"), trip_days=1.5),
    "aimed": World(("Meta Advantage", *CORE[1:], "Remarketing")),
    "subscription": World((*CORE, "Branded PPC"), once=True),
    "offline": World((*CORE, "Podcast"), second_device=0.4, in_store=0.4),
    "daily": World((*CORE, "Newsletter", "Remarketing"), dates_only=True),
    "unnamed": World((*CORE, "Engine B", "Network R", "Partner V"), trip_days=2.0),
}
SOUGHT_OUT = {"Branded PPC", "Remarketing", "Voucher Sites", "Engine B", "Network R", "Partner V"}


class Market:
    """Every touch and trip that could happen. `run` says which of them do."""

    def __init__(self, name, seed, users):
        self.world, self.users = WORLDS[name], users
        self.rng = rng = np.random.default_rng([seed, list(WORLDS).index(name), 7])
        media = [MEDIA[channel] for channel in self.world.paid]
        self.media = pd.DataFrame(media)
        self.strength = rng.lognormal(0, 0.45, len(media))
        self.price = self.media.price.to_numpy() * rng.lognormal(0, 0.35, len(media))
        self.power = rng.uniform(0.5, 0.95, len(media))
        self.keenness = rng.gamma(1.5, 1 / 1.5, users)
        broad = self._broad_touches()
        self.trips = self._trips(broad)
        touches = pd.concat([broad, *self._trip_touches()], ignore_index=True)
        self.touches = touches.assign(
            mark=rng.uniform(0, MOST_DELIVERY, len(touches)), luck=rng.random(len(touches))
        )
        paid = self.touches[self.touches.medium >= 0].reset_index(names="touch")
        pairs = paid.merge(self.trips[["user", "end"]].reset_index(names="swayed"), on="user")
        pairs = pairs[pairs.time <= pairs.end]
        sways = (self.media.sways.to_numpy() * self.strength)[pairs.medium]
        memory = 2 + self.world.trip_days
        self.pairs = pairs[["touch", "swayed"]].assign(sway=sways * np.exp((pairs.time - pairs.end) / memory))

    def _arrivals(self, per_month):
        user = np.repeat(np.arange(self.users), self.rng.poisson(per_month * (WARM_UP + DAYS) / 30))
        return pd.DataFrame({"user": user, "time": self.rng.uniform(-WARM_UP, DAYS, len(user))})

    def _broad_touches(self):
        online = self.rng.gamma(2, 0.5, self.users) * self.keenness**0.3
        parts = [
            self._arrivals(MOST_DELIVERY * rate * online * self.rng.gamma(2, 0.5, self.users)).assign(
                medium=code
            )
            for code, rate in enumerate(self.media.broad)
        ]
        return pd.concat(parts, ignore_index=True).assign(trip=-1, role="broad")

    def _trips(self, broad):
        rng, medium = self.rng, broad.medium.to_numpy()
        chance = (self.media.sparks.to_numpy() * self.strength)[medium] * self.keenness[broad.user] ** 0.5
        sparks = broad[rng.random(len(broad)) < chance]
        delay = rng.gamma(2, self.media.delay.to_numpy()[sparks.medium] / 2)
        sparked = pd.DataFrame({"user": sparks.user, "time": sparks.time + delay, "spark": sparks.index})
        trips = pd.concat([self._arrivals(0.2 * self.keenness).assign(spark=-1), sparked], ignore_index=True)
        return trips.assign(
            end=trips.time + rng.gamma(1.5, self.world.trip_days / 1.5, len(trips)),
            resistance=rng.logistic(1.3, 1, len(trips)),
            value=rng.lognormal(4, 0.7, len(trips)).round(2),
        )

    def _trip_touches(self):
        rng, trips = self.rng, self.trips

        def of(counts, role):
            rows = trips.loc[trips.index.repeat(counts)]
            part = rng.random(len(rows))
            time = {
                "first": rows.time,
                "last": rows.end - 0.01 * part,
                "checkout": rows.end - 0.002 * part,
                "aimed": rows.time + part * (rows.end - rows.time + 3),
            }.get(role, rows.time + part * (rows.end - rows.time))
            return pd.DataFrame({"user": rows.user, "time": time, "trip": rows.index, "role": role})

        last = rng.random(len(trips)) > np.where(trips.resistance < 1.3, self.world.in_store, 0.7)
        shares = self.media.visits.to_numpy()
        for counts, role in ((1, "first"), (rng.poisson(0.8, len(trips)), "between"), (last * 1, "last")):
            visits = of(counts, role)
            yield visits.assign(
                medium=rng.choice(len(shares) + 1, len(visits), p=[1 - shares.sum(), *shares]) - 1
            )
        for code, medium in self.media.iterrows():
            yield of(rng.poisson(MOST_DELIVERY * medium.aimed, len(trips)), "aimed").assign(medium=code)
            looks = (trips.resistance < 0.8) & (rng.random(len(trips)) < MOST_DELIVERY * medium.checkout)
            yield of(looks * 1, "checkout").assign(medium=code)

    def run(self, multipliers):
        """Which touches are bought, which could have been, and the orders in the logged days."""
        touches, trips = self.touches, self.trips
        levels = np.ones((len(self.world.paid) + 1, self.users))
        for channel, multiplier in multipliers.items():
            code = self.world.paid.index(channel)
            levels[code] = multiplier ** self.power[code]
        bought = (
            touches.mark < np.where(touches.time < 0, 1, levels[touches.medium, touches.user])
        ).to_numpy()
        happens = np.append(np.append(bought, True)[trips.spark], True)
        possible = happens[touches.trip]
        pairs = self.pairs
        sway = np.bincount(pairs.swayed, pairs.sway * (bought & possible)[pairs.touch], len(trips))
        buys = happens[:-1] & (2.5 * np.tanh(sway / 2.5) > trips.resistance)
        orders = trips[buys].sort_values("end")
        ended = np.append(np.where(buys, trips.end, np.inf), np.inf)[touches.trip]
        if self.world.once:
            orders = orders.drop_duplicates("user")
            ended = orders.set_index("user").end.reindex(touches.user).fillna(np.inf).to_numpy()
        possible = possible & (touches.time <= ended).to_numpy()
        return bought & possible, possible, orders[orders.end.between(0, DAYS, "left")]


market_of = lru_cache(2)(Market)


def make(name, seed=0, users=20_000):
    """The event log, daily spend, and the conversions lost when each paid channel alone is switched off."""
    market = market_of(name, seed, users)
    world, (bought, possible, orders) = market.world, market.run({})
    touches = market.touches.assign(bought=bought & (market.touches.medium >= 0))
    touches = touches[possible & touches.time.between(0, DAYS, "left")]
    paid = touches[touches.bought]
    spend = paid.groupby([paid.time // 1, "medium"]).size().mul(pd.Series(market.price), level="medium")
    spend = spend.round(2).reset_index(name="spend")
    spend = pd.DataFrame(
        {
            "date": START + pd.to_timedelta(spend.time, unit="D"),
            "channel": np.array(world.paid)[spend.medium],
            "spend": spend.spend,
        }
    )
    seen = touches.bought & market.media.logged.to_numpy()[touches.medium]
    touches = touches[seen | touches.role.isin(["first", "between", "last"])]
    unpaid = np.where((touches.medium < 0) & (touches.luck < 0.7), "Direct", "Organic Search")
    elsewhere = (touches.role == "broad") & (touches.luck < world.second_device)
    events = pd.DataFrame(
        {
            "user_id": np.r_[IDS_PER_USER * touches.user + elsewhere, IDS_PER_USER * orders.user],
            "timestamp": START + pd.to_timedelta(np.floor(np.r_[touches.time, orders.end] * 86400), unit="s"),
            "channel": [
                *np.where(touches.bought, np.array(world.paid)[touches.medium], unpaid),
                *[None] * len(orders),
            ],
            "conversion": np.repeat([0, 1], [len(touches), len(orders)]),
            "revenue": np.r_[np.zeros(len(touches)), orders.value],
        }
    ).sort_values("timestamp", kind="stable", ignore_index=True)
    if world.dates_only:
        events["timestamp"] = events.timestamp.dt.floor("D")
    truth = {channel: len(orders) - len(market.run({channel: 0.0})[2]) for channel in world.paid}
    return events, spend, pd.Series(truth, name="conversions_lost")


def orders_by_user(name, seed, users, budget_multipliers):
    """Each person's orders with the named channels' spend multiplied. A multiplier may be one per person."""
    return np.bincount(market_of(name, seed, users).run(budget_multipliers)[2].user, minlength=users)
