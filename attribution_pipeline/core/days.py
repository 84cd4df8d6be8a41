"""Where calendar days begin and end. DuckDB's time-zone rules decide every boundary, in SQL and in Python.

Python's own rules come from the system, and can be years older.
"""

from datetime import date, timedelta
from functools import lru_cache
from time import time_ns

from attribution_pipeline.core.sql import literal, one_row, scratch_database
from attribution_pipeline.core.timelines import DAY

EPOCH = date(1970, 1, 1)


def clock_time(instant: str, timezone: str) -> str:
    """SQL for what the zone's clocks showed at a TIMESTAMPTZ. UTC skips the much slower calendar library."""
    if timezone == "UTC":
        return f"make_timestamp(epoch_us({instant}))"
    return f"timezone({literal(timezone)}, {instant})"


def local_day(instant: str, timezone: str) -> str:
    return f"{clock_time(instant, timezone)}::DATE"


def first_instant(day: str, timezone: str) -> str:
    """SQL for a day's first instant. Where the clocks go back just after midnight, that comes twice."""
    midnight = f"timezone({literal(timezone)}, ({day})::TIMESTAMP)"
    before = f"{midnight} - INTERVAL 1 HOUR"
    return f"if({local_day(before, timezone)} = {day}, {before}, {midnight})"


@lru_cache(maxsize=256)
def _starts_in(year: int, timezone: str) -> list[int]:
    start = first_instant(f"(DATE '{year}-01-01' + n::INTEGER)", timezone)
    with scratch_database() as db:
        return list(one_row(db, f"SELECT list(epoch_us({start}) ORDER BY n) FROM range(366) days(n)")[0])


def day_start(day: date, timezone: str) -> int:
    """The day's first microsecond, counted from 1970."""
    if timezone == "UTC":
        return (day - EPOCH).days * DAY
    return _starts_in(day.year, timezone)[day.timetuple().tm_yday - 1]


def day_of(instant: int, timezone: str) -> date:
    in_utc = EPOCH + timedelta(instant // DAY)
    days = (in_utc + timedelta(shift) for shift in (1, 0, -1))
    return next(day for day in days if day_start(day, timezone) <= instant)


def today(timezone: str) -> date:
    return day_of(time_ns() // 1000, timezone)
