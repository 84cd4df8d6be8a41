"""The settings that say where a project's results go."""

from pydantic import Field, field_validator

from attribution_pipeline.settings.base import Section, Texts

_LONGEST_NAME = 63


class Publish(Section):
    to: str | None = Field(
        None,
        min_length=1,
        repr=False,
        description='Postgres, or a folder or bucket for Parquet: a URL, a path or "env:NAME".',
    )
    schema_name: str = Field("attribution", alias="schema", description="The schema, in Postgres.")
    tables: Texts = Field(
        ("daily_credit", "attribution_report"), min_length=1, description="The tables to publish."
    )

    @field_validator("schema_name")
    @classmethod
    def _fits_postgres(cls, name: str) -> str:
        if not 0 < len(name.encode()) <= _LONGEST_NAME or "\0" in name:
            raise ValueError(f"must be a name of 1 to {_LONGEST_NAME} bytes.")
        return name
