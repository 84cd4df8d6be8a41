"""The columns that a source offers: the file's own, the keys of its JSON cells, and its constants."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attribution_pipeline.core.sql import literal
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.report import CUSTOMER
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.column_names import holds_properties, plain
from attribution_pipeline.sources.formats.sheet import Column, Sheet, sample_of
from attribution_pipeline.sources.lockstep import single_out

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
    """Open the columns of JSON objects. That takes a pass, so it needs a telling name or a setting."""
    lacks_any = not all(named(sheet.columns, it) for it in wanted)
    columns = [it for it in sheet.columns if it.kind == "text" and _may_hold_objects(it, lacks_any)]
    if not columns:
        return []
    from attribution_pipeline.sources.formats.json_cells import open_json_cells

    single_out([True] * len(columns[0].samples))  # Each file has its own keys.
    return [open_json_cells(name, sheet, it) for it in columns]


def _may_hold_objects(column: Column, is_wanted: bool) -> bool:
    if holds_properties(column.name) and not column.has_values():
        return True
    return (is_wanted or holds_properties(column.name)) and column.has_any(lambda it: it[0] == "{")


def with_constants(columns: Sequence[Column], entry: SourceEntry) -> list[Column]:
    """The columns with the entry's `set` values, each in place of any column of its name."""
    constants = [
        Column(name, f"({value}::DOUBLE)", "float")
        if re.fullmatch(r"-?[0-9]+\.[0-9]+", value)
        else Column(name, f"({literal(value)}::VARCHAR)", "text", [sample_of([value])])
        for name, value in entry.set.items()
    ]
    return [it for it in columns if plain(it.name) not in map(plain, entry.set)] + constants
