"""Random values, written by Python in the usual ways, must come back as they were."""

import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from attribution_pipeline.core.errors import InputError

SEEDS = range(2)
ZONES = ["Europe/Berlin", "America/Los_Angeles", "Asia/Kolkata", "Australia/Sydney", "UTC"]
GERMAN = [
    "Januar",
    "Februar",
    "März",
    "April",
    "Mai",
    "Juni",
    "Juli",
    "August",
    "September",
    "Okt",
    "Nov",
    "Dez",
]
FRENCH = ["janv.", "févr.", "mars", "avr.", "mai", "juin", "juil.", "août", "sept.", "oct.", "nov.", "déc."]


def with_times(times):
    return "user_id|timestamp|channel\n" + "".join(f"u|{time}|A\n" for time in times)


def with_amounts(amounts, separator="|"):
    rows = [("user_id", "timestamp", "channel", "revenue"), *(("u", "2026-03-01", "A", it) for it in amounts)]
    return "".join(separator.join(row) + "\n" for row in rows)


def pattern(text):
    return lambda time: time.strftime(text)


def with_any_offset(time):
    return time.astimezone(timezone(timedelta(minutes=30 * (time.minute % 48 - 23)))).isoformat()


TIME_SPELLINGS = {
    "ISO": pattern("%Y-%m-%dT%H:%M:%S"),
    "ISO with zeros": pattern("%Y-%m-%d %H:%M:%S.000"),
    "ISO with nanoseconds": pattern("%Y-%m-%d %H:%M:%S.000000000"),
    "mixed offsets": with_any_offset,
    "Z": lambda time: f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
    "BigQuery": lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S UTC}",
    "named zone": lambda time: f"{time:%Y-%m-%d %H:%M:%S} {time.tzinfo}",
    "mail header": pattern("%a, %d %b %Y %H:%M:%S %z"),
    "compact": pattern("%Y%m%d%H%M%S"),
    "year first": pattern("%Y/%m/%d %H:%M"),
    "day first": pattern("%d/%m/%Y %H:%M"),
    "dots": pattern("%d.%m.%y %H:%M:%S"),
    "month first": lambda time: (
        f"{time.month}/{time.day}/{time.year} {(time.hour - 1) % 12 + 1}:{time:%M %p}"
    ),
    "month names": pattern("%B %d, %Y %I:%M %p"),
    "Spanish": lambda time: f"{time:%d/%m/%Y %I:%M} {'ap'[time.hour // 12]}.\u00a0m.",
    "German": lambda time: f"{time.day}. {GERMAN[time.month - 1]} {time:%Y %H:%M}",
    "French": lambda time: f"{time.day} {FRENCH[time.month - 1]} {time:%Y %H:%M}",
    "seconds": lambda time: int(time.timestamp()),
    "seconds with a point": lambda time: time.timestamp(),
    "milliseconds": lambda time: int(time.timestamp()) * 10**3,
    "microseconds": lambda time: int(time.timestamp()) * 10**6,
    "nanoseconds": lambda time: int(time.timestamp()) * 10**9,
    "serial": lambda time: (time.replace(tzinfo=None) - datetime(1899, 12, 30)) / timedelta(1),
    "several at once": lambda time: TIME_SPELLINGS[("ISO", "Z", "day first", "seconds")[time.minute % 4]](
        time
    ),
}


@pytest.mark.parametrize("spelling", TIME_SPELLINGS)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_times(read, spelling, seed):
    rng = random.Random(f"{spelling} {seed}")
    zone = ZoneInfo(rng.choice(ZONES))
    instants = [
        datetime(2023, 1, 1, tzinfo=UTC) + timedelta(minutes=rng.randrange(2_000_000)) for _ in range(150)
    ]
    local = [it.astimezone(zone) for it in instants]
    once = [it for it in local if it.replace(fold=0).utcoffset() == it.replace(fold=1).utcoffset()]
    events = read(with_times(map(TIME_SPELLINGS[spelling], once)), timezone=zone.key)
    assert events["occurred_at"] == once
    assert not any(events["date_only"])


def test_times_around_a_clock_change(read):
    events = read(
        with_times(["2026-03-29 01:59", "2026-03-29 03:00", "2026-03-29"]), timezone="Europe/Berlin"
    )
    assert events.times == ["2026-03-29 00:59:00", "2026-03-29 01:00:00", "2026-03-28 23:00:00"]
    assert events["date_only"] == [None, None, True]


def test_a_frames_times_keep_their_own_zone(read):
    naive = pd.DataFrame({"user_id": "u", "timestamp": pd.to_datetime(["2026-03-01 09:00"]), "channel": "A"})
    aware = naive.assign(timestamp=naive["timestamp"].dt.tz_localize("Asia/Tokyo"))
    assert read(naive, timezone="Europe/Berlin").times == ["2026-03-01 08:00:00"]
    assert read(aware, timezone="Europe/Berlin").times == ["2026-03-01 00:00:00"]


def test_the_last_row_can_settle_the_date_order(read):
    assert read(with_times(["01/02/2026"] * 3000 + ["01/13/2026"])).times[0] == "2026-01-02 00:00:00"


@pytest.mark.parametrize("dates", [["01/02/2026"], ["13/01/2026", "01/13/2026"], ["26/01/02"]])
def test_a_date_order_that_the_file_cannot_settle(read, dates):
    with pytest.raises(InputError, match=r"input\.date_order"):
        read(with_times(dates))


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_a_set_date_order(read, order, day):
    assert read(with_times(["01/02/03"]), date_order=order).times == [f"{day} 00:00:00"]


@pytest.mark.parametrize(
    "time",
    ["2026-02-30", "2026-03-01 25:00", "0001-01-01", "infinity", "12", "2026-03-01 09:00 CST", "soon", ""],
)
def test_what_is_not_a_time(read, time):
    with pytest.raises(InputError, match="line 3, column timestamp"):
        read(with_times(["2026-03-01", time, "2026-03-01"]))


def marks(thousands, decimal):
    return lambda amount: f"{amount:,.2f}".translate({ord(","): thousands, ord("."): decimal})


NUMBER_SPELLINGS = {
    "plain": repr,
    "exponent": lambda amount: f"{amount:.12E}",
    "English": marks(",", "."),
    "German": marks(".", ","),
    "French": marks("\u202f", ","),
    "Swiss": marks("’", "."),
    "bare comma": lambda amount: repr(amount).replace(".", ","),
    "dollars": lambda amount: f"{'-' * (amount < 0)}${abs(amount):,.2f}",
    "euros": lambda amount: marks(".", ",")(amount) + "\u00a0€",
    "code": lambda amount: f"EUR {amount:.2f}",
    "accountants": lambda amount: f"({-amount:,.2f})" if amount < 0 else f" {amount:,.2f} ",
    "trailing minus": lambda amount: marks("", ",")(abs(amount)) + "-" * (amount < 0),
    "no needless zeros": lambda amount: marks(".", ",")(amount).rstrip("0").rstrip(","),
}


@pytest.mark.parametrize("spelling", NUMBER_SPELLINGS)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_amounts(read, spelling, seed):
    rng = random.Random(f"{spelling} {seed}")
    amounts = [
        round(rng.uniform(-0.2, 1) * 10 ** rng.randint(0, 8), rng.choice([0, 1, 2])) for _ in range(150)
    ]
    assert read(with_amounts(map(NUMBER_SPELLINGS[spelling], amounts)))["revenue"] == amounts


@pytest.mark.parametrize(("last", "first"), [("0.5", 1.234), ("0,5", 1234), ("1.000.000", 1234)])
def test_the_last_row_can_settle_the_decimal_mark(read, last, first):
    assert read(with_amounts(["1.234"] * 3000 + [last]))["revenue"][0] == first


@pytest.mark.parametrize("amounts", [["1,234"], ["1.234", "5"], ["1.5", "2,5"]])
def test_a_decimal_mark_that_the_file_cannot_settle(read, amounts):
    with pytest.raises(InputError, match=r"input\.decimal"):
        read(with_amounts(amounts))


def test_a_set_or_implied_decimal_mark(read):
    assert read(with_amounts(["1.234", "1,234"]), decimal=",")["revenue"] == [1234, 1.234]
    assert read(with_amounts(["1.234", "1,234"]), decimal=".")["revenue"] == [1.234, 1234]
    assert read(with_amounts(["1.234"], ","))["revenue"] == [1.234]


@pytest.mark.parametrize("amount", ["ten", "inf", "1e400", "1.2.3", "12,34.5", "5%", "0x10", "1-2"])
def test_what_is_not_a_number(read, amount):
    with pytest.raises(InputError, match="line 3, column revenue"):
        read(with_amounts(["0.5", amount]))
