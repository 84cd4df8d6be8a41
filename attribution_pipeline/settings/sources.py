"""Where the rows come from, and what is particular to each source's files."""

import csv
import json
from datetime import date
from functools import lru_cache
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from attribution_pipeline.core.addresses import without_password
from attribution_pipeline.core.atomic import digest
from attribution_pipeline.settings.base import Section, Texts
from attribution_pipeline.settings.inputs import Columns

Role = Literal["events", "conversions", "spend", "experiments", "identities", "rates"]
ROLES: tuple[Role, ...] = get_args(Role)
_OF_DATABASES = {"database", "query", "recent_days", "check_minutes"}


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | date) else value


Cell = Annotated[str, BeforeValidator(_as_text)]
Cells = Annotated[
    tuple[Cell, ...],
    BeforeValidator(lambda it: it if isinstance(it, list | tuple) else [it]),
    Field(min_length=1),
]


class SourceEntry(Section):
    """One `[[sources]]` entry. `input.events` and its like are entries with only a kind and files."""

    kind: Role = Field(description=f"What the rows are: {', '.join(ROLES)}.")
    files: Texts = Field((), description="Files, folders or globs, relative to the settings file, or URLs.")
    database: str | None = Field(
        None, repr=False, description='In place of files: a connection URL, or "env:NAME" for a variable.'
    )
    table: str | None = Field(None, description="The sheet or table to read.")
    query: str | None = Field(None, description="In place of a database's table: one SELECT statement.")
    recent_days: int = Field(
        7, ge=1, le=36500, description="The newest days that a refresh fetches again, except from Postgres."
    )
    check_minutes: float = Field(60, ge=0, description="How often the sensor asks a database; 0 for never.")
    columns: Columns = Field(default_factory=Columns, description="As `[columns]`, for this source alone.")
    where: dict[str, Cells] = Field(
        {}, description='Keep only the rows with one of these values in each column; "*" is any text.'
    )
    set: dict[str, Cell] = Field({}, description="A value for every row, by column.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="As `input.date_order`.")
    decimal: Literal[".", ","] | None = Field(None, description="As `input.decimal`.")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if ("files" in self.model_fields_set) == bool(self.database):
            raise ValueError("set either files or database.")
        if self.database and bool(self.table) == bool(self.query):
            raise ValueError("with a database, set either table or query.")
        if not self.database and (unused := sorted(self.model_fields_set & _OF_DATABASES - {"database"})):
            raise ValueError(
                f"{unused[0]} is only for a database. Remove it, or set database in place of files."
            )
        return self

    @property
    def table_parts(self) -> list[str]:
        """The table's name, split at the dots that are outside double quotes."""
        return next(csv.reader([" ".join(str(self.table).splitlines())], delimiter="."))

    @property
    def path(self) -> str:
        parts = self.table_parts if self.table else [f"{self.kind} query"]
        return "/".join(it.replace("/", "_") for it in parts)

    @property
    def origin(self) -> str:
        """A key for the table or query. Entries with the same key share one fetched copy."""
        database = without_password(str(self.database))
        return digest(database, self.table, self.query, self.kind, self.columns.timestamp)

    @property
    def places(self) -> list[str]:
        """Where its rows come from, without passwords."""
        return [self.table or "its query"] if self.database else [*map(without_password, self.files)]

    @property
    def options(self) -> str:
        """The entry's own reading options as JSON, or an empty text if it has none."""
        said = self.model_dump(exclude={"kind", "files", *_OF_DATABASES}, exclude_defaults=True)
        return json.dumps(said, sort_keys=True) if said else ""

    @classmethod
    @lru_cache(64)
    def plain(cls, kind: Role, *files: object) -> "SourceEntry":
        return cls(kind=kind, files=tuple(map(str, files)))
