"""Reads the input files that are new, each once, into a cache of typed Parquet."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from attribution_pipeline import sources
from attribution_pipeline.core.atomic import digest, read_json, replacing, write_json
from attribution_pipeline.core.errors import InputError, each_despite_problems
from attribution_pipeline.core.sql import Database, parquet_files
from attribution_pipeline.events.exchange import Exchange
from attribution_pipeline.events.goals import listed_events
from attribution_pipeline.events.log import Log, Traits, event_columns
from attribution_pipeline.events.log_files import (
    LOG_ROLES,
    DayTotals,
    LogFile,
    LogInput,
    day_totals,
    may_convert,
)
from attribution_pipeline.events.reading import batches, ready_to_store
from attribution_pipeline.events.recency import recency
from attribution_pipeline.events.restating import combine_spend
from attribution_pipeline.events.settling import Settlement, settle
from attribution_pipeline.events.small_files import SmallFile, of_role
from attribution_pipeline.execution import Engine
from attribution_pipeline.settings.sources import Role
from attribution_pipeline.sources.forgetting.rows import FORGOTTEN
from attribution_pipeline.sources.loading.typed_rows import leave_out
from attribution_pipeline.warehouse.input_files import FileSet, InputFile, InputRecord
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.versions import History, PresentFiles, Version

ERASED = "erased"
"""Marks a file's note until its totals have been counted again."""


class FileCache:
    def __init__(self, project: Project) -> None:
        self._project, self._folder, self._history = project, project.warehouse / "files", History(project)

    def rows_of(self, item: InputFile | FileSet) -> Path:
        return self._folder / f"{item.key}.parquet"

    def log(self, events: FileSet, numbers: Sequence[int]) -> Log:
        """The rows of some of the files, as they were read."""
        files = [self.rows_of(events.files[number]) for number in numbers]
        return Log.as_read(files, Traits.of(file.reading for file in events.files), numbers)

    def settlement(self, events: FileSet) -> Settlement[InputFile]:
        return Settlement(self._folder / events.key, events.files)

    def holds(self, record: InputRecord) -> bool:
        has_spend = not record.spend.files or self.rows_of(record.spend).exists()
        return has_spend and all(self.rows_of(it).exists() for it in record.files)

    def already_read(self, versions: Sequence[Version]) -> set[str]:
        """The contents whose typed rows are there for each way in which they are read."""
        return {it.content for it in versions} - {it.content for it in versions if not self._has(it)}

    def _has(self, version: Version) -> bool:
        stem = self._folder / version.key(self._project)
        return all(stem.with_suffix(kind).exists() for kind in (".json", ".parquet"))

    def parse(self, engine: Engine, versions: Sequence[Version], afresh: bool = False) -> None:
        targets = {self._folder / it.key(self._project): it for it in versions if it.path.exists()}
        new = [(it, target) for target, it in targets.items() if afresh or not self._has(it)]
        logs = [it for it in new if it[0].role in LOG_ROLES]
        inputs = [_log_input(version, self._project) for version, _ in logs]
        tasks = [
            partial(_parse_logs, [logs[it] for it in run], self._project)
            for run in batches(inputs, engine.threads)
        ]
        tasks += [partial(_parse_table, *it, self._project) for it in new if it[0].role not in LOG_ROLES]
        list(engine.run(tasks, "Reading"))

    def read(self, engine: Engine, present: PresentFiles, earlier: InputRecord, afresh: bool) -> InputRecord:
        """The record of the files as they are now."""
        project, versions = self._project, present.versions()
        kept = self._kept(versions, earlier) if project.settings.input.keep_history else []
        self.parse(engine, kept + versions, afresh)
        old = [
            self._cached(engine.db, it) if self._has(it) else self._without_bytes(engine.db, it, earlier)
            for it in kept
        ]
        new = [self._cached(engine.db, it) for it in versions]
        old = self._not_outgrown(engine.db, old, present, earlier)
        files = sorted(
            _not_superseded(old, new) + new, key=lambda it: (it.role != "events", project.folder / it.name)
        )
        if not any(file.days for file in [*files, *earlier.files] if file.role in LOG_ROLES):
            raise InputError(project.no_events)
        readings = [file.reading for file in files]
        sources.check_together(readings, project.settings)
        small = [
            SmallFile(pq.ParquetFile(self.rows_of(it)).read(), it.reading, it.export)
            for it in files
            if it.role not in LOG_ROLES
        ]
        exchange, lookups = (
            Exchange.of(small, readings, project.settings),
            _file_set(files, "identities", "rates"),
        )
        logs, spend = (_file_set(files, *roles, beside=lookups.key) for roles in (LOG_ROLES, ["spend"]))
        tests = [
            it | {"file": file.reading.name}
            for file in of_role(small, "experiments")
            for it in file.rows.to_pylist()
        ]
        record = InputRecord(
            engine.run_one(partial(self._settled, logs, small, exchange)),
            self._combined(engine.db, spend, of_role(small, "spend"), exchange),
            present.state(),
            project.reading_settings,
            present.skipped,
            _file_set(files, "experiments"),
            tests,
            lookups,
        )
        for version in versions if project.settings.input.keep_history else ():
            self._history.keep(version)
        return record

    def forget_all_but(self, record: InputRecord) -> None:
        keys = {it.key for it in record.files} | {record.events.key, record.spend.key}
        for path in self._folder.glob("*"):
            if path.stem not in keys:
                path.unlink()
        self._history.forget_all_but({file.content for file in record.files})

    def _kept(self, present: Sequence[Version], earlier: InputRecord) -> list[Version]:
        kept: dict[tuple[str, str, str], Version] = {}
        for version in self._history.versions(earlier.files):
            kept.setdefault((version.content, version.role, version.entry.options), version)
        held = {(version.content, version.role) for version in present}
        # Lift tests keep no history, so that a corrected or withdrawn test stops counting.
        return [it for key, it in kept.items() if key[:2] not in held and it.role != "experiments"]

    def _not_outgrown(
        self, db: Database, old: list[InputFile], present: PresentFiles, earlier: InputRecord
    ) -> list[InputFile]:
        """A live table's day is fetched many times. A version adds nothing if the next has all its rows."""
        logs = (it for it in present.fetched if it.role in LOG_ROLES)
        successors = {(it.name, it.role, it.entry.options): it.key(self._project) for it in logs}
        just_replaced = {it.content for it in earlier.files if it.is_present}

        def is_outgrown(file: InputFile) -> bool:
            key = successors.get((file.name, file.role, file.reading.options))
            if not (key and file.content in just_replaced):
                return False
            was, now = (parquet_files([self._folder / f"{it}.parquet"]) for it in (file.key, key))
            return not db.execute(f"FROM {was} EXCEPT ALL FROM {now} LIMIT 1").fetchall()

        return [it for it in old if not is_outgrown(it)]

    def _settled(
        self, events: FileSet, small: Sequence[SmallFile], exchange: Exchange | None, db: Database
    ) -> FileSet:
        files, settings = events.files, self._project.settings
        log = self.log(events, range(len(files)))
        settlement = settle(db, log, files, small, exchange, settings, self._folder / events.key)
        changes = settlement.digests(db, log, settings.input.timezone)
        places = dict(zip(map(id, files), recency([file.export for file in files]), strict=True))
        digests = {}
        for day, held in events.by_day.items():
            # File names enter the digest only through the exports' order, and which share a series.
            order = sorted(range(len(held)), key=[places[id(file)] for file in held].__getitem__)
            series = [file.export.series for file in held]
            rows = [file.days[day].digest for file in held]
            digests[day] = digest(
                rows, order, [*map(series.index, series)], changes.get(day), listed_events(files)
            )
        return replace(events, files=settlement.files, digests=digests, remarks=settlement.remarks)

    def _combined(
        self, db: Database, spend: FileSet, files: Sequence[SmallFile], exchange: Exchange | None
    ) -> FileSet:
        if not files:
            return spend
        rows, remarks = combine_spend(db, files, exchange, self._project.settings)
        with replacing(self.rows_of(spend)) as draft:
            pq.write_table(rows, draft)
        return replace(
            spend, digests={day: it.digest for day, it in _spend_days(rows).items()}, remarks=remarks
        )

    def _cached(self, db: Database, version: Version) -> InputFile:
        if not self._has(version):
            raise InputError(f"{version.name} has to be fetched again. Run `attribution refresh`.")
        saved = read_json(note := self._folder / f"{version.key(self._project)}.json")
        is_erased, file = saved.pop(ERASED, False), InputFile.from_json(saved)
        if is_erased:
            write_json(note, (file := self._recounted(db, file)).to_json())
        reading = replace(file.reading, name=version.name)
        return replace(file, reading=reading, name=version.name, is_present=version.state is not None)

    def _without_bytes(self, db: Database, version: Version, earlier: InputRecord) -> InputFile:
        """A version from before history was kept, or with a forgotten id: only its typed rows are left."""
        alike = [it for it in earlier.files if (it.content, it.role) == (version.content, version.role)]
        file = max(
            alike or self._unrecorded(version),
            key=lambda it: it.reading.options == version.entry.options,
            default=None,
        )
        if not (file and self.rows_of(file).exists()):
            raise InputError(
                f"The kept version of {version.name} is missing from {self._project.warehouse}. "
                "Restore it, or refresh once with input.keep_history = false and --accept-removals."
            )
        return replace(self._recounted(db, file) if file.role in LOG_ROLES else file, is_present=False)

    def _unrecorded(self, version: Version) -> list[InputFile]:
        notes = (
            {key: it for key, it in read_json(note).items() if key != ERASED}
            for note in self._folder.glob("*.json")
        )
        return [
            InputFile.from_json(it)
            for it in notes
            if (it["content"], it["role"]) == (version.content, version.role)
        ]

    def _recounted(self, db: Database, file: InputFile) -> InputFile:
        """Rows that the cache no longer has were erased."""
        rows = f"(SELECT *, file_row_number::UINTEGER AS position FROM {parquet_files([self.rows_of(file)])})"
        days = day_totals(db, rows, [*event_columns(file.reading)], self._project.settings, with_digests=True)
        gone = sum(it.rows for it in file.days.values()) - sum(it.rows for it in days.values())
        revenue = sum(it.revenue for it in file.days.values()) - sum(it.revenue for it in days.values())
        reading = replace(file.reading, left_out={**file.reading.left_out})
        if gone:
            leave_out(reading, FORGOTTEN, gone, revenue)
        return replace(file, reading=reading, days=days)


def _file_set(files: list[InputFile], *roles: Role, beside: str = "") -> FileSet:
    """The files with these roles. `beside` is the key of other files that affect their rows."""
    own = [it for it in files if it.role in roles]
    return FileSet(own, digest([(file.key, file.name, file.is_present) for file in own], beside))


def _not_superseded(old: list[InputFile], new: list[InputFile]) -> list[InputFile]:
    """An earlier version adds nothing if present files hold each of its days unchanged."""
    days = {(file.role, day, totals.digest) for file in new for day, totals in file.days.items()}
    return [
        it
        for it in old
        if it.role in ("identities", "rates")
        or any((it.role, day, totals.digest) not in days for day, totals in it.days.items())
    ]


def _log_input(version: Version, project: Project) -> LogInput:
    converts = may_convert(version.role, project.settings.has_source("conversions"), project.settings)
    return LogInput(version.path, version.entry, converts, project.folder / version.name)


def _parse_logs(logs: Sequence[tuple[Version, Path]], project: Project, db: Database) -> None:
    read = ready_to_store(db, [_log_input(version, project) for version, _ in logs], project.settings)
    each_despite_problems(partial(_keep, *logs[place], write) for place, write in read)


def _parse_table(version: Version, target: Path, project: Project, db: Database) -> None:
    def write(draft: Path) -> LogFile:
        source = sources.open_source(
            version.path, project.settings, version.entry, project.folder / version.name
        )
        rows, reading = sources.read_table(db, source)
        pq.write_table(rows, draft)
        return LogFile(reading, _spend_days(rows) if version.role == "spend" else {})

    _keep(version, target, write)


def _keep(version: Version, target: Path, write: Callable[[Path], LogFile]) -> None:
    with replacing(target.with_suffix(".parquet")) as draft:
        read = write(draft)
        version.refuse_if_changed()
    file = InputFile(read.reading, read.days, version.name, version.role, version.content, target.name, True)
    write_json(target.with_suffix(".json"), file.to_json())


def _spend_days(rows: pa.Table) -> dict[date, DayTotals]:
    days: dict[date, list[dict[str, Any]]] = {}
    for row in rows.filter(rows["day"].is_valid()).to_pylist():
        days.setdefault(row["day"], []).append(row)
    return {day: DayTotals(len(it), 0.0, digest(sorted(map(str, it)))) for day, it in sorted(days.items())}
