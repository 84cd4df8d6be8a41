"""Which of two exports is the later one, and whether their names belong to one series."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import PurePath
from typing import NamedTuple

from attribution_pipeline.sources.parsers.spellings import MONTHS

_EARLIER = {"old", "original", "previous", "earlier", "before"}
_LATER = {
    "new",
    "final",
    "latest",
    "later",
    "after",
    "corrected",
    "corrections",
    "restated",
    "revised",
    "updated",
    "fixed",
}
_MONTHS = MONTHS.split()
_MONTH = "|".join(f"{it}|{it[:3]}" for it in _MONTHS)
_SERIAL = re.compile(rf"[a-z]|copy|week|wk|part|to|{_MONTH}|early|late|first|second|third")


class Export(NamedTuple):
    name: str
    first: date | None
    last: date | None
    is_present: bool = True
    """False for an earlier version of a file, which a project has kept."""

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+", PurePath(self.name).name.lower().partition(".")[0])

    @property
    def series(self) -> tuple[str, ...]:
        """The name's words, without those that only number or date it."""
        return tuple(it for it in self.words if it not in _EARLIER | _LATER and not _SERIAL.fullmatch(it))

    @property
    def named_day(self) -> date:
        """The last date in its name, which is often the day that it was made."""
        days = [date.min]
        for parts in re.findall(r"(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)", PurePath(self.name).name):
            with suppress(ValueError):
                days.append(date(*map(int, parts)))
        return max(days)

    @property
    def has_version(self) -> bool:
        """Whether the name says when the export was made, and does not just number it."""
        is_marked = re.search(r"\d{4}\D?\d\d\D?\d\d|\(\d+\)|v\d", self.name.lower())
        return bool(is_marked or {*self.words} & (_EARLIER | _LATER))


def recency(exports: Sequence[Export]) -> list[int]:
    """Each export's place from the earliest to the latest.

    Words such as `old` and `corrected` decide, then the last day in its rows or its name, then its name.
    """
    by_name = sorted(
        range(len(exports)), key=lambda it: (exports[it].is_present, _numbered(exports[it].name))
    )
    keys, widest = {}, dict[tuple[str, ...], tuple[date, date]]()
    for place, number in enumerate(by_name):
        export = exports[number]
        first, last = export.first or date.min, max(export.last or date.min, export.named_day)
        # A later number in a series may restate just some of the days of an earlier one.
        earlier_first, earlier_last = widest.get(export.series, (first, last))
        if earlier_first <= first and last <= earlier_last:
            first, last = earlier_first, earlier_last
        widest[export.series] = first, last
        keys[number] = (bool({*export.words} & _LATER) - bool({*export.words} & _EARLIER), last, place)
    places = {number: place for place, number in enumerate(sorted(keys, key=keys.__getitem__))}
    return [places[number] for number in range(len(exports))]


def _numbered(name: str) -> str:
    """Sorts 9 before 10, March before April, and `orders` before `orders (1)`."""
    stem = re.sub(r"(\.[a-z]\w*)+$", "", name.lower())
    starts = [it[:3] for it in _MONTHS]
    stem = re.sub(f"(?<![a-z])({_MONTH})(?![a-z])", lambda month: str(starts.index(month[0][:3]) + 1), stem)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), stem)
