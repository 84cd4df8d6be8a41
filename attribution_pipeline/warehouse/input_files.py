"""The record of the input files as they were last read. Every table is built from it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from attribution_pipeline.core.atomic import read_json, write_json
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.events.log_files import DayTotals, LogFile
from attribution_pipeline.events.recency import Export
from attribution_pipeline.settings.sources import Role
from attribution_pipeline.sources.tables import Reading

_FOLDER = Path("tables", "input_files")
_SETS = ("events", "spend", "experiments", "lookups")


@dataclass(frozen=True)
class InputFile(LogFile):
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
        return vars(self) | {"reading": asdict(self.reading), "days": _by_text(self.days)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        days = {date.fromisoformat(day): DayTotals(*totals) for day, totals in saved["days"].items()}
        parsed: dict[str, Any] = {"reading": Reading(**saved["reading"]), "days": days}
        return cls(**saved | parsed)


@dataclass(frozen=True)
class FileSet:
    """The files that feed one table, taken together."""

    files: Sequence[InputFile] = ()
    """They are in the order that settles ties in time."""
    key: str = ""
    """What they settle together is cached under this."""
    digests: Mapping[date, str] = field(default_factory=dict)
    """For each day with rows, in order, a hash of all that decides them."""
    remarks: Sequence[str] = ()

    @cached_property
    def by_day(self) -> dict[date, list[InputFile]]:
        days: dict[date, list[InputFile]] = {}
        for file in self.files:
            for day in file.days:
                days.setdefault(day, []).append(file)
        return dict(sorted(days.items()))

    @cached_property
    def rows_by_day(self) -> dict[date, int]:
        return {day: sum(file.days[day].rows for file in files) for day, files in self.by_day.items()}

    def in_runs(self, days: list[date], rows: int) -> list[list[date]]:
        """The days in runs that have about so many rows each, or are a single day."""
        so_far = accumulate(self.rows_by_day.get(day, 0) for day in days)
        numbered = zip((count // rows for count in so_far), days, strict=True)
        return [[day for _, day in run] for _, run in groupby(numbered, itemgetter(0))]

    def to_json(self) -> dict[str, Any]:
        files = [file.to_json() for file in self.files]
        return {"files": files, "key": self.key, "digests": _by_text(self.digests), "remarks": self.remarks}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        digests = {date.fromisoformat(day): it for day, it in saved["digests"].items()}
        return cls([*map(InputFile.from_json, saved["files"])], saved["key"], digests, saved["remarks"])


@dataclass(frozen=True)
class InputRecord:
    events: FileSet = field(default_factory=FileSet)
    spend: FileSet = field(default_factory=FileSet)
    state: str = ""
    """A hash of the files' names and bytes, and of how they were read."""
    read_with: Mapping[str, Any] = field(default_factory=dict)
    """The settings that they were read with."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    experiments: FileSet = field(default_factory=FileSet)
    tests: Sequence[Mapping[str, Any]] = ()
    """The rows of those files. They are few, and which days they ran on decides what is stale."""
    lookups: FileSet = field(default_factory=FileSet)
    """The maps of identities and the rates."""

    @property
    def files(self) -> list[InputFile]:
        return [*self.events.files, *self.spend.files, *self.experiments.files, *self.lookups.files]

    def save(self, warehouse: Path) -> None:
        """The two files for the catalog's views go first, so that a record that is current has them too."""
        rows = [row | {"file": file.name} for file in self.files for row in file.reading.quarantined]
        write_json(warehouse / _FOLDER / "quarantine.json", rows)
        names = [
            {"table_name": table, "day": day, "files": "; ".join(it.name for it in files)}
            for table, file_set in (("raw_events", self.events), ("channel_spend", self.spend))
            for day, files in file_set.by_day.items()
        ]
        write_json(warehouse / _FOLDER / "names.json", names)
        sets = {name: getattr(self, name).to_json() for name in _SETS}
        write_json(warehouse / _FOLDER / "record.json", vars(self) | sets)

    @classmethod
    def load(cls, warehouse: Path) -> Self:
        if not (saved := read_json(warehouse / _FOLDER / "record.json")):
            return cls()
        tests = [
            it | {side: date.fromisoformat(it[side]) for side in ("start", "end")} for it in saved["tests"]
        ]
        return cls(
            **saved
            | {name: FileSet.from_json(saved[name]) for name in _SETS if name in saved}
            | {"tests": tests}
        )

    @staticmethod
    def exists(warehouse: Path) -> bool:
        return (warehouse / _FOLDER / "record.json").exists()


def _by_text(by_day: Mapping[date, Any]) -> dict[str, Any]:
    return {str(day): it for day, it in by_day.items()}
