from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.core.days import day_of, day_start, local_day
from attribution_pipeline.core.sql import scratch_database

# Their rules changed lately, or their clocks change at midnight.
ZONES = ["America/Vancouver", "America/Winnipeg", "America/Havana", "Africa/Casablanca", "America/Santiago"]


@pytest.mark.parametrize("zone", ZONES)
def test_sql_and_python_put_every_instant_of_a_year_on_the_same_day(zone):
    instant = "TIMESTAMPTZ '2026-03-01 00:00Z' + to_minutes(30 * n)"
    with scratch_database() as db:
        rows = db.execute(
            f"SELECT epoch_us({instant}), {local_day(instant, zone)} FROM range(17520) t(n)"
        ).fetchall()
    assert [day_of(instant, zone) for instant, _ in rows] == [day for _, day in rows]


def test_a_midnight_that_comes_twice_starts_the_day_the_first_time():
    first = datetime(2025, 11, 2, 4, tzinfo=UTC)
    assert day_start(date(2025, 11, 2), "America/Havana") == first.timestamp() * 1e6


@pytest.mark.parametrize("zone", ZONES)
def test_single_days_add_up_to_the_whole(zone):
    times = pd.date_range("2026-12-13", periods=96, freq="30min").strftime("%Y-%m-%d %H:%M")
    log = pd.DataFrame({"user_id": range(96), "timestamp": times, "channel": "Email", "revenue": 1})
    for day in (date(2026, 12, 13) + timedelta(n) for n in range(2)):
        result = attribute(log, models="linear", start=day, end=day, settings={"input.timezone": zone})
        assert result.credit.revenue.tolist() == [48]
