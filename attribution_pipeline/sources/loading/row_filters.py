"""The rows that a source's `where` leaves out, and those whose JSON cell is broken."""

from collections.abc import Iterable

from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.opening.headers import named
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import fits, text


def row_marks(source: Source, used: Iterable[Column]) -> dict[str, str]:
    """SQL for `is_filtered` and `damaged_cell`, if needed. `where` does not see the `set` values."""
    marks, tests, read = {}, [], [*used]
    for name, values in source.entry.where.items():
        if not (columns := named(source.own_columns, name)):
            raise source.error(f"no column is named {name!r}", "Correct the source's where.")
        read.append(columns[0])
        tests.append(f"coalesce({fits(text(columns[0]), values)}, {'' in values})")
    if tests:
        marks["is_filtered"] = f"NOT ({' AND '.join(tests)})"
    cases = [
        f"WHEN {it.is_damaged} THEN {place}"
        for place, it in enumerate(source.json_cells)
        if it.is_damaged and any(key in read for key in it.keys)
    ]
    return marks | ({"damaged_cell": f"CASE {' '.join(cases)} END"} if cases else {})
