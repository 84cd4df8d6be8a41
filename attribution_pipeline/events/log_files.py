"""The event files among the inputs, and what each holds by day."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple, Self

from attribution_pipeline import sources
from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.recency import Export
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.finding import SourceData
from attribution_pipeline.sources.lockstep import rows_by_file
from attribution_pipeline.sources.tables import NOT_WON, Reading, is_sale, marks_a_refund

LOG_ROLES: tuple[Role, ...] = ("events", "conversions")


@dataclass(frozen=True)
class LogInput:
    data: object
    """A path, a frame or an opened source."""
    entry: SourceEntry
    may_convert: bool
    known_as: Path | None = None
    """Where the original of a copy lay."""

    def open(self, settings: Settings) -> sources.Source:
        if isinstance(self.data, sources.Source):
            return self.data
        return sources.open_source(self.data, settings, self.entry, self.known_as)

    @property
    def size(self) -> int:
        """The file's bytes. A frame has none, and nor has a missing file, which opening reports."""
        paths = self.data.sheet.paths if isinstance(self.data, sources.Source) else [self.data]
        with suppress(OSError):
            return sum(it.stat().st_size for it in paths if isinstance(it, Path))
        return 0


class DayTotals(NamedTuple):
    rows: int
    revenue: float
    digest: str
    """A hash of the day's rows and their order. It means something only for a file that is stored."""
    sales: int = 0
    not_won: int = 0


@dataclass(frozen=True)
class LogFile:
    reading: Reading
    days: dict[date, DayTotals]

    @property
    def export(self) -> Export:
        return Export(self.reading.name, min(self.days, default=None), max(self.days, default=None))

    @property
    def active_days(self) -> list[date]:
        """An open deal's close date is only a forecast, so it adds no day to the data."""
        return [day for day, totals in self.days.items() if totals.rows > totals.not_won]


def log_inputs(items: Sequence[SourceData], settings: Settings) -> list[LogInput]:
    """The event logs among the items, and then the order lists."""
    has_lists = any(it.entry.kind == "conversions" for it in items)
    return [
        LogInput(data, entry, may_convert(entry.kind, has_lists, settings))
        for role in LOG_ROLES
        for data, entry in items
        if entry.kind == role
    ]


def may_convert(role: Role, has_lists: bool, settings: Settings) -> bool:
    """Whether a file may supply conversions. Order lists displace logs, but under goals only by event."""
    return role == "conversions" or not has_lists or bool(settings.goals)


def data_window(files: Sequence[LogFile]) -> Window:
    days = {day for file in files for day in file.active_days} or {day for file in files for day in file.days}
    if not days:
        raise InputError("The input has no events. Export it again, with at least one row.")
    return Window(min(days), max(days))


class DataDays(NamedTuple):
    touched: list[date]
    """The days of the files that can hold touches, in order. Orders alone do not cover a day."""
    sales: Counter[date]

    @classmethod
    def of(cls, files: Sequence[LogFile], selling: Sequence[LogFile]) -> Self:
        """`selling` are the files that supply the conversions."""
        logs = [file for file in files if file.reading.has_touches] or files
        sales = Counter[date]()
        for file in selling:
            sales.update({day: totals.sales for day, totals in file.days.items() if totals.sales})
        return cls(sorted({day for file in logs for day in file.active_days}), sales)


def is_refund(columns: Collection[str]) -> str:
    """SQL for whether a row refunds an order. Even a log that supplies no conversions can tell of that."""
    if "conversion_id" not in columns:
        return "false"
    return f"coalesce(is_conversion AND conversion_id IS NOT NULL AND {marks_a_refund(columns)}, false)"


def day_totals(
    db: Database, rows: str, columns: list[str], settings: Settings, with_digests: bool
) -> dict[date, DayTotals]:
    """The totals of one file's rows."""
    return day_totals_by_file(db, rows, columns, settings, with_digests, files=1)[0]


def day_totals_by_file(
    db: Database, rows: str, columns: list[str], settings: Settings, with_digests: bool, files: int
) -> list[dict[date, DayTotals]]:
    totals = statement(
        __package__,
        "day_totals",
        rows=rows,
        file="file" if files > 1 else "0",
        revenue="revenue" if "revenue" in columns else "0.0::DOUBLE",
        is_sale=is_sale(columns),
        is_not_won=f"order_status = '{NOT_WON}'" if "order_status" in columns else "false",
        hash=f"hash({literal(' '.join(columns))}, {', '.join(columns)})" if with_digests else "0",
        place="position" if with_digests else "0",
        day=local_day("to_timestamp(quarter * 900)", settings.input.timezone),
    )
    return [{day: DayTotals(*rest) for day, *rest in days} for days in rows_by_file(db, totals, files)]
