"""The versions of a project's input files: those that are there now, and those that `keep_history` keeps."""

import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from attribution_pipeline.core.atomic import digest, digest_of_file, read_json, replacing, write_json
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.remote.fetching import listing_of
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.finding import entries_for, find_inputs
from attribution_pipeline.sources.opening.file_names import hints_in
from attribution_pipeline.warehouse.input_files import InputFile
from attribution_pipeline.warehouse.mirror import Mirror
from attribution_pipeline.warehouse.project import Project

_FETCHED = "fetched"
"""The state of a copy of remote rows, which is never written to."""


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
        """The key under which this version's typed rows are cached."""
        hints = hints_in(project.folder / self.name, project.settings.input)
        return digest(self.content, self.role, self.entry.options, hints, project.reading_key)

    def refuse_if_changed(self) -> None:
        if self.state and self.state != _FETCHED and self.state != _state_of(self.path):
            raise InputError(
                f"{self.name} changed while it was being read. Refresh again when it is complete."
            )


class PresentFiles:
    """The input files that exist now, listed without opening them."""

    def __init__(self, project: Project) -> None:
        self._project, self._record = project, project.warehouse / "hashes.json"
        self.mirror = mirror = Mirror(project)
        found = find_inputs(
            [(it, project.folder) for it in project.settings.entries],
            project.warehouse,
            lambda entry, base: listing_of(mirror.of_entry(entry), base),
        )
        copies = {project.folder / it.name: it for key in mirror.sources for it in mirror.fetched(key).files}
        self.skipped = found.skipped
        self._files = [it for it in found.files if it.data not in copies]
        self.states: dict[Path, str] = {it.data: _state_of(it.data) for it in self._files}
        self.fetched = [
            Version(mirror.copies.path(copy), copy.name, entry, copy.content, _FETCHED)
            for path, entry in found.files
            if (copy := copies.get(path))
        ]

    @property
    def has_events(self) -> bool:
        """Whether there is a source of events. A remote one counts even before it is fetched."""
        remote = [it for it in self._project.settings.entries if self.mirror.of_entry(it)]
        return any(it.kind == "events" for it in [*remote, *(it.entry for it in self._files)])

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
            versions.append(
                Version(path, name, entry, known.get(f"{name} {state}") or digest_of_file(path), state)
            )
        current = {f"{it.name} {it.state}": it.content for it in versions}
        if current != known and os.access(self._project.warehouse, os.W_OK):
            write_json(self._record, current)
        return versions + self.fetched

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

    def _versions_of(self, name: str, role: Role, content: str) -> list[Version]:
        """One for each way that the settings read it. Its path is gone if it predates the kept history."""
        folder, path = self._project.folder, self._path(name, content)
        return [
            Version(path, name, it, content)
            for it in entries_for(folder / name, role, self._project.settings, folder)
        ]

    def versions(self, recorded: Iterable[InputFile]) -> list[Version]:
        """The recorded files', then those of a refresh that was killed before it could record them."""
        notes = sorted(self._folder.glob("*.json"), key=lambda note: note.stat().st_mtime_ns)
        noted = (it for note in notes for it in self._versions_of(**read_json(note)))
        return [it for file in recorded for it in self._versions_of(file.name, file.role, file.content)] + [
            it for it in noted if it.path.exists() or self._withheld(it).exists()
        ]

    def withhold(self, version: Version) -> None:
        """It stays a kept version, but only as its typed rows."""
        self._withheld(version).touch()
        if (folder := self._folder / version.content).exists():
            shutil.rmtree(folder)

    def _withheld(self, version: Version) -> Path:
        return self._folder / f"{version.content}.withheld"

    def _path(self, name: str, content: str) -> Path:
        copies = (it for it in (self._folder / content).glob("*") if not it.name.startswith("draft-"))
        return next(copies, self._folder / content / Path(name).name)

    def keep(self, version: Version) -> None:
        target = self._path(version.name, version.content)
        if not (target.exists() or self._withheld(version).exists()):
            note = {"name": version.name, "role": version.role, "content": version.content}
            write_json(self._folder / f"{version.content}.json", note)
            if not version.path.exists():
                self.withhold(version)  # It is a remote file that held a forgotten id.
                return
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
