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
from attribution_pipeline.sources.formats.packing import open_bytes

MAX_LINE = 2_000_000
BATCH_ROWS = 100_000
HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 18


class TextFile:
    def __init__(self, path: Path, encoding: str | None, codec: str | None, head: bytes) -> None:
        """`head` is the first `HEAD_BYTES` of the unpacked text."""
        self.path, self.codec = path, codec
        self._whole = head if len(head) < HEAD_BYTES else None
        if self._whole is None and b"\0" not in head:
            head = head[: head.rfind(b"\n") + 1] or head
        self._is_settled = bool(encoding) or not head.isascii() or b"\0" in head
        self.encoding = encoding or (encoding_of(head) if self._is_settled else "utf_8")
        self.has_byte_order_mark = head.startswith(codecs.BOM_UTF8)
        self.head = head.decode(self.encoding, "ignore").removeprefix("\ufeff")

    @property
    def compression(self) -> str:
        """The codec as an argument of a DuckDB reader."""
        return f"compression = '{self.codec or 'uncompressed'}'"

    def describe(self, format_: str) -> str:
        notes = [self.encoding.replace("_", "-")] * (self.encoding != "utf_8")
        return ", ".join(filter(None, [format_, *notes, self.codec]))

    def look_past_head(self) -> None:
        """Settle the encoding of a file whose first letters outside ASCII come late."""
        if not self._is_settled:
            with self._open() as file:
                lines = filterfalse(bytes.isascii, iter(partial(file.readline, MAX_LINE), b""))
                self.encoding, self._is_settled = encoding_of(b"".join(islice(lines, 200))), True

    def first_lines(self, count: int) -> list[str]:
        if self._whole is None:
            return [*islice(self.lines("replace"), count)]
        return [*islice(self._open_text("replace"), count)]  # No line of a small file can be too long.

    def lines(self, errors: str = "strict") -> Iterator[str]:
        with self._open_text(errors) as file:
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

    def _open_text(self, errors: str) -> IO[str]:
        encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
        return io.TextIOWrapper(self._open(), encoding, errors, newline="")

    def _open(self) -> IO[bytes]:
        return open_bytes(self.path, self.codec) if self._whole is None else io.BytesIO(self._whole)
