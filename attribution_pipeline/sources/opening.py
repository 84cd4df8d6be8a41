"""An opened file or frame, and which of its columns has which role."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.errors import InputError, raise_all
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.inputs import Columns
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources import headers, lookalikes
from attribution_pipeline.sources.column_names import STEP, describes_users, is_property, plain, ranks_of
from attribution_pipeline.sources.experiment_columns import experiment_role
from attribution_pipeline.sources.file_names import NameHints, hints_in
from attribution_pipeline.sources.formats import ga4
from attribution_pipeline.sources.formats.opening import explaining_failures, open_file
from attribution_pipeline.sources.formats.sheet import Column, Sheet
from attribution_pipeline.sources.formats.typed import open_frame
from attribution_pipeline.sources.headers import LEVELS
from attribution_pipeline.sources.platforms import Platform, platforms

if TYPE_CHECKING:
    from attribution_pipeline.sources.formats.json_cells import JsonCells

_LISTED_COLUMNS = 60
_PATH = re.compile(r"""^[^<]*[>→]|^\[["']|\D × ?\d+$""")
_EXPORTS = {"events": ("events", "orders"), "conversions": ("orders", "deals", "events"), "spend": ("spend",)}


@dataclass(frozen=True)
class Source:
    """A file or a frame, or a group of files that are read together."""

    names: Sequence[str]
    sheet: Sheet
    settings: Settings
    entry: SourceEntry
    hints: NameHints
    known: dict[str, Column] = field(default_factory=dict)
    """The roles of a nested export, whose other columns are not looked at."""
    problems: list[InputError] = field(default_factory=list)
    """What needs a setting. Reading goes on past these, to find the others."""
    _rankings: dict[str, list[tuple[float, Column]]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """For messages. Only those about a group of one file are ever shown."""
        return self.names[0]

    @property
    def layout(self) -> Hashable:
        """Sources with equal layouts can be read together."""
        with suppress(InputError), explaining_failures(self.name):  # Reading it alone reports the damage.
            if layout := self.sheet.layout:
                return layout, tuple(self.sheet.columns), self.hints, self.role, self.entry.options
        return id(self)

    def joined(self, others: Sequence["Source"]) -> "Source":
        """This source and others of its layout, as one group."""
        if not others:
            return self
        sheet = self.sheet.joined([it.sheet for it in others])
        names = [it.name for it in (self, *others)]
        return Source(names, sheet, self.settings, self.entry, self.hints, ga4.flatten(sheet))

    @property
    def role(self) -> Role:
        return self.entry.kind

    @cached_property
    def json_cells(self) -> "list[JsonCells]":
        with explaining_failures(self.name):
            return [] if self.known else headers.json_cells(self.name, self.sheet, self._wanted)

    @cached_property
    def _wanted(self) -> list[str]:
        return [*headers.names_in_settings(self.settings, self.entry)]

    @cached_property
    def own_columns(self) -> list[Column]:
        columns = [*self.sheet.columns, *(key for it in self.json_cells for key in it.keys)]
        # GA4 lists its parameters as pairs, so any name can be one. [columns] is also meant for other files.
        for_all = {name for _, names in self.settings.columns for name in names or ()}
        lacking = [it for it in self._wanted if it not in for_all and not headers.named(columns, it)]
        return columns + [ga4.parameter(self.sheet, it) for it in lacking if self.known]

    @cached_property
    def header(self) -> list[Column]:
        return headers.with_constants(self.own_columns, self.entry)

    @cached_property
    def platform(self) -> Platform | None:
        """The platform that exported this file, if it is recognised."""
        if self.hints.set_platform or self.known:
            return platforms().get(self.hints.set_platform or "ga4")
        names = {plain(it.name) for it in self.header}
        names |= {plain(it.name.rpartition(".")[2]) for it in self.header}
        writers = [
            it for it in platforms().values() if it.exports in _EXPORTS.get(self.role, ()) and it.wrote(names)
        ]
        if self.role != "spend":
            # A shop's export has no channels, so a file that has them is a log with a shop's columns.
            return next(
                (
                    it
                    for it in writers
                    if self.role != "events" or "channel" not in names or it.exports == "events"
                ),
                None,
            )
        # Other platforms' reports can resemble one that has few signs, so the file's name goes first.
        if self.hints.ad_platform or any(map(lookalikes.lists_several_payees, self.header)):
            return platforms().get(self.hints.ad_platform or "")
        return next(filter(None, [*writers, *map(lookalikes.platform_of_networks, self.header)]), None)

    @contextmanager
    def gathering_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as problem:
            self.problems.append(problem)
        raise_all(self.problems)

    @cached_property
    def is_path_table(self) -> bool:
        if self.role != "events":
            return False
        if self.steps or self._chosen.get("path"):
            return True
        if self.fitting("timestamp") and any(map(self.fitting, ("user_id", "device_id", *LEVELS))):
            # In a log, a path is more likely a page's.
            return any(map(_holds_paths, self.fitting("path")))
        return bool(self.fitting("path") or self.fitting("non_conversions"))

    @cached_property
    def steps(self) -> list[Column]:
        """The columns of a path table that has one for each step."""
        steps = [(match, it) for it in self.header if (match := STEP.fullmatch(plain(it.name)))]
        steps = [(match, it) for match, it in steps if match[1] == steps[0][0][1]]
        if len(steps) < 2 or self.fitting("channel") or self.fitting("path"):
            return []
        return [column for _, column in sorted(steps, key=lambda step: int(step[0][2]))]

    def named(self, name: str) -> list[Column]:
        return headers.named(self.header, name)

    def fitting(self, role: str) -> list[Column]:
        """The columns that fit the role best. A setting that names one of this file's columns decides."""
        ranked = self.ranked(role)
        if role == "path" and not ranked and not self.fitting("timestamp"):
            # Analytics heads its paths with the dimension's name, whichever that is.
            return [it for it in self._free if it.kind == "text" and _holds_paths(it)]
        return [column for rank, column in ranked if rank == ranked[0][0]]

    def ranked(self, role: str) -> list[tuple[float, Column]]:
        """Every column that could have the role, best first."""
        if role not in self._rankings:
            self._rankings[role] = self._rank(role)
        return self._rankings[role]

    def _rank(self, role: str) -> list[tuple[float, Column]]:
        if role in self._chosen:
            return [(0, it) for it in self._chosen[role]]
        if self.known:
            return [(0, self.known[role])] if role in self.known else []
        for pattern in self.platform.columns.get(role, ()) if self.platform else ():
            if own := [it for it in self._free if re.fullmatch(pattern, plain(it.name))]:
                return [(0, own[0])]
        fits = [(ranks_of(it.name)[role], it) for it in self._free if role in ranks_of(it.name)]
        return sorted(((rank, it) for rank, it in fits if self._suits(role, it)), key=lambda fit: fit[0])

    def is_set(self, role: str) -> bool:
        return role in self._chosen

    def _suits_a_property(self, role: str, column: Column) -> bool:
        """A property can be anything: a chat's channel, a button's source, an invitee's address."""
        if role == "channel" or (role == "source" and "utm" not in column.name.lower()):
            is_tagged = any("utm" in it.name.lower() for it in self.header) or any(
                it.has_any(lambda value: "utm_" in value) for it in self.header
            )
            return not is_tagged or (role == "source" and bool(self.fitting("medium")))
        if role == "conversion":
            return not self.fitting("event")
        return role != "email" or describes_users(column.name)

    def _suits(self, role: str, column: Column) -> bool:
        if self.role == "events" and is_property(column.name) and not self._suits_a_property(role, column):
            return False
        if role == "currency" and ranks_of(column.name)[role] >= 1:
            return lookalikes.holds_currencies(column)
        if plain(column.name).endswith("name") and plain(column.name.rpartition(".")[2]) == "name":
            is_bare = role in ("event", "conversion_id")
            return not is_bare or (
                column.name.lower() == "name" and lookalikes.suits_a_bare_name(role, column)
            )
        if role == "source" and self.role == "spend":
            is_own_network = self.platform and "network" in plain(column.name)
            return not (is_own_network or lookalikes.platform_of_networks(column))
        if role == "source" or (role == "channel" and (self.fitting("medium") or self.fitting("url"))):
            return not lookalikes.names_the_app(column)
        if role == "email" or (role == "user_id" and self.fitting("device_id")):
            return not lookalikes.describes_the_user(column)
        if role == "user_id" and self.fitting("email"):
            return not lookalikes.holds_full_names(column)
        return True

    def column(self, role: str) -> Column | None:
        columns = self.fitting(role)
        if len(columns) > 1:
            names = " and ".join(repr(column.name) for column in columns)
            repeated = len({column.name for column in columns}) == 1
            remedy = (
                "Rename one of them."
                if repeated
                else f'Choose one, as in columns.{role} = "{columns[0].name}".'
            )
            self.problems.append(self.error(f"{names} could each be the {role} column", remedy))
        return columns[0] if columns else None

    def first_columns(self, *roles: str) -> dict[str, Column]:
        """For roles in which one fitting column serves as well as another."""
        return {role: columns[0] for role in roles if (columns := self.fitting(role))}

    def columns(self, *roles: str) -> dict[str, Column]:
        return {role: column for role in roles if (column := self.column(role))}

    def missing(self, role: str) -> InputError:
        if not (wanted := getattr(self.settings.columns, role)):
            cause = f"no column was recognised as the {role}"
            return self.error(cause, f'Name it with the setting columns.{role} = "NAME".')
        listed = ", ".join(f'"{name}"' for name in wanted)
        return self.error(
            f"no column is named {' or '.join(map(repr, wanted))}",
            f'Correct columns.{role}, or add the name in this file: columns.{role} = [{listed}, "NAME"].',
        )

    def error(self, cause: str, remedy: str) -> InputError:
        names = [repr(column.name[:60]) for column in self.header if column.name]
        listed = ", ".join(names[:_LISTED_COLUMNS]) + ", ..." * (len(names) > _LISTED_COLUMNS)
        columns = "" if self.problems else f" Its columns are {listed}."
        return InputError(f"{self.name}: {cause}.{columns} {remedy}")

    def detail(self) -> Column | None:
        """The column that `channels.by` names, unless that is one of the usual levels."""
        by = self.settings.channels.by
        return None if by in LEVELS else next(iter(self.named(by)), None)

    @cached_property
    def _chosen(self) -> dict[str, list[Column]]:
        """The roles that the settings give to one of this file's columns, or to none."""
        chosen = {}
        for role, names in self.settings.columns:
            found = next(filter(None, map(self.named, filter(None, names or ()))), [])
            if found or (names is not None and not any(names)):
                chosen[role] = found
        # A constant that is named as a role outranks any column that could have it.
        chosen |= {
            plain_role: self.named(name) for name in self.entry.set if (plain_role := _role_named(name))
        }
        if self.settings.journeys.are_of_accounts:
            chosen.setdefault("account_id", self.named(self.settings.journeys.unit)[:1])
        return chosen

    @cached_property
    def _free(self) -> list[Column]:
        taken = [column for columns in self._chosen.values() for column in columns]
        ignored = "|".join(self.platform.ignored) if self.platform else ""
        return [it for it in self.header if it not in taken and not re.fullmatch(ignored, plain(it.name))]

    def _fits_its_role(self) -> bool:
        if self.role == "experiments":
            roles = {experiment_role(it.name) for it in self.header}
            return bool(roles & {"incremental_conversions", "control_users"})
        if self.role == "spend":
            return bool(self.fitting("spend") and any(map(self.fitting, (*LEVELS, "source_medium"))))
        if self.role == "rates":
            return bool(self.fitting("currency") and self.fitting("rate"))
        has_id = any(map(self.fitting, ("user_id", "device_id", "journey_id", "account_id")))
        if self.role == "identities":
            return has_id
        has_touches = any(map(self.fitting, (*LEVELS, "source_medium", "url", "referrer")))
        is_log = has_id and self.fitting("timestamp") and has_touches == (self.role == "events")
        return bool(is_log or self.is_path_table)


def _role_named(name: str) -> str | None:
    return next((role for role in Columns.model_fields if plain(role) == plain(name)), None)


def _holds_paths(column: Column) -> bool:
    return column.kind == "list" or column.has_any(_PATH.search)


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
    names = {cell.strip() for cell in cells[:500] if not cell.startswith("#") or len(cells) > 1}
    role_of = experiment_role if role == "experiments" else ranks_of
    return sum(bool(role_of(name)) or plain(name) in chosen for name in names)


def _choose(sources: list[Source], title: str | None) -> Source:
    """The sheet or table that the settings name, else the only one that has the columns needed."""
    fitting = [source for source in sources if source._fits_its_role()]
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
