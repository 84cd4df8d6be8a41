"""A table's clock: the column that puts each row on a day, so that single days can be fetched."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

import pyarrow as pa

from attribution_pipeline.core.days import day_start, local_day
from attribution_pipeline.core.sql import Database, identifier
from attribution_pipeline.sources.opening.source import Source

FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(2099, 12, 31)
"""A row dated outside this range counts as having no day."""
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_EPOCHS = (3e8, 4.1e9)


class Clock(NamedTuple):
    column: str
    kind: Literal["instant", "local time", "date", "text", "epoch"]
    per_second: int = 1
    """The units in a second, for a time since 1970."""

    def day(self, timezone: str) -> str:
        """DuckDB's SQL for a row's day as text, which is empty if it has none.

        Text is cut as it is written, whatever its offset: that is how a database compares it.
        """
        # A column's type can differ from one fetch to the next, as when all its values are missing.
        cell = identifier(self.column)
        seconds = f"floor(try_cast({cell} AS DECIMAL(30, 8)))::HUGEINT // {self.per_second}"
        day = {
            "instant": local_day(f"try_cast({cell} AS TIMESTAMPTZ)", timezone),
            "text": f"strptime(left({cell}::VARCHAR, 10), '%Y-%m-%d')::DATE",
            "epoch": local_day(f"to_timestamp(({seconds})::DOUBLE)", timezone),
        }.get(self.kind, f"try_cast({cell} AS DATE)")
        is_usual = f"{day} BETWEEN '{FIRST_DAY}' AND '{LAST_DAY}'"
        return f"coalesce(try(CASE WHEN {is_usual} THEN {day}::VARCHAR END), '')"

    def days_of(self, db: Database, values: pa.ChunkedArray, timezone: str) -> list[str]:
        return [
            day
            for (day,) in db.from_arrow(pa.table({self.column: values})).select(self.day(timezone)).fetchall()
        ]

    def start(self, day: date, timezone: str) -> object:
        """The column's lowest value on the day."""
        seconds = day_start(day, timezone) // 1_000_000
        return {
            "instant": datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds),
            "local time": datetime.combine(day, time()),
            "date": day,
            "text": str(day),
            "epoch": seconds * self.per_second,
        }[self.kind]


def clock_of(source: Source, head: pa.Table) -> Clock | None:
    """Finds the clock from the first rows, `head`. There is none unless a column's values sort by time."""
    if source.role not in ("events", "conversions", "spend") or source.is_path_table:
        return None
    # A deal converts on its close date, so that is the day on which it changes.
    closed = (
        source.fitting("closed") if source.role == "conversions" and not source.is_set("timestamp") else []
    )
    for column in [*closed, *source.fitting("timestamp")]:
        if head.column_names.count(column.name) != 1:
            continue
        if column.kind in ("instant", "local time", "date"):
            return Clock(column.name, column.kind)
        values = [it for it in head[column.name].to_pylist() if it]
        if column.kind == "text" and 2 * sum(bool(_ISO_DAY.match(str(it))) for it in values) > len(values):
            return Clock(column.name, "text")
        if column.kind in ("integer", "float") and values:
            middle = sorted(values)[len(values) // 2]
            for unit in (1, 10**3, 10**6, 10**9):
                if _EPOCHS[0] <= middle / unit <= _EPOCHS[1]:
                    return Clock(column.name, "epoch", unit)
    return None
