"""Compressed files and zip archives."""

import io
import re
import weakref
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import IO

import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.scratch import private_folder
from attribution_pipeline.sources.finding import DOCUMENT, HIDDEN

MAX_UNPACKED_BYTES = 4_000_000_000
STREAMED = ("gzip", "zstd")
"""The codecs that DuckDB reads by itself."""
_CODECS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
}
_WORKBOOK_PARTS = ("[Content_Types].xml", "xl/", "META-INF/manifest.xml")


def packing_of(path: Path) -> str | None:
    """The file's codec, or `zip` for an archive that is not a workbook."""
    with path.open("rb") as file:
        start = file.read(10)
    if start.startswith(b"PK") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return None if any(it.startswith(_WORKBOOK_PARTS) for it in archive.namelist()) else "zip"
    return next((codec for codec, magic in _CODECS.items() if re.match(magic, start)), None)


def open_bytes(path: Path, packing: str | None) -> IO[bytes]:
    if packing == "zip":
        return _open_member(path)
    return io.BufferedReader(pa.input_stream(path, packing)) if packing else path.open("rb")


class Unpacked:
    """A copy that lasts as long as this object. It has the same name, since messages give that."""

    def __init__(self, path: Path, packing: str) -> None:
        stack = ExitStack()
        self.path = Path(mkdtemp(dir=stack.enter_context(private_folder())), path.name)
        weakref.finalize(self, stack.close)
        with open_bytes(path, packing) as packed, self.path.open("wb") as copy:
            while block := packed.read(1 << 20):
                if copy.tell() + len(block) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. "
                        "Unpack it first."
                    )
                copy.write(block)


def _open_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [it for it in archive.infolist() if not it.is_dir() and _may_be_data(it.filename)]
        if len(members) != 1:
            raise InputError(
                f"{path.name} holds {len(members)} data files, and an archive must hold one. "
                "Unpack it and give the folder."
            )
        try:
            return archive.open(members[0])
        except RuntimeError:
            raise InputError(
                f"{path.name} has a password or an unusual compression. Unpack it first."
            ) from None


def _may_be_data(member: str) -> bool:
    path = PurePosixPath(member)
    return not (any(map(HIDDEN.fullmatch, path.parts)) or DOCUMENT.fullmatch(path.name))
