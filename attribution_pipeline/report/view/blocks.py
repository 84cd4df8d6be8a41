"""The blocks that a report is made of: tables, bars, a graph, a trend and short paragraphs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.report.top_channels import ON_A_SCREEN, Record
from attribution_pipeline.report.wording import amount, percent

PINNED, CHILD = "pinned", "child"
"""The kinds of row. A pinned row, such as (unattributed), stays last. A child belongs to the row above."""


class Name(NamedTuple):
    """A channel's or a campaign's name. In a path, `times` counts adjacent repeats."""

    text: str
    whole: str = ""
    """The whole name, if `text` is shortened."""
    colour: str = ""
    times: int = 1


class Cell(NamedTuple):
    text: str = ""
    """Empty where the figure does not apply."""
    small: str = ""
    """Shown under the text. It is usually the interval."""
    tone: str = ""
    """A CSS class, such as a heat map's shade."""
    is_flagged: bool = False
    """Whether the credit exceeds what the journeys that the channel touched earned."""


class Label(NamedTuple):
    """What a row is about: one name, or the steps of a path."""

    names: Sequence[Name]
    note: str = ""
    kind: str = ""


class Row(NamedTuple):
    label: Label
    cells: Sequence[Cell]


Columns = Mapping[str, Callable[[Record], Cell]]


@dataclass(frozen=True)
class Table:
    template: ClassVar = "table.html"
    id: str
    title: str
    headings: list[str]
    """The first heading is over the labels."""
    rows: list[Row]
    hints: list[str]
    worded: Collection[str]
    """The headings of the columns that hold words and not figures."""

    @classmethod
    def of(
        cls,
        id: str,
        records: Sequence[Record],
        label: tuple[str, Callable[[Record], Label]],
        columns: Columns,
        *,
        title: str = "",
        hint: str | Mapping[str, str] = "",
        worded: Collection[str] = (),
    ) -> Self:
        """Makes a row of each record.

        A column that is empty in every row is left out. `hint` can map headings to hints, and a column's hint
        is then left out with it.
        """
        cells = {heading: [*map(cell, records)] for heading, cell in columns.items()}
        cells = {heading: column for heading, column in cells.items() if any(it.text for it in column)}
        rows = [Row(label[1](record), row) for record, *row in zip(records, *cells.values(), strict=True)]
        hints = (
            [hint] if isinstance(hint, str) else [text for heading, text in hint.items() if heading in cells]
        )
        return cls(id, title, [label[0], *cells], rows, [*filter(None, hints)], worded)

    @property
    def hint(self) -> str:
        return " ".join(self.hints)

    @property
    def is_searchable(self) -> bool:
        return len(self.rows) > ON_A_SCREEN + 1 or any(row.label.kind == CHILD for row in self.rows)

    @cached_property
    def is_flagged(self) -> bool:
        return any(cell.is_flagged for row in self.rows for cell in row.cells)

    @property
    def label_width(self) -> int:
        return max((sum(len(it.text) + 4 for it in row.label.names) for row in self.rows), default=0)

    @cached_property
    def widths(self) -> list[int]:
        """The length of each column's longest word, by which the font is sized to fit paper and phones."""
        texts = (
            " ".join({heading, *(text for row in self.rows for text in row.cells[place][:2])})
            for place, heading in enumerate(self.headings[1:])
        )
        return [max(map(len, text.split())) for text in texts]


class Bar(NamedTuple):
    name: Name
    cell: Cell
    value: float
    bounds: tuple[float, float] | None
    marks: Sequence[float] = ()
    """Other models' figures, drawn on the same track."""

    @classmethod
    def of(cls, name: Name, record: Record, column: str, write: Callable[[float], str] = amount) -> Self:
        return cls(name, figure(record, column, write), record[column], bounds(record, column))


@dataclass(frozen=True)
class Bars:
    template: ClassVar = "bars.html"
    id: str
    title: str
    bars: list[Bar]
    hint: str = ""
    legend: Sequence[str] = ()
    """The name of the bars' series, and then that of each series of marks."""

    @cached_property
    def reach(self) -> float:
        """The value at the right end of the track."""
        return max((max([it.value, *(it.bounds or ()), *it.marks]) for it in self.bars), default=0) or 1

    @property
    def is_flagged(self) -> bool:
        return any(bar.cell.is_flagged for bar in self.bars)


class Node(NamedTuple):
    label: Label
    starts: float
    converts: float
    drops: float
    onward: dict[int, float]
    """The chance of each arrow, by the place of the node that it leads to."""

    @property
    def figures(self) -> list[str]:
        chances = [("starts", self.starts), ("converts", self.converts), ("drops out", self.drops)]
        chances += [(f"to no. {place + 1}:", chance) for place, chance in self.onward.items()]
        return [f"{what} {percent(chance)}" for what, chance in chances if chance]


@dataclass(frozen=True)
class Graph:
    template: ClassVar = "graph.html"
    is_flagged: ClassVar = False
    id: str
    title: str
    nodes: list[Node]
    hint: str


class Line(NamedTuple):
    name: Name
    cells: list[Cell]
    points: list[tuple[float, float, float]]
    """Each window's low end, value and high end, as parts of the chart's height."""


@dataclass(frozen=True)
class Trend:
    template: ClassVar = "trend.html"
    id: str
    title: str
    windows: list[str]
    lines: list[Line]
    partial: int
    """How many of the first windows start before the data does."""
    hint: str

    @property
    def is_flagged(self) -> bool:
        return any(cell.is_flagged for line in self.lines for cell in line.cells)


@dataclass(frozen=True)
class Points:
    """Short paragraphs, each with an opening in bold that may be empty."""

    template: ClassVar = "points.html"
    is_flagged: ClassVar = False
    id: str
    title: str
    points: Sequence[tuple[str, str]]
    hint: str = ""


Block = Table | Bars | Graph | Trend | Points


@dataclass(frozen=True)
class Section:
    id: str
    link: str
    title: str
    lede: str
    blocks: Sequence[Sequence[Block]]
    """The blocks in one inner list stand side by side."""


def figure(record: Record | None, name: str, write: Callable[[float], str] = amount) -> Cell:
    """A cell with the record's value in this column, and its interval if it has one."""
    if not record or (value := record.get(name)) is None:
        return Cell()
    ends = bounds(record, name)
    return Cell(write(value), f"{write(ends[0])} to {write(ends[1])}" if ends else "")


def bounds(record: Record, name: str) -> tuple[float, float] | None:
    low, high = record.get(f"{name}_low"), record.get(f"{name}_high")
    return None if low is None or high is None or not (low or high) else (low, high)


def shade(value: float, darkest: float) -> str:
    """The tone of a cell in a heat map."""
    return f"s{round(9 * min(value / darkest, 1)) if darkest else 0}"
