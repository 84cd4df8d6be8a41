"""Telling formats apart by their first bytes, since exports are often misnamed."""

import json
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import duckdb
import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings.inputs import Input
from attribution_pipeline.sources.formats.delimited import Delimited
from attribution_pipeline.sources.formats.header import HeaderScore
from attribution_pipeline.sources.formats.json_lines import JsonLines
from attribution_pipeline.sources.formats.lines import HEAD_BYTES, TextFile
from attribution_pipeline.sources.formats.packing import STREAMED, Unpacked, open_bytes, packing_of
from attribution_pipeline.sources.formats.sheet import Sheet
from attribution_pipeline.sources.formats.typed import Parquet, open_database

# The first object may follow a comment or a damaged line. In a cell of CSV its quotes would be doubled.
_JSON = re.compile(r'\A\s*(\[\s*)?\{|^\{"\w[^"\n]*": ?.*\}\r?$', re.MULTILINE)
_DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    BadZipFile,
    json.JSONDecodeError,
    pa.ArrowInvalid,
    pa.ArrowNotImplementedError,
    duckdb.InvalidInputException,
)


def open_file(path: Path, settings: Input, score: HeaderScore, may_unpack: bool = True) -> list[Sheet]:
    """The file's tables: one, or any number in a workbook or database."""
    packing = packing_of(path)
    with open_bytes(path, packing) as file:
        start = file.read(HEAD_BYTES)
    is_parquet, is_database = start.startswith(b"PAR1"), start[8:12] == b"DUCK"
    is_workbook = start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    needs_copy = packing not in STREAMED or is_parquet or is_database or is_workbook
    if start[257:263] in (b"ustar\0", b"ustar ") or (packing and needs_copy and not may_unpack):
        raise InputError(f"{path.name} is a tar archive, or one archive inside another. Unpack it first.")
    if packing and needs_copy:
        copy = Unpacked(path, packing)
        sheets = open_file(copy.path, settings, score, may_unpack=False)
        for sheet in sheets:
            sheet.unpacked = copy
        return sheets
    if is_parquet:
        return [Parquet(path)]
    if is_database:
        return open_database(path, settings.table)
    if is_workbook:
        from attribution_pipeline.sources.formats.spreadsheets import open_workbook

        return open_workbook(path, score)
    return _open_text(TextFile(path, settings.encoding, packing, start), score)


def _open_text(file: TextFile, score: HeaderScore) -> list[Sheet]:
    if not file.head.strip():
        return []
    return [JsonLines(file) if "{" in file.head and _JSON.search(file.head) else Delimited(file, score)]


@contextmanager
def explaining_failures(name: str) -> Iterator[None]:
    """Turn what libraries raise for a missing, locked or damaged file into one message."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not text in one known encoding. Save it as UTF-8 CSV, or set input.encoding."
        ) from None
    except (OSError, duckdb.IOException, *_DAMAGE) as error:
        raise InputError(
            f"{name} cannot be read: {_cause(error)}. "
            "Check that it is complete and that no other program holds it."
        ) from None


def _cause(error: Exception) -> str:
    """Only the system's words are passed on. Those of a parser may quote a row."""
    if isinstance(error, json.JSONDecodeError):
        return f"its JSON breaks off or is wrong at line {error.lineno}, character {error.colno}"
    if isinstance(error, duckdb.IOException):
        return str(error).partition("\n")[0]
    return getattr(error, "strerror", None) or "it is damaged or cut short"
