import random
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyarrow import parquet

from attribution_pipeline import attribute
from attribution_pipeline.events import ordering
from attribution_pipeline.oneoff import event_logs
from attribution_pipeline_tests import reference
from attribution_pipeline_tests.random_logs import (
    ORIGIN,
    assert_credit,
    assert_journeys,
    random_rows,
    random_rules,
    settings_of,
    table_of,
)
from attribution_pipeline_tests.reference import Row, Rules

ZONES = ("UTC", "Europe/Berlin", "America/Los_Angeles", "Asia/Kathmandu")


def check(rows, rules, zone="UTC", order=1, data=None, start=None, end=None, settings=None, **others):
    data, settings = table_of(rows) if data is None else data, settings_of(rules, zone) | (settings or {})
    result = attribute(data, order, intervals=False, start=start, end=end, settings=settings, **others)
    expected = reference.journeys(rows, rules, zone, start, end)
    assert_journeys(result, expected)
    assert_credit(result, expected, order)
    return result


def random_window(seed):
    rng = random.Random(f"window {seed}")
    start = ORIGIN.date() + timedelta(rng.randrange(1, 11))
    return {"start": start, "end": start + timedelta(rng.randrange(6))}


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_default_rules(order):
    check(random_rows(order, converts=0.15), Rules(), order=order)


@pytest.mark.parametrize("seed", range(25))
def test_every_journey_setting(seed):
    check(random_rows(seed), random_rules(seed), order=seed % 5 + 1)


@pytest.mark.parametrize("seed", range(16))
def test_windows_in_any_time_zone(seed):
    check(random_rows(seed), random_rules(seed), ZONES[seed % 4], **random_window(seed))


@pytest.mark.parametrize("seed", range(12))
def test_devices_join_their_logins(seed):
    window = random_window(seed) if seed % 2 else {}
    check(random_rows(seed, devices=12), random_rules(seed), **window)


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_files(seed, tmp_path):
    rng, rows = random.Random(seed), random_rows(seed, 80, devices=8 * (seed % 2))
    files = [rng.choices([replace(row, order_id=None) for row in rows], k=70) for _ in range(3)]
    for number, file in enumerate(files):
        parquet.write_table(table_of(file), tmp_path / f"{number}.parquet")
    check(reference.union(files), random_rules(seed), data=tmp_path, settings={"input.corrections": False})


@pytest.mark.parametrize("seed", range(8))
def test_a_later_export_corrects_the_days_that_it_has_again(seed, tmp_path):
    rng, rows = random.Random(seed), random_rows(seed, 150, devices=8 * (seed % 2))
    again, last = ORIGIN + timedelta(5), ORIGIN + timedelta(11)

    def as_first_exported(row):
        if row.time < again or rng.random() < 0.5:
            return row
        return replace(row, channel=row.channel and "Wrong", revenue=row.revenue * 2)

    parquet.write_table(
        table_of([as_first_exported(it) for it in rows if it.time < last]), tmp_path / "z.parquet"
    )
    parquet.write_table(table_of([it for it in rows if it.time >= again]), tmp_path / "a.parquet")
    check(rows, random_rules(seed), data=tmp_path)


@pytest.mark.parametrize("seed", range(8))
def test_a_file_of_orders_supplies_the_only_conversions(seed):
    zone, dated = ZONES[seed % 4], seed < 6
    log = [replace(row, order_id=None) for row in random_rows(seed)]
    orders = [replace(row, channel=None) for row in random_rows(seed + 100, 30, converts=1)]
    table = table_of(orders).select(["user_id", "timestamp", "revenue", "conversion_id"])
    if dated:
        days = [reference.day_of(row.time, zone) for row in orders]
        noons = [datetime.combine(day, time(12), ZoneInfo(zone)) for day in days]
        orders = [replace(row, date_only=True, time=noon) for row, noon in zip(orders, noons, strict=True)]
        table = table.set_column(1, "date", pa.array(map(str, days)))
    rows = [replace(row, converts=False) for row in log] + orders
    window = random_window(seed) if seed % 3 else {}
    check(rows, random_rules(seed), zone, data=table_of(log), conversions=table, **window)


@pytest.mark.parametrize("rows_per_batch", [1, 7, 50, 120])
def test_a_log_of_several_batches(rows_per_batch, monkeypatch):
    monkeypatch.setattr(ordering, "ROWS_PER_BATCH", rows_per_batch)
    monkeypatch.setattr(event_logs, "_SHARES_PER_MERGE", 3)
    check(random_rows(rows_per_batch), Rules(lookback_days=3), order=2)


@pytest.mark.parametrize(("hours", "path"), [(24, "Ads"), (24.5, "")])
@pytest.mark.parametrize("day", [date(2026, 3, 28), date(2026, 10, 24)])
def test_a_lookback_day_has_24_hours_when_the_clocks_change(day, hours, path):
    noon = datetime.combine(day, time(12), ZoneInfo("Europe/Berlin")).astimezone(UTC)
    rows = [Row("u", noon, "Ads"), Row("u", noon + timedelta(hours=hours), converts=True)]
    result = check(rows, Rules(lookback_days=1), "Europe/Berlin")
    assert result.journeys.query("converted").path.tolist() == [path]


def test_every_journey_converts():
    rows = random_rows(0)
    rows += [Row(f"u{user}", ORIGIN + timedelta(17), converts=True) for user in range(10)]
    result = check(rows, Rules(), order=2)
    assert result.journeys.converted.all()
    assert any("Every journey converts" in note for note in result.notes)


def test_one_bot_with_100_000_alternating_touches():
    bot = [Row("bot", ORIGIN + timedelta(seconds=n), ("Ads", "Blog")[n % 2]) for n in range(100_000)]
    people = random_rows(0)
    path, times = tuple(row.channel for row in bot), tuple(row.time for row in bot)
    expected = [*reference.journeys(people, Rules()), reference.Journey("bot", times[-1], False, 0, path)]
    assert_credit(attribute(table_of(people + bot), 3), expected, 3)
