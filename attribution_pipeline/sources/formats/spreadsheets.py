"""Spreadsheets: every sheet with something on it is a candidate table."""

import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.sources.formats.header import (
    MAX_PREAMBLE,
    HeaderScore,
    find_header,
    is_data,
    no_header,
    titles_of,
)
from attribution_pipeline.sources.formats.sheet import Sheet
from attribution_pipeline.sources.formats.typed import Frame

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000


def open_workbook(path: Path, score: HeaderScore) -> list[Sheet]:
    if zipfile.is_zipfile(path):
        _check_size(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            grids = {
                it: book.get_sheet_by_name(it, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for it in book.sheet_names
            }
    except CalamineError:
        raise InputError(
            f"{path.name} is not a workbook or archive that can be opened. Check that it is complete, "
            "or save it again as xlsx or CSV without a password."
        ) from None
    grids = {title: rows for title, rows in grids.items() if rows and rows[0]}
    if grids and all(_lacks_header(rows, score) for rows in grids.values()):
        raise no_header(path.name)
    return [_sheet(title, rows, score) for title, rows in grids.items()]


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path.name} unpacks to more than the limit of 1 GB. Save it as CSV.")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            width = (
                sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if corner
                else 0
            )
            if corner and width * int(corner[2]) > MAX_CELLS:
                raise InputError(
                    f"{path.name} has a sheet that spans more than the limit of {MAX_CELLS:,} cells. "
                    "Delete the stray cells far from the table, or save it as CSV."
                )


def _top(rows: list[list[Any]]) -> list[list[str]]:
    return [[str(cell) for cell in row] for row in rows[:MAX_PREAMBLE]]


def _lacks_header(rows: list[list[Any]], score: HeaderScore) -> bool:
    top = _top(rows)
    names, *below = top[find_header(top, score) :]
    return is_data(names, below, score)


def _sheet(title: str, rows: list[list[Any]], score: HeaderScore) -> Sheet:
    top = _top(rows)
    place = find_header(top, score)
    columns = list(zip(*rows[place:], strict=True))
    sheet = Frame([str(cells[0]) for cells in columns], [_array(cells[1:]) for cells in columns])
    sheet.title, sheet.format, sheet.titles = title, f"sheet {title}", titles_of(top[:place])
    sheet.first_row, sheet.has_preamble, sheet.writes_points = place + 2, place > 0, False
    return sheet


def _array(cells: Sequence[Any]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        return pa.array(values, pa.float64())
    if {date, datetime} <= kinds and sum(type(it) is date for it in values) * 1000 < len(values):
        # A cell at midnight comes back as a date. So few of them are times, not rows that lack one.
        values = [datetime.combine(it, time()) if type(it) is date else it for it in values]
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: object) -> str:
    """A cell among cells of other types. The exponent marks a number whose point is a decimal one."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else re.sub(r"^[-.\d]+$", r"\g<0>e0", repr(value))
    return value.value if isinstance(value, CellError) else str(value)
