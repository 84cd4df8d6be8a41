"""A text file's lines, whether it is compressed or not."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO

from attribution_pipeline.core.encodings import encoding_of
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import exact_path, literal
from attribution_pipeline.sources.formats.packing import open_bytes

MAX_LINE = 2_000_000
BATCH_ROWS = 100_000
_HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 18


class TextFile:
    def __init__(self, path: Path, encoding: str | None, codec: str | None) -> None:
        self.path, self.codec = path, codec
        with self._open() as file:
            head = file.read(_HEAD_BYTES)
        if len(head) == _HEAD_BYTES and b"\0" not in head:
            head = head[: head.rfind(b"\n") + 1] or head
        self._is_settled = bool(encoding) or not head.isascii() or b"\0" in head
        self.encoding = encoding or (encoding_of(head) if self._is_settled else "utf_8")
        self.has_byte_order_mark = head.startswith(codecs.BOM_UTF8)
        self.head = head.decode(self.encoding, "ignore").removeprefix("\ufeff")

    @property
    def sql(self) -> str:
        """The file as arguments of a DuckDB reader."""
        compression = self.codec or "uncompressed"
        return f"{literal(exact_path(self.path))}, compression = '{compression}', hive_partitioning = false"

    def describe(self, format_: str) -> str:
        notes = [self.encoding.replace("_", "-")] * (self.encoding != "utf_8")
        return ", ".join(filter(None, [format_, *notes, self.codec]))

    def look_past_head(self) -> None:
        """Settle the encoding of a file whose first letters outside ASCII come late."""
        if not self._is_settled:
            with self._open() as file:
                lines = filterfalse(bytes.isascii, iter(partial(file.readline, MAX_LINE), b""))
                self.encoding, self._is_settled = encoding_of(b"".join(islice(lines, 200))), True

    def lines(self, errors: str = "strict") -> Iterator[str]:
        encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
        with io.TextIOWrapper(self._open(), encoding, errors, newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{self.path.name}, line {number} passes the limit of {MAX_LINE:,} characters. "
                        "Save the file with one row on each line."
                    )
                yield line

    def blocks(self) -> Iterator[bytes]:
        """The bytes, cut at line ends. A block that holds too long a line is longer than the limit too."""
        with self._open() as file:
            while block := file.read(_BLOCK_BYTES):
                yield block + file.readline(MAX_LINE)

    def _open(self) -> IO[bytes]:
        return open_bytes(self.path, self.codec)
