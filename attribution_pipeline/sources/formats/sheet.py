"""What every format is opened as: named columns, and a way to scan their rows."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Literal, Self, TypeVar

import pyarrow as pa

from attribution_pipeline.core.sql import Database, exact_path, identifier, literal
from attribution_pipeline.sources.lockstep import agreed

T = TypeVar("T")
SAMPLE_ROWS = 100
_FIGURE = re.compile(r"(?i)\W*([a-z]{3} )?\d[\d\W]*( [a-z]{3})?|\W+|n/?a|nan|null|true|false|yes|no")
Kind = Literal["text", "integer", "float", "boolean", "date", "local time", "instant", "list"]
Skip = Callable[[int, str, str], None]
"""Takes the line, text and problem of a row that cannot be cut into cells."""
Scan = Callable[[Database, Skip], Iterator[str]]


@dataclass(frozen=True)
class Column:
    name: str
    sql: str
    kind: Kind = "text"
    samples: Sequence[Sequence[str]] = field(default=((),), compare=False)
    """Some of the first values in each file of the group, as trimmed text. A lone sample is every file's."""

    def sample(self, file: int = 0) -> Sequence[str]:
        return self.samples[file % len(self.samples)]

    def judge(self, question: Callable[[Sequence[str]], T]) -> T:
        """The answer to a question about the first values. The files must agree on it."""
        return agreed(map(question, self.samples))

    def has_values(self) -> bool:
        return self.judge(bool)

    def has_any(self, test: Callable[[str], object]) -> bool:
        """Whether one of the first values passes the test."""
        return self.judge(lambda sample: any(map(test, sample)))

    def has_only(self, test: Callable[[str], object]) -> bool:
        """Whether there are first values, and all of them pass the test."""
        return self.judge(lambda sample: bool(sample) and all(map(test, sample)))

    def holds_figures(self, file: int | None = None) -> bool:
        """Whether the first values are amounts, counts or flags, in one file or in all of them."""
        samples = self.samples if file is None else [self.sample(file)]
        is_numeric = self.kind in ("integer", "float", "boolean")
        return is_numeric or agreed(all(map(_FIGURE.fullmatch, sample)) for sample in samples)


class Sheet:
    """A table in a file or in memory, or the tables of a group of files."""

    format: str
    columns: list[Column]
    paths: Sequence[Path] = ()
    """The files that DuckDB scans. With several, the scan has a column `file_index`."""
    title: str = ""
    """Its name in a workbook or database."""
    unit = "row"
    first_row = 1
    has_preamble = False
    titles: Sequence[str] = ()
    """The text of each line or row above the header that has any."""
    writes_points = True
    """Whether the format implies that 1.234 has a decimal point."""
    shared: Mapping[str, str] = MappingProxyType({})
    """SQL that several columns build on, by the name that they use for it."""
    unpacked: object = None
    """Holds on to the temporary copy that a file in an archive is read from."""
    rows_below = 0
    """The rows of comments, marginal totals and further tables that the last scan passed over."""

    @property
    def layout(self) -> Hashable | None:
        """Sheets with equal columns and an equal layout can be scanned together. None if this one cannot."""
        return None

    def joined(self, others: Sequence[Self]) -> Self:
        """This sheet and others of its layout, as one."""
        group, sheets = copy(self), [self, *others]
        group.paths = [path for sheet in sheets for path in sheet.paths]
        group.columns = [
            replace(column, samples=[sheet.columns[place].sample() for sheet in sheets])
            for place, column in enumerate(self.columns)
        ]
        return group

    def _listed_paths(self) -> str:
        """The files as arguments of a DuckDB reader. A folder such as `day=1` must not become a column."""
        return f"{literal([*map(exact_path, self.paths)])}, hive_partitioning = false"

    def scan(self, db: Database, skip: Skip) -> Iterator[str]:
        """SQL relations that hold the rows in order. Each is valid until the next is asked for."""
        raise NotImplementedError

    def scan_irregular(self, db: Database, skip: Skip) -> Iterator[str]:
        """A slower scan, for a file that DuckDB refused."""
        return self.scan(db, skip)

    def locate(self, rows: Sequence[int]) -> list[int]:
        """The line or row numbers, as a user sees them, of these ascending rows of the last scan."""
        return [self.first_row + row for row in rows]


def registered(db: Database, data: pa.Table) -> Iterator[str]:
    db.register("sheet_rows", data)
    try:
        yield "sheet_rows"
    finally:
        db.unregister("sheet_rows")


def sample_of(cells: Iterable[str]) -> list[str]:
    return [*filter(None, map(str.strip, cells))]


def columns_of(name: str, sql: str, values: pa.Array | pa.ChunkedArray) -> list[Column]:
    """A typed column, or a struct's fields as columns named `struct.field`."""
    if pa.types.is_struct(values.type):
        return [
            column
            for part, child in zip(values.type, values.flatten(), strict=True)
            for column in columns_of(
                f"{name}.{part.name}".lstrip("."), f"({sql}).{identifier(part.name)}", child
            )
        ]
    kind = _kind(values.type)
    size = {"text": SAMPLE_ROWS, "integer": 8, "local time": 1}.get(kind, 0)
    sample = sample_of(str(it) for it in values.slice(0, size).to_pylist() if it is not None) if size else ()
    return [Column(name.strip(), f"{sql}::VARCHAR" if kind == "text" else sql, kind, [sample])]


def _kind(type_: pa.DataType) -> Kind:
    if pa.types.is_timestamp(type_):
        return "instant" if type_.tz else "local time"
    if pa.types.is_decimal(type_):
        return "float" if type_.scale else "integer"
    tests: dict[Kind, bool] = {
        "integer": pa.types.is_integer(type_),
        "float": pa.types.is_floating(type_),
        "boolean": pa.types.is_boolean(type_),
        "date": pa.types.is_date(type_),
        "list": pa.types.is_nested(type_),
    }
    return next((kind for kind, fits in tests.items() if fits), "text")
