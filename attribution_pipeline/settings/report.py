"""The settings that say which further questions a report answers."""

from pydantic import Field, field_validator

from attribution_pipeline.settings.base import Section, Texts

CUSTOMER = "customer"
MAX_SEGMENT_COLUMNS = 8


class Report(Section):
    segments: Texts = Field((), description=f'Columns to split credit by; "{CUSTOMER}" is new or returning.')

    @field_validator("segments")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple({name.strip().casefold(): name.strip() for name in names}.values())
        if not all(names) or len(names) > MAX_SEGMENT_COLUMNS:
            raise ValueError(f"must be the names of at most {MAX_SEGMENT_COLUMNS} columns.")
        return names
