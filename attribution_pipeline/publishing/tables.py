"""What is to be published, whatever the destination."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from attribution_pipeline.core.atomic import digest_of_file, read_json, write_json
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings.base import unknown
from attribution_pipeline.settings.publish import Publish
from attribution_pipeline.sources.forgetting.rows import ID_KINDS
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.store import Store, Table

_LATEST, _REPORT = "attribution_latest", "attribution_report"
# The stored rows of the first two differ from those of their views, and the last only names a file.
_UNFIT = ("journeys", "paths", "latest_report")


class Day(NamedTuple):
    stamp: str
    """A hash of its rows. A day that was built again often has the same ones."""
    rows: int
    file: Path


class Publication(NamedTuple):
    name: str
    table: Table
    days: Mapping[str, Day]
    """The days that have rows."""

    @property
    def day_column(self) -> str:
        """The column that holds each row's partition day."""
        return next(it for it in ("day", "window_end", "end") if it in self.table.schema.names)

    def changes(self, stamps: Mapping[str, str]) -> list[str]:
        """The days to replace or remove at a destination whose days have these stamps."""
        wanted = {day: it.stamp for day, it in self.days.items()}
        return sorted(day for day in {*wanted, *stamps} if wanted.get(day) != stamps.get(day))


Changes = dict[str, list[str]]
"""The days that differ, for each table that is missing or has any."""


class Publisher(NamedTuple):
    """The project that made a published table.

    Either its folder's name or its warehouse's id must match, so a project can be renamed or rebuilt.
    """

    project: str
    warehouse: str

    @classmethod
    def of(cls, project: Project) -> "Publisher":
        file = project.warehouse / "publisher.json"
        if not file.exists():
            write_json(file, uuid4().hex)
        return cls(project.folder.name, read_json(file))

    def refuse_others(self, maker: "Publisher | None", place: str, remedy: str) -> None:
        if maker is None:
            raise InputError(
                f"{place} was not made by publishing, so it is left alone. Move it, or {remedy}."
            )
        if maker.project != self.project and maker.warehouse != self.warehouse:
            raise InputError(
                f"{place} is published by the project {maker.project!r}. For this one, {remedy}."
            )


def check_names(names: Sequence[str], tables: Sequence[str]) -> None:
    known = [*(name for name in tables if name not in _UNFIT), _LATEST]
    for name in names:
        if name not in known:
            cause = f"{name} cannot be published." if name in _UNFIT else unknown("table", name, known)
            raise InputError(f"publish.tables: {cause}")


def stored_as(name: str) -> str:
    return _REPORT if name == _LATEST else name


def publications(names: Sequence[str], store: Store, latest: date | None) -> list[Publication]:
    """The stored days of each named table. `latest` is the last day of the newest window."""
    check_names(names, [*store.tables])

    def days(name: str) -> dict[str, Day]:
        return {
            str(day): Day(digest_of_file(file), it["rows"], file)
            for day, it in sorted(store.partitions(stored_as(name)).items())
            if name != _LATEST or day == latest
            for file in store.files(stored_as(name), [day])
        }

    return [Publication(name, store.tables[stored_as(name)], days(name)) for name in dict.fromkeys(names)]


def those_with_ids(settings: Publish, store: Store) -> list[str]:
    names = settings.tables if settings.to else ()
    return [it for it in names if it in store.tables and ID_KINDS.keys() & store.tables[it].schema.names]
