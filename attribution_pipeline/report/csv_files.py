"""Tables as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from attribution_pipeline.core.text import printable

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def write_csv(table: pa.Table, target: Path | pa.NativeFile) -> None:
    csv.write_csv(pa.table([*map(_defused, table.columns)], table.column_names), target)


def csv_bytes(table: pa.Table) -> bytes:
    """CSV for stdout. That may reach a terminal, so control characters are written as escapes."""
    stream = pa.BufferOutputStream()
    write_csv(pa.table([*map(_printable, table.columns)], table.column_names), stream)
    return bytes(stream.getvalue())


def _printable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type not in (pa.string(), pa.large_string()):
        return column
    texts = pc.unique(column).drop_null()
    return pa.array(map(printable, texts.to_pylist()), pa.string()).take(pc.index_in(column, texts))


def _defused(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = column.type in (pa.string(), pa.large_string())
    if is_text and pc.any(pc.match_substring_regex(column, _FORMULA)).as_py():
        return pc.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)
    return column
