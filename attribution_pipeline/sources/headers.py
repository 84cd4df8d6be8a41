"""The columns that a source offers: the file's own, the keys of its JSON cells, and its constants."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attribution_pipeline.core.sql import literal
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.report import CUSTOMER
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.column_names import holds_properties, plain
from attribution_pipeline.sources.formats.sheet import Column, Sheet

if TYPE_CHECKING:
    from attribution_pipeline.sources.formats.json_cells import JsonCells

LEVELS = ("channel", "source", "medium", "campaign")


def named(columns: Sequence[Column], name: str) -> list[Column]:
    """The columns of exactly this name, else of this name in any case or spacing, else with it as a key."""
    return (
        [it for it in columns if it.name == name]
        or [it for it in columns if plain(it.name) == plain(name)]
        or [it for it in columns if "." in it.name and plain(it.name.rpartition(".")[2]) == plain(name)]
    )


def names_in_settings(settings: Settings, entry: SourceEntry) -> Iterator[str]:
    yield from (name for _, names in settings.columns for name in names or () if name)
    yield from (*entry.where, *(it for it in settings.report.segments if it.casefold() != CUSTOMER))
    yield from [settings.channels.by] * (settings.channels.by not in LEVELS)
    yield from [settings.journeys.unit] * settings.journeys.are_of_accounts


def json_cells(name: str, sheet: Sheet, wanted: Sequence[str]) -> "list[JsonCells]":
    """Looking into a column takes a pass over the file, so it needs a telling name or a setting."""
    lacks_any = not all(named(sheet.columns, it) for it in wanted)
    columns = [
        it
        for it in sheet.columns
        if it.kind == "text" and (holds_properties(it.name) or (lacks_any and it.sample))
    ]
    if not columns:
        return []
    from attribution_pipeline.sources.formats.json_cells import may_hold_objects, open_json_cells

    return [open_json_cells(name, sheet, it) for it in columns if may_hold_objects(it)]


def with_constants(columns: Sequence[Column], entry: SourceEntry) -> list[Column]:
    """A constant takes the place of a column of its name."""
    constants = [
        Column(name, f"({literal(value)}::VARCHAR)", "text", [value.strip()] * bool(value.strip()))
        for name, value in entry.set.items()
    ]
    return [it for it in columns if plain(it.name) not in map(plain, entry.set)] + constants
