"""The versions of a project's input files: those that are there now, and those that `keep_history` keeps."""

import hashlib
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.file_names import hints_in
from attribution_pipeline.sources.finding import entries_for, find_inputs
from attribution_pipeline.warehouse.atomic import digest, read_json, replacing, write_json
from attribution_pipeline.warehouse.project import Project


@dataclass(frozen=True)
class Version:
    path: Path
    name: str
    entry: SourceEntry
    content: str
    """A hash of its bytes."""
    state: str | None = None
    """Changes whenever the file is written to. None for an earlier version that was kept."""

    @property
    def role(self) -> Role:
        return self.entry.kind

    def key(self, project: Project) -> str:
        """Of its typed rows in the cache."""
        hints = hints_in(project.folder / self.name, project.settings.input)
        return digest(self.content, self.role, self.entry.options, hints, project.reading_key)

    def refuse_if_changed(self) -> None:
        if self.state and self.state != _state_of(self.path):
            raise InputError(
                f"{self.name} changed while it was being read. Refresh again when it is complete."
            )


class PresentFiles:
    """Lists them without opening any."""

    def __init__(self, project: Project) -> None:
        self._project, self._record = project, project.warehouse / "hashes.json"
        found = find_inputs(
            [(it, project.folder) for it in project.settings.entries], outside=project.warehouse
        )
        self.skipped = found.skipped
        self._files = found.files
        self.states: dict[Path, str] = {it.data: _state_of(it.data) for it in found.files}

    @property
    def has_events(self) -> bool:
        return any(it.entry.kind == "events" for it in self._files)

    def unhashed_bytes(self) -> int:
        known = read_json(self._record, {})
        return sum(
            path.stat().st_size for path, it in self.states.items() if f"{self._name(path)} {it}" not in known
        )

    def versions(self) -> list[Version]:
        """A file's hash is remembered for as long as it is not written to."""
        known, versions = read_json(self._record, {}), []
        for path, entry in self._files:
            name, state = self._name(path), self.states[path]
            versions.append(Version(path, name, entry, known.get(f"{name} {state}") or _hash(path), state))
        current = {f"{it.name} {it.state}": it.content for it in versions}
        if current != known and os.access(self._project.warehouse, os.W_OK):
            write_json(self._record, current)
        return versions

    def state(self) -> str:
        """Changes whenever reading the files could give something else."""
        keys = [(it.name, it.key(self._project)) for it in self.versions()]
        return digest(keys, self.skipped, self._project.settings.input.keep_history)

    def _name(self, path: Path) -> str:
        folder = self._project.folder
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


class History:
    """A folder for each kept version, named by its hash, and beside it a note of its name and role."""

    def __init__(self, project: Project) -> None:
        self._project, self._folder = project, project.warehouse / "history"

    def versions_of(self, name: str, role: Role, content: str) -> list[Version]:
        """One for each way that the settings read it. Its path is gone if it predates the kept history."""
        folder, path = self._project.folder, self._path(name, content)
        return [
            Version(path, name, it, content)
            for it in entries_for(folder / name, role, self._project.settings.sources, folder)
        ]

    def versions(self) -> list[Version]:
        """Also those of a refresh that was killed before it could record them."""
        notes = sorted(self._folder.glob("*.json"), key=lambda note: note.stat().st_mtime_ns)
        return [it for note in notes for it in self.versions_of(**read_json(note)) if it.path.exists()]

    def _path(self, name: str, content: str) -> Path:
        copies = (it for it in (self._folder / content).glob("*") if not it.name.startswith("draft-"))
        return next(copies, self._folder / content / Path(name).name)

    def keep(self, version: Version) -> None:
        if not (target := self._path(version.name, version.content)).exists():
            note = {"name": version.name, "role": version.role, "content": version.content}
            write_json(self._folder / f"{version.content}.json", note)
            with replacing(target) as draft:
                shutil.copyfile(version.path, draft)
                version.refuse_if_changed()

    def forget_all_but(self, contents: Collection[str]) -> None:
        for path in self._folder.glob("*"):
            if path.stem not in contents:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _state_of(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
