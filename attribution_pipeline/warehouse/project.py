"""A project: a folder with settings and a warehouse."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import gettempdir
from typing import Any, Self

from filelock import FileLock, Timeout

from attribution_pipeline.core.atomic import digest, read_json, write_json
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.days import today
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.scratch import remove_abandoned
from attribution_pipeline.core.window import Window
from attribution_pipeline.settings import SETTINGS_FILE, Settings, load_settings
from attribution_pipeline.settings.sources import ROLES
from attribution_pipeline.warehouse.catalog import sync_catalog
from attribution_pipeline.warehouse.input_files import InputRecord
from attribution_pipeline.warehouse.migrations import FORMAT, MIGRATIONS
from attribution_pipeline.warehouse.store import Store

READER_VERSION = 4
"""Raise it whenever the same files would give other rows. Every file is then read again."""
_EARLIEST_START = date(2010, 1, 1)
Say = Callable[[str], None]


def default_folder() -> Path:
    """ATTRIBUTION_PROJECT; else this folder, or its `data`, whichever is a project."""
    folders = [Path(), Path("data")]
    found = next((folder for folder in folders if (folder / SETTINGS_FILE).is_file()), folders[0])
    return Path(os.environ.get("ATTRIBUTION_PROJECT") or found)


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path | str, overrides: Mapping[str, Any] | None = None) -> Self:
        folder = Path(folder).expanduser().resolve()
        if not (folder / SETTINGS_FILE).is_file():
            raise InputError(
                f"{folder} has no {SETTINGS_FILE}. Name a project, or make one with `attribution init`."
            )
        settings = load_settings(folder / SETTINGS_FILE, overrides)
        if scratch := settings.compute.scratch_dir:
            compute = settings.compute.model_copy(update={"scratch_dir": folder / scratch})
            settings = settings.model_copy(update={"compute": compute})
        project = cls(folder, settings)
        if (stored := project.format) > FORMAT:
            raise InputError(
                f"{project.warehouse} has format {stored}, written by a newer release; this one reads up to "
                f"format {FORMAT}. Upgrade attribution-pipeline."
            )
        return project

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    @property
    def format(self) -> int:
        return int(read_json(self.warehouse / "format.json", {"format": FORMAT})["format"])

    @cached_property
    def reading_settings(self) -> dict[str, Any]:
        """The settings that can change what the files' rows are."""
        settings = self.settings
        reading = settings.input.model_dump(mode="json", exclude={*ROLES, "keep_history"})
        return {
            "input": reading | {"has_conversion_files": settings.has_source("conversions")},
            "columns": settings.columns.model_dump(mode="json", exclude_none=True),
            "channels.by": settings.channels.by,
            "goals": {name: [*goal.events] for name, goal in settings.goals.items()},
            "journeys.unit": settings.journeys.unit,
            "report.segments": [*settings.report.segments],
        }

    @cached_property
    def reading_key(self) -> str:
        return digest(READER_VERSION, self.reading_settings)

    @property
    def start(self) -> date:
        return self.settings.schedule.start or _EARLIEST_START

    @property
    def pages_port(self) -> int:
        """Links are stored with each run, so the port must not change, and projects must not share one."""
        return self.settings.pages.port or 20_000 + int(digest(self.folder), 16) % 10_000

    @property
    def pages_url(self) -> str:
        return (self.settings.pages.url or f"http://127.0.0.1:{self.pages_port}").rstrip("/")

    @property
    def no_events(self) -> str:
        entries = [it for it in self.settings.entries if it.kind == "events"]
        places = ", ".join(name for it in entries for name in it.places)
        if "://" in places or any(it.database for it in entries):
            return f"There are no events in {places}."
        return f"There are no events in {places} under {self.folder}. Put exports there."

    def yesterday(self) -> date:
        return today(self.settings.input.timezone) - timedelta(1)

    def scheduled(self) -> Window:
        """The days on which a window may end. A day has to be over."""
        return Window(self.start, min(self.settings.schedule.end or date.max, self.yesterday()))

    def make_warehouse(self) -> None:
        self.warehouse.mkdir(mode=0o700, exist_ok=True)  # It holds user ids.

    @contextmanager
    def if_idle(self) -> Iterator[bool]:
        """Whether no one else is writing. If so, no one can start before this ends."""
        try:
            held = self._lock().acquire(blocking=False)
        except Timeout:
            yield False
            return
        with held:
            yield True

    @contextmanager
    def writing(self, store: Store, say: Say, remake_views: bool = False) -> Iterator[None]:
        """Waits for other writers, and mends what a killed run left. The lock goes with the process."""
        lock = self._lock()
        if lock.is_locked:
            yield
            return
        with self.if_idle() as is_idle:
            if not is_idle:
                say("Waiting for another run on this project to finish.")
        with lock:
            if not (self.warehouse / "format.json").exists():
                write_json(self.warehouse / "format.json", {"format": FORMAT})
            self._remove_leftovers()
            store.repair()
            for old in range(self.format, FORMAT):
                say(f"Upgrading the warehouse from format {old} to {old + 1}.")
                MIGRATIONS[old](store)
                write_json(self.warehouse / "format.json", {"format": old + 1})
            if not InputRecord.exists(self.warehouse):
                InputRecord().save(self.warehouse)
            if problem := sync_catalog(store, remake_views):
                say(problem)
            try:
                yield
            finally:
                store.tidy()

    def _remove_leftovers(self) -> None:
        remove_abandoned(self.settings.compute.scratch_dir or Path(gettempdir()))
        for folder in ("files", "history", "history/*", "fetched/*/*", "tables/*", "reports"):
            for draft in self.warehouse.glob(f"{folder}/draft-*"):
                draft.unlink()

    def _lock(self) -> FileLock:
        self.make_warehouse()
        return FileLock(self.warehouse / "lock", is_singleton=True)
