"""Opening a file or a frame as far as its header, and choosing among the tables of a workbook."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path, PurePath

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.column_names import plain, ranks_of
from attribution_pipeline.sources.formats import ga4
from attribution_pipeline.sources.formats.opening import explaining_failures, open_file
from attribution_pipeline.sources.formats.sheet import Sheet
from attribution_pipeline.sources.formats.typed import open_frame
from attribution_pipeline.sources.opening import headers
from attribution_pipeline.sources.opening.experiment_columns import experiment_role
from attribution_pipeline.sources.opening.file_names import hints_in
from attribution_pipeline.sources.opening.headers import LEVELS
from attribution_pipeline.sources.opening.source import Source


def open_source(
    data: object, settings: Settings, entry: SourceEntry | None = None, known_as: PurePath | None = None
) -> Source:
    """Open a file, or a pandas, Polars or Arrow table, as far as its header.

    Without an entry it is an event log or a path table. `known_as` is where a copy's original lay.
    """
    sheets: Sequence[Sheet]
    entry = entry or SourceEntry.plain("events")
    settings, role = settings.for_source(entry), entry.kind
    if isinstance(data, str | PathLike):
        path = known_as or Path(data).absolute()
        chosen = {*map(plain, headers.names_in_settings(settings, entry))}
        with explaining_failures(path.name):
            sheets = open_file(Path(data), settings.input, partial(_count_roles, chosen=chosen, role=role))
    else:
        path, sheets = PurePath("the frame"), [open_frame(data)]
    hints = hints_in(path, settings.input)
    sources = [
        Source([path.name], it, settings, entry, hints, ga4.flatten(it)) for it in sheets if it.columns
    ]
    if not sources:
        raise InputError(f"{path.name} is empty. Export it again, or remove it.")
    return sources[0] if len(sources) == 1 else _choose(sources, settings.input.table)


def _count_roles(cells: Sequence[str], chosen: set[str], role: Role) -> int:
    """How many of a row's cells are known names of columns, or names that the settings give."""
    names = {cell.strip() for cell in cells[:500] if not cell.startswith("#") or len(cells) > 1}
    role_of = experiment_role if role == "experiments" else ranks_of
    return sum(bool(role_of(name)) or plain(name) in chosen for name in names)


def _choose(sources: list[Source], title: str | None) -> Source:
    """The sheet or table that the settings name, else the only one that has the columns needed."""
    fitting = [source for source in sources if _fits_its_role(source)]
    named = [source for source in sources if source.sheet.title.casefold() == (title or "").casefold()]
    # One setting serves a workbook given both as events and as spend.
    choices = (
        [it for it in named if it in fitting]
        or (named if sources[0].role == "events" else [])
        or fitting
        or named
    )
    if len(choices) != 1 or (title and not named and sources[0].role == "events"):
        titles = [source.sheet.title for source in (choices if len(choices) > 1 else sources)]
        raise InputError(
            f"{sources[0].name} has several tables: {', '.join(map(repr, titles))}. "
            f'Choose one, as in input.table = "{titles[0]}".'
        )
    return choices[0]


def _fits_its_role(source: Source) -> bool:
    """Whether a table has the columns that its kind of input needs."""
    if source.role == "experiments":
        roles = {experiment_role(it.name) for it in source.header}
        return bool(roles & {"incremental_conversions", "control_users"})
    if source.role == "spend":
        return bool(source.fitting("spend") and any(map(source.fitting, (*LEVELS, "source_medium"))))
    if source.role == "rates":
        return bool(source.fitting("currency") and source.fitting("rate"))
    has_id = any(map(source.fitting, ("user_id", "device_id", "journey_id", "account_id")))
    if source.role == "identities":
        return has_id
    has_touches = any(map(source.fitting, (*LEVELS, "source_medium", "url", "referrer")))
    is_log = has_id and source.fitting("timestamp") and has_touches == (source.role == "events")
    return bool(is_log or source.is_path_table)
