"""Small seeded logs full of edge cases, and the check of a result against the reference."""

import random
from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from attribution_pipeline_tests import reference
from attribution_pipeline_tests.reference import Row, Rules

CHANNELS = ("Ads", "Blog", "Direct", "Email")
ORIGIN = datetime(2026, 3, 20, tzinfo=UTC)
"""Europe's clocks change nine days later."""
_COLUMNS = {
    "user": ("user_id", pa.string()),
    "time": ("timestamp", pa.timestamp("us", "UTC")),
    "channel": ("channel", pa.string()),
    "converts": ("conversion", pa.bool_()),
    "revenue": ("revenue", pa.float64()),
    "order_id": ("conversion_id", pa.string()),
    "device": ("device_id", pa.string()),
}


def random_rows(seed, count=120, users=10, days=16, converts=0.25, devices=0):
    """Times lie on a coarse grid or a microsecond off it, so ties and lookback edges are common."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        is_order = rng.random() < converts
        hours = 24 * rng.randrange(days) + rng.choice([0, 0, 0, 12, 22, 23])
        has_channel = rng.random() < (0.4 if is_order else 0.95)
        rows.append(
            Row(
                user=f"u{rng.randrange(users)}" if rng.random() < (0.3 if devices else 0.95) else None,
                time=ORIGIN + timedelta(hours=hours, microseconds=rng.choice([0, 0, 0, 0, 1, -1])),
                channel=rng.choice(CHANNELS) if has_channel else None,
                converts=is_order,
                revenue=rng.choice([0, -5, 10, 19.5, 250, 70] if is_order else [0] * 9 + [3]),
                order_id=rng.choice([None, "(not set)", *[f"o{len(rows)}"] * 3]) if is_order else None,
                impression=has_channel and not is_order and rng.random() < 0.3,
                device=f"d{rng.randrange(devices)}" if devices and rng.random() < 0.9 else None,
            )
        )
        earlier = [row for row in rows[:-1] if row.order_id not in (None, "(not set)")]
        if is_order and earlier and rng.random() < 0.4:  # Another receipt, line or refund of an order.
            order = rng.choice(earlier)
            time = rng.choice([order.time, rows[-1].time])
            rows[-1] = replace(
                rows[-1], order_id=order.order_id, user=order.user, device=order.device, time=time
            )
    return rows


def random_rules(seed):
    rng = random.Random(f"rules {seed}")
    return Rules(
        lookback_days=rng.choice([1, 2, 3.5, 7, 30]),
        impression_lookback_days=rng.choice([None, None, 0, 0.5, 1]),
        after_conversion=rng.choice(["restart", "keep"]),
        drop_channels=tuple(rng.sample(CHANNELS, rng.choice([0, 0, 1, 2]))),
        repeats=rng.choice(["keep", "keep", "merge", "first"]),
        max_touches=rng.choice([None, None, 1, 3, 6]),
    )


def settings_of(rules, zone="UTC"):
    return {"journeys": asdict(rules), "input.timezone": zone}


def table_of(rows):
    fields = _COLUMNS.keys() - (() if any(row.device for row in rows) else {"device"})
    columns = {
        name: pa.array([getattr(row, field) for row in rows], kind)
        for field, (name, kind) in _COLUMNS.items()
        if field in fields
    }
    kinds = [row.channel and ("impression" if row.impression else "click") for row in rows]
    return pa.table(columns | {"touch_type": pa.array(kinds, pa.string())})


def assert_journeys(result, expected):
    def listed(row):
        times = tuple(np.asarray(row.touched_at, "datetime64[us]").tolist())
        user = row.user_id if isinstance(row.user_id, str) else None
        return user, row.ended_at.to_pydatetime(), row.converted, row.revenue, row.path, times

    def naive(times):
        return tuple(time.replace(tzinfo=None) for time in times)

    assert Counter(map(listed, result.journeys.itertuples())) == Counter(
        (it.user, it.ended, it.converted, it.revenue, " > ".join(it.path), naive(it.times)) for it in expected
    )


def assert_credit(result, journeys, order=1, **settings):
    """Every model but the timing one, which has no exact answer."""
    chain = reference.Chain(journeys, order)
    for model, rows in result.credit.query("model != 'time_to_event'").groupby("model"):
        assert_by_channel(
            rows, "conversions", "revenue", reference.credit(journeys, model, chain, **settings)
        )
        if model in ("markov", "markov_state_mean"):
            rows = rows[rows.channel != "(unattributed)"]
            assert_by_channel(rows, "removal_effect", "revenue_removal_effect", chain.effects(model))


def assert_by_channel(rows, first, second, expected):
    found = dict(zip(rows.channel, zip(rows[first], rows[second], strict=True), strict=True))
    assert found == {name: pytest.approx(tuple(pair), 1e-9, 1e-10) for name, pair in expected.items()}


def random_journeys(seed, count, channels):
    rng = random.Random(seed)
    paths = [tuple(f"c{rng.randrange(channels)}" for _ in range(rng.randint(1, 8))) for _ in range(count)]
    outcomes = [rng.random() < 0.3 for _ in paths]
    return [
        reference.Journey(None, None, won, won * rng.randrange(100), path)
        for path, won in zip(paths, outcomes, strict=True)
    ]


def path_table(journeys):
    return pa.table(
        {
            "path": [" > ".join(it.path) for it in journeys],
            "conversions": [int(it.converted) for it in journeys],
            "revenue": [float(it.revenue) for it in journeys],
            "non_conversions": [int(not it.converted) for it in journeys],
        }
    )
