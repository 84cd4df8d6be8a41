"""The columns that `report.segments` names."""

from collections.abc import Mapping

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.limits import MAX_SEGMENTS, refuse_too_many_segments
from attribution_pipeline.core.sql import literal
from attribution_pipeline.settings.report import CUSTOMER
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.opening.headers import LEVELS
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import DATABASE_NULLS, text
from attribution_pipeline.sources.tables import SEGMENT_SEPARATOR

_NO_VALUE = (*DATABASE_NULLS, "(not set)", "null", "undefined")
"""NA is not among these, since it can stand for North America or Namibia."""
_IDS = ("user_id", "device_id", "email", "account_id")


def segment_roles(source: Source, roles: Mapping[str, Column]) -> dict[str, Column]:
    found, ids = {}, [it for role in _IDS for it in (*source.fitting(role), roles.get(role))]
    for place, name in enumerate(source.settings.report.segments):
        columns = source.named(name) or (source.fitting(name) if name in LEVELS else [])
        if columns and columns[0] not in ids:
            found[f"segment_{place}"] = columns[0]
        elif columns and name.casefold() != CUSTOMER:
            raise InputError(
                f"{source.name}: the column {columns[0].name!r} holds ids, which no report may show. "
                "Choose another column for report.segments (--segment)."
            )
    return found


def _cells(loader: Loader) -> dict[str, str | None]:
    names, roles = loader.source.settings.report.segments, loader.roles
    columns = (roles.get(f"segment_{place}") for place in range(len(names)))
    return {name: text(it, _NO_VALUE) if it else None for name, it in zip(names, columns, strict=True)}


def event_segments(loader: Loader) -> dict[str, str]:
    """SQL for `segment_values`. One short text sorts much faster than a list or an object would."""
    cells = [*_cells(loader).values()]
    while cells and not cells[-1]:
        cells.pop()
    values = f" || {literal(SEGMENT_SEPARATOR)} || ".join(
        f"coalesce({it}, '')" if it else "''" for it in cells
    )
    return {"segment_values": values} if cells else {}


def spend_segments(loader: Loader) -> dict[str, str]:
    """SQL for `segments`."""
    pairs = [f"{literal(name)}, {cell}" for name, cell in _cells(loader).items() if cell]
    return {"segments": f"json_object({', '.join(pairs)})::VARCHAR"} if pairs else {}


def note_values(loader: Loader) -> None:
    """Put each column's values in the reading, unless they are too many."""
    for place, (name, cell) in enumerate(_cells(loader).items(), 1):
        if cell:
            value = f"split_part(segment_values, {literal(SEGMENT_SEPARATOR)}, {place})"
            found = loader.by_file(
                f"SELECT file, list(DISTINCT lower({value}) ORDER BY lower({value}))[:{MAX_SEGMENTS + 1}] "
                f"FROM (SELECT DISTINCT file, segment_values FROM {loader.table}) "
                f"WHERE {value} <> '' GROUP BY file"
            )
            for reading, rows in zip(loader.readings, found, strict=True):
                reading.segments[name] = rows[0][0] if rows else []
                refuse_too_many_segments(name, len(reading.segments[name]))
