"""What has been fetched from one source, and the folder that holds it."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from attribution_pipeline.core.atomic import replacing


class Copy(NamedTuple):
    """A local file with an object's bytes or some of a table's rows."""

    name: str
    """Its name in messages, which holds no password."""
    content: str
    """A hash that changes whenever the content does."""
    rows: int = 0


@dataclass(frozen=True)
class Fetched:
    files: list[Copy] = field(default_factory=list)
    """The source's input files."""
    days: Mapping[str, Copy] = field(default_factory=dict)
    """A table's rows by day, in order. The key "" stands for the rows that have no day."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each other object is not read."""
    state: str = ""
    """What the sensor's check of the source returns for as long as the source does not change."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """What the next fetch needs to know."""
    news: str = ""
    """A line that tells the user what was fetched."""
    at: float = 0
    """When the fetch began, in seconds since 1970."""
    run: str | None = None
    """The id of the run that made it."""

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        days = {day: Copy(*it) for day, it in saved["days"].items()}
        parsed: dict[str, Any] = {"files": [Copy(*it) for it in saved["files"]], "days": days}
        return cls(**saved | parsed)

    @property
    def copies(self) -> list[Copy]:
        return [*self.files, *self.days.values()]


@dataclass(frozen=True)
class Copies:
    """The folder of local copies.

    A copy is named by its content and appears only when it is whole, so an interrupted fetch can be resumed.
    """

    folder: Path
    already_read: Collection[str] = ()
    """The hashes of the copies whose rows are already parsed, so that their files are not needed."""

    def path(self, copy: Copy) -> Path:
        """Where a copy is stored.

        The last two parts of its name are kept, since they can name a platform. They are made safe, so that
        the path cannot leave the folder.
        """
        names = re.split(r"[/\\]", f"/{copy.name}")[-2:]
        safe = (it.encode()[-200:].decode(errors="ignore").lstrip(".") or "_" for it in names)
        return self.folder.joinpath(copy.content, *safe)

    def lacks(self, copy: Copy) -> bool:
        return not self.path(copy).exists()

    def needs(self, copy: Copy) -> bool:
        return copy.content not in self.already_read and self.lacks(copy)

    @contextmanager
    def writing(self, copy: Copy) -> Iterator[Path]:
        with replacing(self.path(copy)) as draft:
            yield draft
