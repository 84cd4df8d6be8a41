"""An opened file or frame, and which of its columns has which role."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.errors import InputError, raise_all
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.inputs import Columns
from attribution_pipeline.settings.sources import Role, SourceEntry
from attribution_pipeline.sources.column_names import STEP, plain, ranks_of
from attribution_pipeline.sources.formats import ga4
from attribution_pipeline.sources.formats.opening import explaining_failures
from attribution_pipeline.sources.formats.sheet import Column, Sheet
from attribution_pipeline.sources.opening import headers, lookalikes
from attribution_pipeline.sources.opening.exporters import exporter_of
from attribution_pipeline.sources.opening.file_names import NameHints
from attribution_pipeline.sources.opening.headers import LEVELS
from attribution_pipeline.sources.platforms import Platform, platforms

if TYPE_CHECKING:
    from attribution_pipeline.sources.formats.json_cells import JsonCells

_LISTED_COLUMNS = 60
_PATH = re.compile(r"""^[^<]*[>→]|^\[["']|\D × ?\d+$""")


@dataclass(frozen=True)
class Source:
    """A file or a frame, or a group of files that are read together."""

    names: Sequence[str]
    sheet: Sheet
    settings: Settings
    entry: SourceEntry
    hints: NameHints
    known: dict[str, Column] = field(default_factory=dict)
    """The column for each role in GA4's nested export, whose other columns are not looked at."""
    problems: list[InputError] = field(default_factory=list)
    """Errors that a setting would mend. Reading goes on past them, so that one message can list them all."""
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
        # Any name that the settings give may be one of GA4's parameters. Names under [columns] are not
        # looked up there, since they may be meant for other files.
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
        return exporter_of(self.header, self.role, self.hints)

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
            # Google Analytics names its column of paths after the chosen dimension, so the values decide.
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
        return sorted(
            ((rank, it) for rank, it in fits if lookalikes.suits(self, role, it)), key=lambda fit: fit[0]
        )

    def is_set(self, role: str) -> bool:
        return role in self._chosen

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


def _role_named(name: str) -> str | None:
    return next((role for role in Columns.model_fields if plain(role) == plain(name)), None)


def _holds_paths(column: Column) -> bool:
    return column.kind == "list" or column.has_any(_PATH.search)
