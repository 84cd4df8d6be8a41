"""What every format is opened as: named columns, and a way to scan their rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal

import pyarrow as pa

from attribution_pipeline.core.sql import Database, identifier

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
    sample: Sequence[str] = field(default=(), compare=False)
    """Some of the first values, as trimmed text."""

    @property
    def holds_figures(self) -> bool:
        """Whether it has amounts, counts or flags, as far as the first values show."""
        return self.kind in ("integer", "float", "boolean") or all(map(_FIGURE.fullmatch, self.sample))


class Sheet:
    """A table in a file or in memory."""

    format: str
    columns: list[Column]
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


def sample_of(values: Sequence[object]) -> list[str]:
    return [text for value in values if value is not None and (text := str(value).strip())]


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
    sample = sample_of(values.slice(0, size).to_pylist()) if size else ()
    return [Column(name.strip(), f"{sql}::VARCHAR" if kind == "text" else sql, kind, sample)]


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
