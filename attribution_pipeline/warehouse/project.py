"""A project: a folder with settings and a warehouse."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from attribution_pipeline.core.days import today
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window
from attribution_pipeline.settings import SETTINGS_FILE, Settings, load_settings
from attribution_pipeline.warehouse.catalog import sync_catalog
from attribution_pipeline.warehouse.files import read_json, write_json
from attribution_pipeline.warehouse.store import Store
from attribution_pipeline.warehouse.tables import RAW_EVENTS

FORMAT = 1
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
        if (stored := read_json(project.warehouse / "format.json", {"format": FORMAT})["format"]) > FORMAT:
            raise InputError(
                f"{project.warehouse} has format {stored}, written by a newer release; this one reads up to "
                f"format {FORMAT}. Upgrade attribution-pipeline."
            )
        return project

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    @property
    def start(self) -> date:
        return self.settings.schedule.start or _EARLIEST_START

    def yesterday(self) -> date:
        return today(self.settings.input.timezone) - timedelta(1)

    def scheduled(self) -> Window:
        """The days on which a window may end. A day has to be over."""
        return Window(self.start, min(self.settings.schedule.end or date.max, self.yesterday()))

    def is_busy(self) -> bool:
        try:
            with self._lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def writing(self, say: Say, remake_views: bool = False) -> Iterator[Store]:
        """The store, once no one else is writing to it. The lock goes with the process."""
        lock = self._lock()
        if lock.is_locked:
            yield Store(self.warehouse)
            return
        if self.is_busy():
            say("Waiting for another run on this project to finish.")
        with lock:
            store = Store(self.warehouse)
            if not (self.warehouse / "format.json").exists():
                write_json(self.warehouse / "format.json", {"format": FORMAT})
            store.repair()
            if not (quarantine := store.folder(RAW_EVENTS) / "quarantine.json").exists():
                write_json(quarantine, [])
            if problem := sync_catalog(self.warehouse, remake_views):
                say(problem)
            try:
                yield store
            finally:
                store.tidy()

    def _lock(self) -> FileLock:
        self.warehouse.mkdir(exist_ok=True)
        return FileLock(self.warehouse / "lock", is_singleton=True)
