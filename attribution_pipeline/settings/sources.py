"""Where the rows come from, and what is particular to each source's files."""

import json
from datetime import date
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from attribution_pipeline.settings.base import Section, Texts
from attribution_pipeline.settings.inputs import Columns

Role = Literal["events", "conversions", "spend", "experiments", "identities", "rates"]
ROLES: tuple[Role, ...] = get_args(Role)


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
    files: Texts = Field(description="Files, folders or globs, relative to the settings file.")
    table: str | None = Field(None, description="The sheet or table to read.")
    columns: Columns = Field(default_factory=Columns, description="As `[columns]`, for this source alone.")
    where: dict[str, Cells] = Field(
        {}, description='Keep only the rows with one of these values in each column; "*" is any text.'
    )
    set: dict[str, Cell] = Field({}, description="A value for every row, by column.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="As `input.date_order`.")
    decimal: Literal[".", ","] | None = Field(None, description="As `input.decimal`.")

    @property
    def options(self) -> str:
        """All that it says of how its files are read. Empty if it says nothing."""
        said = self.model_dump(exclude={"kind", "files"}, exclude_defaults=True)
        return json.dumps(said, sort_keys=True) if said else ""

    @classmethod
    def plain(cls, kind: Role, *files: object) -> "SourceEntry":
        return cls(kind=kind, files=tuple(map(str, files)))
