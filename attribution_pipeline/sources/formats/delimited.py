"""CSV and its relatives. DuckDB reads regular UTF-8 files; the csv module reads the others."""

import csv
import re
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

import pyarrow as pa

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.sources.formats.header import (
    MAX_PREAMBLE,
    HeaderScore,
    find_header,
    is_data,
    no_header,
    titles_of,
)
from attribution_pipeline.sources.formats.lines import BATCH_ROWS, MAX_LINE, TextFile
from attribution_pipeline.sources.formats.quotes import may_end_inside_quotes, merges_rows, needs_care
from attribution_pipeline.sources.formats.sheet import SAMPLE_ROWS, Column, Sheet, Skip, registered, sample_of
from attribution_pipeline.sources.parsers.cells import TOTALS

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class Delimited(Sheet):
    unit = "line"

    def __init__(self, file: TextFile, score: HeaderScore) -> None:
        self.file, self.paths = file, [file.path]
        lines = file.first_lines(MAX_PREAMBLE + SAMPLE_ROWS)
        self.header_line, self.separator = _find_layout(lines[:MAX_PREAMBLE], score)
        names, *rows = _first_records(lines[self.header_line :], self.separator) or [[]]
        if not "".join(names).strip() or is_data(names, rows, score):
            raise no_header(file.path.name)
        values = islice(zip_longest(names, *rows, fillvalue=""), len(names))
        self.columns = [
            Column(name.strip(), f"c{place}", "text", [sample_of(sample)])
            for place, (name, *sample) in enumerate(values)
        ]
        self.has_preamble = self.header_line > 0
        self.titles = titles_of(_split(line, self.separator) for line in lines[: self.header_line])
        self.writes_points = self.separator == ","
        self._preamble = lines[: self.header_line + 1]

    @property
    def format(self) -> str:  # type: ignore[override]
        return self.file.describe(f"{SEPARATORS[self.separator]}-separated")

    @property
    def layout(self) -> Hashable | None:
        if not self._is_regular or may_end_inside_quotes(self.file.blocks(), self.separator):
            return None
        return self.separator, self.header_line, self._endings, self.file.codec

    @property
    def _endings(self) -> frozenset[str]:
        return frozenset(line[len(line.rstrip("\r\n")) :] for line in self._preamble)

    @cached_property
    def _is_regular(self) -> bool:
        # DuckDB miscounts the lines to skip if they hold open quotes or end in different ways.
        *titles, header = self._preamble
        return not (
            self.file.encoding != "utf_8"
            or '"' in "".join(titles)
            or header.count('"') % 2
            or self._endings not in ({"\n"}, {"\r\n"})
            or needs_care(self.file.blocks(), self.separator, len(self.columns))
        )

    def scan(self, db: Database, skip: Skip) -> Iterator[str]:
        if not self._is_regular:
            return self.scan_irregular(db, skip)
        columns = ", ".join(f"{column.sql}: 'VARCHAR'" for column in self.columns)
        return iter(
            [
                f"read_csv({self._listed_paths()}, {self.file.compression}, auto_detect = false, "
                f"header = false, skip = {self.header_line + 1}, "
                f"""delim = {literal(self.separator)}, quote = '"', escape = '"', strict_mode = true, """
                f"max_line_size = {MAX_LINE}, columns = {{{columns}}})"
            ]
        )

    def scan_irregular(self, db: Database, skip: Skip) -> Iterator[str]:
        self.file.look_past_head()
        rows = (cells for _, cells in self._rows(skip))
        while True:
            batch = pa.array(islice(rows, BATCH_ROWS), pa.list_(pa.string(), len(self.columns)))
            cells = ", ".join(f"cells[{place}] AS {it.sql}" for place, it in enumerate(self.columns, 1))
            for relation in registered(db, pa.table({"cells": batch})):
                yield f"(SELECT {cells} FROM {relation})"
            if len(batch) < BATCH_ROWS:
                return

    def locate(self, rows: Sequence[int]) -> list[int]:
        wanted = set(rows)
        numbered = enumerate(islice(self._rows(_ignore, errors="replace"), rows[-1] + 1))
        return [line for row, (line, _) in numbered if row in wanted]

    def _rows(self, skip: Skip, errors: str = "strict") -> Iterator[tuple[int, list[str]]]:
        """The table's rows, each as wide as the header."""
        lines = islice(self.file.lines(errors), self.header_line, None)
        records = _records(lines, self.separator, self.header_line + 1, skip)
        width, follows_gap, has_rows, self.rows_below = len(self.columns), False, False, 0
        for line, cells in islice(records, 1, None):
            if len(cells) == width:
                yield line, cells
            elif _is_remark(cells, width):
                self.rows_below += 1
            elif follows_gap and has_rows and len(cells) > 1 and not re.search(r"\d", "".join(cells)):
                self.rows_below += 1 + sum(bool(cells) for _, cells in records)
            elif "".join(cells[width:]).strip():
                problem = f"has {len(cells)} cells under {width} names; quote text that holds the separator"
                skip(line, self.separator.join(cells).splitlines()[0], problem)
            elif cells:
                yield line, (cells + [""] * width)[:width]
            has_rows, follows_gap = has_rows or bool(cells), not cells or cells[0].startswith("#")


def _is_remark(cells: list[str], width: int) -> bool:
    """A comment, or totals that are labelled in the margin, as GA4's are."""
    is_comment = len(cells) == 1 and cells[0].startswith(("#", "```", "\x1a"))
    return is_comment or (len(cells) == width + 1 and bool(re.match(TOTALS, cells[-1])))


def _ignore(line: int, text: str, problem: str) -> None:
    pass


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _find_layout(lines: list[str], score: HeaderScore) -> tuple[int, str]:
    """The header's place, and the separator that cuts it into the most known names."""

    def cuts() -> Iterator[tuple[int, str]]:
        for place, line in enumerate(lines):
            yield from ((place, mark) for mark in SEPARATORS if mark in line or mark == ",")

    best = find_header((_split(lines[place], mark) for place, mark in cuts()), score)
    return next(islice(cuts(), best, None))


def _first_records(lines: list[str], separator: str) -> list[list[str]]:
    if '"' in "".join(lines):
        return [cells for _, cells in _records(lines, separator, 1, _ignore)]
    return [line.split(separator) for line in lines]  # Much faster, and the cells are trimmed later.


def _records(lines: Iterable[str], separator: str, first: int, skip: Skip) -> Iterator[tuple[int, list[str]]]:
    """Each record with its line number. A stray quote costs only its own line."""
    source, taken, again = iter(lines), list[str](), deque[str]()

    def take() -> str:
        taken.append(again.popleft() if again else next(source))
        return taken[-1]

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(iter(take, None), delimiter=separator, skipinitialspace=True, strict=True)

    reader, width = new_reader(), 0
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is not None and not (width and len(taken) > 1 and merges_rows(taken, separator, width)):
            width = width or len(cells)
            yield first, cells
        else:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = new_reader()
            if taken[0].count('"') % 2 or cells is not None:
                skip(first, taken[0].rstrip(), "has a quote that is never closed")
            else:
                yield first, _split(taken[0], separator)
        first += len(taken)
        taken.clear()
