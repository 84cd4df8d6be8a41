"""Runs of calendar days, and where they fall in time."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from attribution_pipeline.core.days import day_start
from attribution_pipeline.core.errors import InputError


@dataclass(frozen=True)
class Window:
    """The days from `first` to `last`, both included."""

    first: date
    last: date

    @classmethod
    def ending(cls, last: date, length: int) -> Self:
        return cls(last - timedelta(length - 1), last)

    def __len__(self) -> int:
        return max(0, (self.last - self.first).days + 1)

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        return f"{self.first} to {self.last}" if self.first != self.last else str(self.first)

    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range(len(self))]

    def widened(self, before: int = 0, after: int = 0) -> Self:
        return type(self)(self.first - timedelta(before), self.last + timedelta(after))

    def instants(self, timezone: str) -> tuple[int, int]:
        """Its first microsecond, and the first one after it."""
        return day_start(self.first, timezone), day_start(self.last + timedelta(1), timezone)


def choose_window(data: Window, first: date | None, last: date | None) -> Window:
    """The days asked for. A missing first or last day defaults to that of the data."""
    if (first and first.year < 1970) or (last and last.year > 2100):
        raise InputError(f"A window must lie between 1970 and 2100. The events are from {data}.")
    if first and last and last < first:
        raise InputError(f"The window's last day, {last}, is before its first, {first}. Swap them.")
    if (first and first > data.last) or (last and last < data.first):
        raise InputError(f"There are no events on the days asked for. Choose days from {data}.")
    return Window(first or data.first, last or data.last)


def runs(days: list[date], gap: int = 0) -> list[Window]:
    """The days as the fewest windows that skip no more than `gap` days at a time."""
    windows: list[Window] = []
    for day in sorted(days):
        follows = windows and day - windows[-1].last <= timedelta(1 + gap)
        windows.append(Window(windows.pop().first if follows else day, day))
    return windows


def describe_days(days: list[date], most: int = 5) -> str:
    windows = runs(days)
    return ", ".join(map(str, windows[:most])) + (" and more" if len(windows) > most else "")
