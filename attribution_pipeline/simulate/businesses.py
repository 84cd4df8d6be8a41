"""A simulated market as the separate, unjoined exports that a shop or a B2B company really has."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Floats, Ints
from attribution_pipeline.simulate.exported import Simulation

_COUNTRIES = {"US": ("USD", 1.0), "DE": ("EUR", 1.1), "UK": ("GBP", 1.3)}
_CAMPAIGNS = ("evergreen", "spring", "launch")
_COLLEAGUES = 3
_DEMO_SHARE, _WON_SHARE = 0.6, 0.6
_MEAN_DAYS_TO_DEMO, _MEAN_DAYS_TO_CLOSE = 3, 14
_MEDIAN_DEAL = 6000


def shop(market: Simulation, rng: np.random.Generator) -> dict[str, pa.Table]:
    """A shop whose visits have cookies and whose orders have emails. The truth is in dollars."""
    events, person = market.events, _people(market)
    sold, day = events["conversion"].to_numpy(), events["timestamp"].to_numpy().astype("datetime64[D]")
    country = rng.choice(len(_COUNTRIES), person.max(initial=0) + 1, p=[0.5, 0.3, 0.2])[person]
    days, (codes, worth) = np.unique(day), zip(*_COUNTRIES.values(), strict=True)
    rates = (
        worth * np.exp(rng.normal(0, 0.003, (len(days), len(codes))).cumsum(0) * (np.array(worth) != 1))
    ).round(4)
    cookies = _named("c", 2 * person + rng.integers(2, size=len(person)))
    emails, places = _named("buyer", person, "@shop.example"), pa.array([*_COUNTRIES]).take(country)
    visits = {"cookie_id": cookies, "timestamp": events["timestamp"], "channel": events["channel"]}
    orders = {
        "order_id": _named("#", 1000 + np.cumsum(sold)),
        "email": emails,
        "created_at": events["timestamp"],
        "total": (events["revenue"].to_numpy() / rates[np.searchsorted(days, day), country]).round(2),
        "currency": pa.array(codes).take(country),
    }
    campaigns, spend = _with_campaigns(market, rng)
    identities = pa.table({"cookie_id": cookies, "email": emails}).filter(np.isin(person, person[sold]))
    return {
        "visits": pa.table(visits | {"campaign": campaigns, "country": places}).filter(~sold),
        "orders": pa.table(orders | {"country": places}).filter(sold),
        "identities": identities.group_by(identities.column_names, use_threads=False).aggregate([]),
        "rates": pa.table(
            {"date": days.repeat(len(codes)), "currency": codes * len(days), "rate": rates.ravel()}
        ),
        "spend": spend,
        "truth": market.truth,
    }


def b2b(market: Simulation, rng: np.random.Generator) -> dict[str, pa.Table]:
    """The market's orders are signups, and the truth is about them. Some lead to a demo and a deal."""
    events, person = market.events, _people(market)
    signs_up, time = events["conversion"].to_numpy(), events["timestamp"].to_numpy()
    campaigns, spend = _with_campaigns(market, rng)
    log = events.select(["user_id", "timestamp", "channel"]).append_column("campaign", campaigns)
    log = log.append_column("event", pa.array(np.where(signs_up, "Signed Up", "Page Viewed")))
    asking = np.flatnonzero(signs_up & (rng.random(len(time)) < _DEMO_SHARE))
    demo_at = time[asking] + _seconds(rng.exponential(_MEAN_DAYS_TO_DEMO, len(asking)))
    closed_at = demo_at + _seconds(rng.exponential(_MEAN_DAYS_TO_CLOSE, len(asking)))
    end = time.max(initial=np.datetime64(0, "s"))
    demos = (
        log.take(asking)
        .set_column(1, "timestamp", [demo_at])
        .set_column(4, "event", [["Demo Requested"] * len(asking)])
    )
    outcome = np.where(rng.random(len(asking)) < _WON_SHARE, "Closed Won", "Closed Lost")
    deals = {
        "Deal ID": _named("D-", np.arange(len(asking))),
        "Account ID": _named("A-", person[asking] // _COLLEAGUES),
        "Stage": np.where(closed_at > end, "Negotiation", outcome),
        "Signed On": closed_at.astype("datetime64[D]"),
        "Amount": (_MEDIAN_DEAL * rng.lognormal(0, 0.5, len(asking))).round(-2),
    }
    known = np.unique(person)
    return {
        "events": pa.concat_tables([log, demos.cast(log.schema).filter(demo_at <= end)]).sort_by("timestamp"),
        "contacts": pa.table(
            {"user_id": _named("u", known), "account_id": _named("A-", known // _COLLEAGUES)}
        ),
        "deals": pa.table(deals).filter(demo_at <= end),
        "spend": spend,
        "truth": market.truth.drop_columns("revenue"),
    }


def joined(market: Simulation, rng: np.random.Generator) -> dict[str, pa.Table]:
    return vars(market)


BUSINESSES: dict[str, Callable[[Simulation, np.random.Generator], dict[str, pa.Table]]] = {
    it.__name__: it for it in (joined, shop, b2b)
}


def _people(market: Simulation) -> Ints:
    return np.asarray(pc.utf8_slice_codeunits(market.events["user_id"], 1).cast(pa.int64()))


def _named(prefix: str, numbers: Ints, suffix: str = "") -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), suffix, "")


def _seconds(days: Floats) -> np.typing.NDArray[np.timedelta64]:
    return (days * 86_400).astype("timedelta64[s]")


def _with_campaigns(market: Simulation, rng: np.random.Generator) -> tuple[pa.Array, pa.Table]:
    """A campaign for each paid touch, and the spend shared equally among the campaigns."""
    is_paid = pc.is_in(market.events["channel"], pc.unique(market.spend["channel"])).to_numpy()
    campaigns = pa.array(_CAMPAIGNS).take(
        pa.array(rng.integers(len(_CAMPAIGNS), size=len(is_paid)), mask=~is_paid)
    )
    spend = market.spend.take(np.arange(len(market.spend)).repeat(len(_CAMPAIGNS)))
    spend = spend.set_column(2, "spend", [(spend["spend"].to_numpy() / len(_CAMPAIGNS)).round(2)])
    return campaigns, spend.add_column(2, "campaign", [_CAMPAIGNS * len(market.spend)])
