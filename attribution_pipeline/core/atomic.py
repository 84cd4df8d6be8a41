"""Writes that a crash or a full disk cannot leave half done."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A name to write to, which becomes the target if all goes well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"draft-{uuid4().hex}")
    try:
        yield draft
        flush(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def link(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(source, target)
        flush(target)


def write_json(target: Path, value: object) -> None:
    with replacing(target) as draft:
        draft.write_text(json.dumps(value, default=str), encoding="utf-8")


def read_json(file: Path, missing: Any = None) -> Any:
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError:
        return missing


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:20]
