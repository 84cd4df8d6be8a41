"""Finding stray quotes, which merge rows or hide them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from attribution_pipeline.sources.formats.header import NUMBER, TIME
from attribution_pipeline.sources.formats.lines import MAX_LINE


def merges_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether a later line of one record is a whole row, with a time or number where the first has one."""
    first, *others = (line.replace('"', "").strip("\r\n").split(separator) for line in lines)
    # The last line of a real cell is as wide as a row whenever the cell is in the first column.
    rows = [cells for cells in (others if len(first) >= width else others[:-1]) if len(cells) >= width]
    kind = TIME if _places(first, TIME) else NUMBER
    return any(_places(first, kind) & _places(cells, kind) for cells in rows)


def _places(cells: Sequence[str], kind: re.Pattern[str]) -> set[int]:
    """Counted from both ends, since the damaged cell may hold separators."""
    found = [place for place, cell in enumerate(cells) if kind.fullmatch(cell.strip())]
    return {*found, *(place - len(cells) for place in found)}


def needs_care(blocks: Iterable[bytes], separator: str, width: int) -> bool:
    """Whether a line may be too long, or one that starts inside quotes is as wide as a row.

    DuckDB reports neither: it merges the rows, and drops a last line that is longer than its buffer.
    """
    is_open = np.False_
    for block in blocks:
        if len(block) > MAX_LINE or (is_open and b'"' not in block):
            return True
        if b'"' not in block:
            continue
        data = np.frombuffer(block, np.uint8)
        starts = np.append(0, np.flatnonzero(data[:-1] == ord("\n")) + 1)
        is_odd = np.bitwise_xor.reduceat((data == ord('"')).view(np.uint8), starts).view(bool)
        ends_open = np.logical_xor.accumulate(is_odd) ^ is_open
        starts_open, is_open = ends_open ^ is_odd, ends_open[-1]
        if starts_open.any():
            separators = np.add.reduceat(data == ord(separator), starts, dtype=np.int32)
            if separators[starts_open].max() >= width - 1:
                return True
    return False


def may_end_inside_quotes(blocks: Iterable[bytes], separator: str) -> bool:
    """Whether the last quote that is not doubled is at the start of a cell, and so may open it.

    When DuckDB scans several files, it can drop the rest of such a file without an error.
    """
    is_opening = False
    for block in (it for it in blocks if b'"' in it):
        before, quote, _ = block.replace(b'""', b"").rpartition(b'"')
        if quote:
            is_opening = before.rstrip(b" ")[-1:] in (b"", b"\n", b"\r", separator.encode())
    return is_opening
