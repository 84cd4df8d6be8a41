"""The input files as they were read. A table is stored together with the sources it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from attribution_pipeline.events.exports import Export
from attribution_pipeline.events.files import DayTotals, LogFile
from attribution_pipeline.ingest.sources import Role
from attribution_pipeline.ingest.tables import Reading
from attribution_pipeline.settings import Settings
from attribution_pipeline.warehouse.files import digest, read_json, write_json


@dataclass(frozen=True)
class SourceFile(LogFile):
    """One version of a file. Its typed rows are cached under its key."""

    name: str
    role: Role
    content: str
    """A hash of its bytes."""
    key: str
    is_present: bool
    """False for an earlier version that `keep_history` keeps."""

    @property
    def export(self) -> Export:
        return super().export._replace(is_present=self.is_present)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "reading": asdict(self.reading),
            "days": {str(d): t for d, t in self.days.items()},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        days = {date.fromisoformat(day): DayTotals(*totals) for day, totals in saved["days"].items()}
        reading = {
            it.name: saved["reading"][it.name] for it in fields(Reading) if it.name in saved["reading"]
        }
        parsed: dict[str, Any] = {"reading": Reading(**reading), "days": days}
        return cls(**saved | parsed)


@dataclass(frozen=True)
class Sources:
    files: Sequence[SourceFile]
    """In the order that settles ties."""
    read_with: str
    keeps_history: bool
    key: str = ""
    """What the files settle together is cached under this."""
    digests: Mapping[date, str] = field(default_factory=dict)
    """For each day with rows, in order, a hash of all that decides them."""
    remarks: Sequence[str] = ()

    @cached_property
    def by_day(self) -> dict[date, list[SourceFile]]:
        days: dict[date, list[SourceFile]] = {}
        for file in self.files:
            for day in file.days:
                days.setdefault(day, []).append(file)
        return dict(sorted(days.items()))

    @property
    def keys(self) -> list[str]:
        return [file.key for file in self.files if file.is_present]

    def are_still(self, keys: list[str], settings: Settings) -> bool:
        """Whether the files with these keys are the same ones. Names count only as an order in a day."""
        same_settings = (self.read_with, self.keeps_history) == (
            read_with(settings),
            settings.input.keep_history,
        )
        if not (same_settings and sorted(keys) == sorted(self.keys)):
            return False
        place = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        orders = (
            [*dict.fromkeys(place[it.key] for it in files if it.is_present)] for files in self.by_day.values()
        )
        return all(order == sorted(order) for order in orders)

    def save(self, folder: Path) -> None:
        files = [file.to_json() for file in self.files]
        saved = {"files": files, "read_with": self.read_with, "keeps_history": self.keeps_history}
        saved |= {
            "key": self.key,
            "digests": {str(day): it for day, it in self.digests.items()},
            "remarks": self.remarks,
        }
        write_json(folder / "sources.json", saved)
        rows = [row | {"file": file.name} for file in self.files for row in file.reading.quarantined]
        write_json(folder / "quarantine.json", rows)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "sources.json", {"files": [], "read_with": "", "keeps_history": False})
        digests = {date.fromisoformat(day): it for day, it in saved.get("digests", {}).items()}
        return cls(**saved | {"files": [*map(SourceFile.from_json, saved["files"])], "digests": digests})


def reading_settings(settings: Settings) -> dict[str, Any]:
    """The settings that can change a file's typed rows, less defaults: a new setting stales nothing."""
    not_reading = {"events", "conversions", "spend", "keep_history"}
    reading = settings.input.model_dump(mode="json", exclude=not_reading, exclude_defaults=True)
    return {
        "input": reading | {"has_conversion_files": bool(settings.input.conversions)},
        "columns": settings.columns.model_dump(exclude_none=True),
        "channels.by": settings.channels.by,
    }


def read_with(settings: Settings) -> str:
    return digest(reading_settings(settings))
