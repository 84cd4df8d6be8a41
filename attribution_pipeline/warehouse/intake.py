"""Reads the input files that are new, each once, into a cache of typed Parquet."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from attribution_pipeline import ingest
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, parquet_files
from attribution_pipeline.events.exports import recency
from attribution_pipeline.events.files import DayTotals, LogFile, LogInput, day_totals, store_file
from attribution_pipeline.events.log import Log, Traits, event_columns
from attribution_pipeline.events.restating import SpendFile, combine_spend
from attribution_pipeline.events.settling import Settlement, settle
from attribution_pipeline.execution import Engine
from attribution_pipeline.ingest.sources import Role
from attribution_pipeline.settings import Settings
from attribution_pipeline.warehouse.files import digest, read_json, replacing, write_json
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.sources import SourceFile, Sources, read_with
from attribution_pipeline.warehouse.survey import cache_key, contents, list_files, state_of


@dataclass(frozen=True)
class _Version:
    path: Path
    name: str
    role: Role
    content: str
    state: str | None
    """None for an earlier version that was kept."""


class Intake:
    def __init__(self, project: Project) -> None:
        self._project, self._reading = project, read_with(project.settings)
        self._cache, self._history = project.warehouse / "files", project.warehouse / "history"

    def rows_of(self, file: SourceFile) -> Path:
        return self._cache / f"{file.key}.parquet"

    def read(self, engine: Engine, earlier: Sequence[SourceFile], afresh: bool) -> tuple[Sources, Sources]:
        """The events and the spend as they are now. `earlier` are the files that the tables came from."""
        project, keeps = self._project, self._project.settings.input.keep_history
        found = contents(project, list_files(project))
        present = [_Version(it.path, it.name, it.role, content, it.state) for it, content in found.items()]
        held = {(version.content, version.role) for version in present}
        gone = [file for file in earlier if keeps and (file.content, file.role) not in held]
        kept = [_Version(self._kept(it.content, it.name), it.name, it.role, it.content, None) for it in gone]
        self._cache_rows(engine, [version for version in kept if version.path.exists()] + present, afresh)
        old = [
            self._cached(version) if version.path.exists() else self._without_bytes(engine.db, file)
            for file, version in zip(gone, kept, strict=True)
        ]
        new = [*map(self._cached, present)]
        if keeps:
            for version in present:
                self._keep(version)
        files = sorted(
            _not_superseded(old, new) + new, key=lambda it: (it.role != "events", project.folder / it.name)
        )
        if not any(file.days for file in [*files, *earlier] if file.role != "spend"):
            patterns = ", ".join(project.settings.input.events)
            raise InputError(f"There are no events in {patterns} under {project.folder}. Put exports there.")
        ingest.check_together([file.reading for file in files], project.settings)
        events, spend = (
            [it for it in files if (it.role == "spend") == is_spend] for is_spend in (False, True)
        )
        return self._settled(engine.db, events), self._combined(engine.db, spend)

    def log(self, events: Sources, numbers: Sequence[int]) -> Log:
        """The rows of some of the files, as they were read."""
        files = [self.rows_of(events.files[number]) for number in numbers]
        return Log.as_read(files, Traits.of(file.reading for file in events.files), numbers)

    def settlement(self, events: Sources) -> Settlement:
        return Settlement.at(self._cache / events.key)

    def spend_rows(self, spend: Sources) -> Path:
        return self._cache / f"{spend.key}.parquet"

    def _sources(self, files: list[SourceFile]) -> Sources:
        key = digest([(file.key, file.name, file.is_present) for file in files])
        return Sources(files, self._reading, self._project.settings.input.keep_history, key)

    def _settled(self, db: Database, files: list[SourceFile]) -> Sources:
        events, settings = self._sources(files), self._project.settings
        log = self.log(events, range(len(files)))
        settlement = settle(db, log, files, settings, self._cache / events.key)
        changes = settlement.digests(db, log, settings.input.timezone)
        places = dict(zip(map(id, files), recency([file.export for file in files]), strict=True))
        digests = {}
        for day, held in events.by_day.items():
            order = sorted(range(len(held)), key=[places[id(file)] for file in held].__getitem__)
            digests[day] = digest(
                [file.days[day].digest for file in held], order, changes.get(day), settings.input.corrections
            )
        return replace(events, digests=digests, remarks=settlement.remarks(db))

    def _combined(self, db: Database, files: list[SourceFile]) -> Sources:
        spend = self._sources(files)
        if not files:
            return spend
        read = [SpendFile(pq.ParquetFile(self.rows_of(it)).read(), it.reading, it.export) for it in files]
        rows, remarks = combine_spend(db, read, self._project.settings)
        with replacing(self.spend_rows(spend)) as draft:
            pq.write_table(rows, draft)
        return replace(
            spend, digests={day: it.digest for day, it in _spend_days(rows).items()}, remarks=remarks
        )

    def forget_all_but(self, sources: Sequence[Sources]) -> None:
        files = [file for it in sources for file in it.files]
        keys, hashes = (
            {file.key for file in files} | {it.key for it in sources},
            {file.content for file in files},
        )
        for path in self._cache.glob("*"):
            if path.stem not in keys:
                path.unlink()
        for folder in self._history.glob("*"):
            if folder.name not in hashes:
                shutil.rmtree(folder)

    def _key(self, version: _Version) -> str:
        return cache_key(self._project, version.name, version.content, version.role, self._reading)

    def _cache_rows(self, engine: Engine, versions: list[_Version], afresh: bool) -> None:
        targets = {self._cache / self._key(version): version for version in versions}
        tasks = [
            partial(_parse, version, self._project.folder / version.name, self._project.settings, target)
            for target, version in targets.items()
            if afresh or not all(target.with_suffix(kind).exists() for kind in (".json", ".parquet"))
        ]
        list(engine.run(tasks, "Reading"))

    def _cached(self, version: _Version) -> SourceFile:
        file = SourceFile.from_json(read_json(self._cache / f"{self._key(version)}.json"))
        reading = replace(file.reading, name=version.name)
        return replace(file, reading=reading, name=version.name, is_present=version.state is not None)

    def _without_bytes(self, db: Database, file: SourceFile) -> SourceFile:
        """A version from before history was kept: its typed rows are all that is left of it."""
        if not self.rows_of(file).exists():
            raise InputError(
                f"The kept version of {file.name} is missing from {self._project.warehouse}. Restore it, or "
                "refresh once with input.keep_history = false and --accept-removals."
            )
        if file.role == "spend":
            return replace(file, is_present=False)
        rows = f"(SELECT *, file_row_number::UINTEGER AS position FROM {parquet_files([self.rows_of(file)])})"
        days = day_totals(db, rows, [*event_columns(file.reading)], self._project.settings, with_digests=True)
        return replace(file, days=days, is_present=False)

    def _kept(self, content: str, name: str) -> Path:
        folder = self._history / content
        return next(
            (it for it in folder.glob("*") if not it.name.startswith("draft-")), folder / Path(name).name
        )

    def _keep(self, version: _Version) -> None:
        if not (target := self._kept(version.content, version.name)).exists():
            with replacing(target) as draft:
                shutil.copyfile(version.path, draft)
                _refuse_if_changed(version)


def _not_superseded(old: list[SourceFile], new: list[SourceFile]) -> list[SourceFile]:
    """An earlier version adds nothing if present files hold each of its days unchanged."""
    days = {(file.role, day, totals.digest) for file in new for day, totals in file.days.items()}
    return [
        it for it in old if any((it.role, day, totals.digest) not in days for day, totals in it.days.items())
    ]


def _parse(version: _Version, known_as: Path, settings: Settings, target: Path, db: Database) -> None:
    with replacing(target.with_suffix(".parquet")) as draft:
        if version.role == "spend":
            rows, reading = ingest.read_spend(
                db, ingest.open_source(version.path, settings, "spend", known_as)
            )
            pq.write_table(rows, draft)
            read = LogFile(reading, _spend_days(rows))
        else:
            may_convert = version.role == "conversions" or not settings.input.conversions
            read = store_file(
                db, LogInput(version.path, version.role, may_convert, known_as), settings, draft
            )
        _refuse_if_changed(version)
    file = SourceFile(read.reading, read.days, version.name, version.role, version.content, target.name, True)
    write_json(target.with_suffix(".json"), file.to_json())


def _spend_days(rows: pa.Table) -> dict[date, DayTotals]:
    days: dict[date, list[dict[str, Any]]] = {}
    for row in rows.filter(rows["day"].is_valid()).to_pylist():
        days.setdefault(row["day"], []).append(row)
    return {day: DayTotals(len(it), 0.0, digest(sorted(map(str, it)))) for day, it in sorted(days.items())}


def _refuse_if_changed(version: _Version) -> None:
    if version.state and version.state != state_of(version.path):
        raise InputError(
            f"{version.name} changed while it was being read. Refresh again when it is complete."
        )
