"""All the input's rows as one relation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pyarrow as pa

from attribution_pipeline.core.sql import parquet_files
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.tables import EVENT_COLUMNS, Reading

ORDER_COLUMNS = {
    "left_out": ("VARCHAR[]", "For each goal, why a row that is marked as a conversion does not count."),
    "order_revenue": ("DOUBLE[]", "For each goal, the sum of the order's items, if not the row's revenue."),
    "order_refunds": ("DOUBLE[]", "For each goal, what was refunded of the order, whenever that was."),
}
"""Columns worked out from all of an order's rows. Each is a list by goal, of one item without goals."""
SPENT_COLUMNS = ("email", "currency", "dollars")
"""These are needed only to settle the rows, and are not stored."""
LOG_COLUMNS = EVENT_COLUMNS | ORDER_COLUMNS
_ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "DOUBLE": pa.float64(),
    "VARCHAR[]": pa.list_(pa.string()),
    "DOUBLE[]": pa.list_(pa.float64()),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMPTZ": pa.timestamp("us", "UTC"),
}
LOG_SCHEMA = pa.schema({name: _ARROW_TYPES[kind] for name, (kind, _) in LOG_COLUMNS.items()})


@dataclass(frozen=True)
class Traits:
    """What the input as a whole holds, which decides the steps that it needs."""

    read_columns: tuple[str, ...]
    has_timed_touches: bool
    has_logins: bool
    """Some file has both kinds of id. Otherwise they are two names for one kind."""
    segment_columns: tuple[str, ...]
    """The columns of `report.segments` that some file has."""

    @classmethod
    def of(cls, readings: Iterable[Reading]) -> Self:
        readings = list(readings)
        columns = {"occurred_at", "is_conversion"}.union(*map(event_columns, readings))
        ordered = tuple(name for name in EVENT_COLUMNS if name in columns)
        has_logins = any("device_id" in reading.columns for reading in readings)
        segments = tuple(sorted({name for reading in readings for name in reading.segments}))
        return cls(ordered, any(reading.has_timed_touches for reading in readings), has_logins, segments)

    @property
    def has_orders(self) -> bool:
        """Whether one row can change what another conversion is worth, or void its own."""
        return bool({"conversion_id", "event_id", "order_status", "refunded"}.intersection(self.read_columns))

    @property
    def has_aliases(self) -> bool:
        """Whether rows can join two ids, or show that one is shared by many."""
        return self.has_logins or "email" in self.read_columns

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the rows have once orders and ids are settled."""
        kept = (name for name in self.read_columns if name not in SPENT_COLUMNS)
        return (*kept, *(ORDER_COLUMNS if self.has_orders else ()))

    def tells_new_customers(self, settings: Settings) -> bool:
        """Whether new customers are found from earlier conversions, and not read from a column."""
        return any(name not in self.segment_columns for name in settings.report.segments)

    def reach(self, settings: Settings) -> tuple[int, int]:
        """How many days before and after a day can change its journeys."""
        lookback = settings.longest_lookback
        # One more day allows for a clock change, and two for a session that began earlier.
        before = (1 + self.has_logins) * lookback + 1 + 2 * ("is_page_view" in self.columns)
        return before, (lookback + 1) * self.has_logins


@dataclass(frozen=True)
class Log:
    source: str
    """A relation with a `position` that settles ties in time. Rows as read also have a `file` number."""
    traits: Traits
    files: Sequence[Path] = ()
    numbers: Sequence[int] | None = None
    """Each file's number among all the input's. Settled files need none."""
    steps: tuple[tuple[str, str], ...] = ()
    """SQL to put before and after the rows. It reads only files, so any process can run it."""

    @classmethod
    def as_read(cls, files: Sequence[Path], traits: Traits, numbers: Sequence[int]) -> Self:
        """Parquet files with all the event columns, each with its number among all the input's."""
        file = f"{list(numbers)}[file_index::BIGINT + 1]::UBIGINT"
        place = f"{file} AS file, ({file} << 32) + file_row_number::UBIGINT AS position"
        return cls(_select(traits.read_columns, place, files), traits, files, numbers)

    @classmethod
    def as_settled(cls, files: Sequence[Path], traits: Traits) -> Self:
        """Parquet files of settled rows, of which no two share an instant."""
        place = "(file_index::UBIGINT << 32) + file_row_number::UBIGINT AS position"
        return cls(_select(traits.columns, place, files), traits, files)

    def of_some(self, places: Sequence[int]) -> Self:
        """The same log, but only of the files at these places."""
        files = [self.files[it] for it in places]
        if self.numbers is None:
            return replace(self.as_settled(files, self.traits), steps=self.steps)
        return replace(
            self.as_read(files, self.traits, [self.numbers[it] for it in places]), steps=self.steps
        )

    def then(self, before: str, after: str) -> Self:
        return replace(self, steps=(*self.steps, (before, after)))

    @property
    def rows(self) -> str:
        rows = self.source
        for before, after in self.steps:
            rows = f"({before} {rows} {after})"
        return rows

    @property
    def events(self) -> str:
        return with_all_columns(self.rows, self.traits.columns, "position")


def _select(columns: Sequence[str], place: str, files: Sequence[Path]) -> str:
    if not files:
        return with_all_columns("(SELECT 1 WHERE false)", (), "0 AS file", "0 AS position")
    return f"(SELECT {', '.join(columns)}, {place} FROM {parquet_files(files)})"


def event_columns(reading: Reading) -> dict[str, str]:
    """The event columns that a file fills, each with its name in the file's table."""
    # A lone device id has to meet the device ids of files that also know the user.
    only_devices = "device_id" in reading.roles and "device_id" not in reading.columns
    return {"device_id" if only_devices and name == "user_id" else name: name for name in reading.columns}


def with_all_columns(relation: str, present: Iterable[str], *others: str) -> str:
    """Missing columns become constants, which cost nothing and let DuckDB drop the logic on them."""
    present = set(present)
    columns = [
        name if name in present else f"NULL::{kind} AS {name}" for name, (kind, _) in LOG_COLUMNS.items()
    ]
    return f"(SELECT {', '.join([*columns, *others])} FROM {relation})"
