"""Which of two exports is the later one, and whether their names belong to one series."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import PurePath
from typing import NamedTuple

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
_SERIAL = re.compile(
    r"[a-z]|copy|week|wk|part|to|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|early|late|first|second|third"
)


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
    def has_version(self) -> bool:
        """Whether the name says when the export was made, and does not just number it."""
        is_marked = re.search(r"\d{4}\D?\d\d\D?\d\d|\(\d+\)|v\d", self.name.lower())
        return bool(is_marked or {*self.words} & (_EARLIER | _LATER))


def recency(exports: Sequence[Export]) -> list[int]:
    """Each export's place from the earliest to the latest.

    Words such as `old` and `corrected` decide, then the last day that it has, then its name.
    """
    by_name = sorted(
        range(len(exports)), key=lambda it: (exports[it].is_present, _numbered(exports[it].name))
    )
    keys, widest = {}, dict[tuple[str, ...], tuple[date, date]]()
    for place, number in enumerate(by_name):
        export = exports[number]
        first, last = export.first or date.min, export.last or date.min
        # A later number in a series may restate just some of the days of an earlier one.
        earlier_first, earlier_last = widest.get(export.series, (first, last))
        if earlier_first <= first and last <= earlier_last:
            first, last = earlier_first, earlier_last
        widest[export.series] = first, last
        keys[number] = (bool({*export.words} & _LATER) - bool({*export.words} & _EARLIER), last, place)
    places = {number: place for place, number in enumerate(sorted(keys, key=keys.__getitem__))}
    return [places[number] for number in range(len(exports))]


def _numbered(name: str) -> str:
    """Sorts 9 before 10, and `orders` before `orders (1)`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), re.sub(r"(\.[a-z]\w*)+$", "", name.lower()))
