"""A simulated market as the tables that a shop would export, and the truth that it could not."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.simulate.behaviour import Events, Market
from attribution_pipeline.simulate.worlds import DEFAULT, WORLDS, Channel

_SECONDS_PER_DAY = 86_400
_MEDIAN_ORDER_VALUE = 70


@dataclass(frozen=True)
class Simulation:
    events: pa.Table
    """user_id, timestamp (UTC), channel, conversion, revenue: a row per touch or order, in time order."""
    spend: pa.Table
    """date, channel, spend: a row per day and paid channel."""
    truth: pa.Table
    """channel, conversions, revenue: what is lost when that channel alone is switched off."""

    def write(self, folder: Path | str, format: Literal["csv", "parquet"] = "csv") -> None:
        write_tables(vars(self), Path(folder), format)


def write_tables(tables: Mapping[str, pa.Table], folder: Path, format: Literal["csv", "parquet"]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write = {"csv": csv.write_csv, "parquet": parquet.write_table}[format]
    for name, table in tables.items():
        write(table, folder / f"{name}.{format}")


def simulate(
    world: str = DEFAULT, users: int = 20_000, days: int = 60, start: date = date(2026, 1, 1), seed: int = 0
) -> Simulation:
    """Simulate `users` people. As in a real log, those with no touch and no order leave no row."""
    rng, market = _market(world, users, days, seed)
    channels = WORLDS[world].channels
    values = (_MEDIAN_ORDER_VALUE * rng.lognormal(0, 0.6, len(market.orders.time))).round(2)
    placed = market.placed()
    lost = [placed & ~market.placed(off) for off in range(len(channels))]
    truth = {
        "channel": [channel.name for channel in channels],
        "conversions": [int(orders.sum()) for orders in lost],
        "revenue": [values[orders].sum().round(2) for orders in lost],
    }
    events = _events(market.touches, market.orders.take(placed), values[placed], channels, start)
    return Simulation(events, _spend(market.touches, channels, start, days), pa.table(truth))


def lift_test(
    channel: str,
    world: str = DEFAULT,
    users: int = 20_000,
    days: int = 60,
    start: date = date(2026, 1, 1),
    seed: int = 0,
    holdout: float = 0.5,
) -> pa.Table:
    """One row of an experiments file: `simulate`'s market, with the channel kept from a random `holdout`.

    The held-out people place the orders that they would without the channel, so the result is its true effect
    plus the noise of a real test. The log that `simulate` gives stays that of the market with no holdout.
    """
    rng, market = _market(world, users, days, seed)
    paid = {found.name: code for code, found in enumerate(WORLDS[world].channels) if found.cost}
    if channel not in paid:
        raise InputError(
            f"The world {world!r} has no paid channel {channel!r}. Choose from: {', '.join(paid)}."
        )
    code, held = paid[channel], rng.permutation(users) < round(holdout * users)
    if min(held.sum(), (~held).sum()) < 2:
        raise InputError("A lift test needs two users or more in each group. Choose a holdout such as 0.5.")
    tested, control = (
        np.bincount(market.orders.user[market.placed(off)], minlength=users)[group]
        for off, group in ((None, ~held), (code, held))
    )
    variance = tested.var(ddof=1) / len(tested) + control.var(ddof=1) / len(control)
    served = (market.touches.channel == code) & ~held[market.touches.user]
    row = {
        "channel": channel,
        "start": start,
        "end": start + timedelta(days - 1),
        "incremental_conversions": round(len(tested) * (tested.mean() - control.mean()), 1),
        "standard_error": round(len(tested) * np.sqrt(variance), 1),
        "spend": round(served.sum() * WORLDS[world].channels[code].cost, 2),
    }
    return pa.Table.from_pylist([row])


def _market(world: str, users: int, days: int, seed: int) -> tuple[np.random.Generator, Market]:
    if world not in WORLDS:
        raise InputError(f"There is no world {world!r}. Choose one of: {', '.join(WORLDS)}.")
    if users < 1 or days < 1 or seed < 0:
        raise InputError("A simulation needs at least one user, at least one day and a seed of 0 or more.")
    rng = np.random.default_rng(seed)
    return rng, Market(WORLDS[world], users, days, rng)


def _events(
    touches: Events, orders: Events, values: Floats, channels: tuple[Channel, ...], start: date
) -> pa.Table:
    events = Events.joined(touches, orders)
    rows = np.argsort(events.time)
    events, converts = events.take(rows), rows >= len(touches.time)
    seconds = (events.time * _SECONDS_PER_DAY).astype("timedelta64[s]")
    ids = pc.binary_join_element_wise("u", pa.array(events.user).cast(pa.string()), "")
    return pa.table(
        {
            "user_id": ids,
            "timestamp": np.datetime64(start, "s") + seconds,
            "channel": pa.array([c.name for c in channels]).take(pa.array(events.channel, mask=converts)),
            "conversion": converts,
            "revenue": np.concatenate([np.zeros(len(touches.time)), values])[rows],
        }
    )


def _spend(touches: Events, channels: tuple[Channel, ...], start: date, days: int) -> pa.Table:
    cells = touches.time.astype(np.int64) * len(channels) + touches.channel
    counts = np.bincount(cells, minlength=days * len(channels)).reshape(days, -1)
    paid = [code for code, channel in enumerate(channels) if channel.cost]
    return pa.table(
        {
            "date": np.datetime64(start, "D") + np.arange(days, dtype="m8[D]").repeat(len(paid)),
            "channel": [channels[code].name for code in paid] * days,
            "spend": (counts * [channel.cost for channel in channels])[:, paid].ravel().round(2),
        }
    )
