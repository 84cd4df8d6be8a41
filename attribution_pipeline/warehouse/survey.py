"""Which input files there are now, and what is in them, without parsing any."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from attribution_pipeline.ingest import list_inputs
from attribution_pipeline.ingest.file_names import hints_in
from attribution_pipeline.ingest.sources import Role
from attribution_pipeline.warehouse.files import digest, read_json, write_json
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.sources import read_with

_ROLES: tuple[Role, ...] = ("events", "conversions", "spend")


@dataclass(frozen=True)
class Found:
    path: Path
    name: str
    role: Role
    state: str
    """Changes whenever the file is written to."""


def state_of(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def list_files(project: Project) -> list[Found]:
    """A file that a later role's pattern names is not also an event log, unless its own name is given."""
    found: dict[tuple[Path, Role], Found] = {}
    for role in _ROLES:
        for path in list_inputs(getattr(project.settings.input, role), project.folder).files:
            name = path.relative_to(project.folder) if path.is_relative_to(project.folder) else path
            if not path.is_relative_to(project.warehouse):
                found[path, role] = Found(path, name.as_posix(), role, state_of(path))
            if role != "events" and name.as_posix() not in project.settings.input.events:
                found.pop((path, "events"), None)
    return list(found.values())


def contents(project: Project, files: list[Found]) -> dict[Found, str]:
    """A hash of each file's bytes, remembered for as long as the file is not written to."""
    record = project.warehouse / "hashes.json"
    known = read_json(record, {})
    hashes = {file: known.get(f"{file.name} {file.state}") or _hash(file.path) for file in files}
    current = {f"{file.name} {file.state}": content for file, content in hashes.items()}
    if current != known and os.access(project.warehouse, os.W_OK):
        write_json(record, current)
    return hashes


def unhashed_bytes(project: Project) -> int:
    known = read_json(project.warehouse / "hashes.json", {})
    return sum(it.path.stat().st_size for it in list_files(project) if f"{it.name} {it.state}" not in known)


def cache_key(project: Project, name: str, content: str, role: Role, reading: str) -> str:
    return digest(content, role, reading, hints_in(project.folder / name, project.settings.input))


def present_keys(project: Project) -> tuple[list[str], list[str]]:
    """The cache keys of the event files, and of the spend files."""
    reading, files = read_with(project.settings), contents(project, list_files(project))
    keys = [
        (file.role == "spend", cache_key(project, file.name, content, file.role, reading))
        for file, content in files.items()
    ]
    return [key for is_spend, key in keys if not is_spend], [key for is_spend, key in keys if is_spend]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
