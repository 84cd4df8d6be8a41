"""The settings that say how files are read."""

import codecs
import re
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from attribution_pipeline.settings.base import Section, Texts


class Input(Section):
    events: Texts = Field(("events/*.csv",), description="Event logs: globs relative to the settings file.")
    conversions: Texts = Field((), description="Files in which every row is a conversion.")
    spend: Texts = Field((), description="Spend by day, or as one total, per channel.")
    experiments: Texts = Field((), description="Lift tests, one on each row.")
    identities: Texts = Field((), description="Files in which the ids on a row belong to one person.")
    rates: Texts = Field((), description="Exchange rates into the report's currency.")
    currency: str | None = Field(
        None, description='The report\'s currency, such as "USD". Others need rates.'
    )
    timezone: str = Field("UTC", description="The zone of calendar days, and of times with no offset.")
    on_bad_rows: Literal["fail", "quarantine"] = Field(
        "fail", description='At an unreadable row: "fail", or "quarantine" it and go on.'
    )
    keep_history: bool = Field(False, description="Keep every version of a file as an input.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description='"dmy", "mdy" or "ymd", for ambiguous dates.'
    )
    decimal: Literal[".", ","] | None = Field(None, description='"." or ",", for ambiguous amounts.')
    conversion_events: Texts | None = Field(
        None,
        description="The events that convert; [] for rows with revenue. Unset: purchase and the like.",
    )
    visit_events: Texts | None = Field(
        None, description="The events that are Direct visits if they have no source. Unset: page views."
    )
    converting_statuses: Texts | None = Field(
        None, description="The only statuses or stages that convert. Unset: all but cancelled and not won."
    )
    refunds: Literal["net", "ignore"] = Field(
        "net", description='"net" takes refunds off their orders; "ignore" gives gross revenue.'
    )
    line_items: bool | None = Field(
        None, description="Whether the amounts on an order's rows add up. Unset: inferred for each file."
    )
    placeholder_ids: Texts | None = Field(
        None, description="Values that are read as a missing id. Unset: guest, unknown and the like."
    )
    max_devices: int = Field(
        15, ge=1, description="Ignore a user id that is on more devices than this, plus one a week."
    )
    corrections: bool = Field(True, description="A later export's values replace an earlier one's.")
    compare_files: bool = Field(True, description="Stop if one file renames a column or event of the others.")
    overlapping_spend: Literal["replace", "add"] | None = Field(
        None, description='"replace" or "add", for spend files that overlap ambiguously.'
    )
    platforms: dict[str, str] = Field(
        {}, description='The platform of the files that match each pattern, or "none".'
    )
    table: str | None = Field(None, description="The sheet or DuckDB table to read, where several fit.")
    encoding: str | None = Field(None, description='The text encoding, such as "cp1250". Unset: detected.')

    @field_validator("conversion_events", "visit_events", "converting_statuses", mode="before")
    @classmethod
    def _comma_separated(cls, names: object) -> object:
        return (
            [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names
        )

    @field_validator("currency")
    @classmethod
    def _currency_code(cls, code: str | None) -> str | None:
        if code is not None and not re.fullmatch("[A-Za-z]{3}", code.strip()):
            raise ValueError(f'must be a code of three letters, such as "USD", not {code!r}.')
        return code and code.strip().upper()

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f'unknown encoding {name!r}. Use a name such as "cp1250".') from None
        return codecs.lookup(name).name.replace("-", "_")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'unknown time zone {name!r}. Use a name such as "Europe/Berlin".') from None
        return name


class Columns(Section):
    """The files' own names for columns that are not recognised by name.

    A list names the column in each of several files, and "" says that no column has the role.
    """

    user_id: Texts | None = Field(None, description="The person.")
    email: Texts | None = Field(None, description="The person's email address, beside another user id.")
    device_id: Texts | None = Field(None, description="The browser or device.")
    account_id: Texts | None = Field(None, description="The account, if journeys.unit is not the person.")
    timestamp: Texts | None = Field(None, description="When the row happened.")
    channel: Texts | None = Field(None, description="The touch's channel.")
    source: Texts | None = Field(None, description="The UTM source.")
    medium: Texts | None = Field(None, description="The UTM medium.")
    campaign: Texts | None = Field(None, description="The UTM campaign.")
    source_medium: Texts | None = Field(None, description="Source and medium, as in google / cpc.")
    url: Texts | None = Field(None, description="The page or landing URL.")
    referrer: Texts | None = Field(None, description="The referring URL or host.")
    session_id: Texts | None = Field(None, description="The session that a page view is part of.")
    event: Texts | None = Field(None, description="The event's name.")
    event_id: Texts | None = Field(None, description="The event's own id.")
    conversion: Texts | None = Field(None, description="True on a conversion.")
    revenue: Texts | None = Field(None, description="A conversion's value, or a path's total.")
    currency: Texts | None = Field(None, description="The currency of revenue or spend.")
    conversion_id: Texts | None = Field(None, description="The order's id.")
    status: Texts | None = Field(None, description="An order's status, or a deal's stage.")
    refunded: Texts | None = Field(None, description="The amount refunded.")
    item: Texts | None = Field(None, description="The line item's id or name.")
    quantity: Texts | None = Field(None, description="How many of an item, where revenue is a unit price.")
    conversion_time: Texts | None = Field(None, description="When this touch's journey converted.")
    journey_id: Texts | None = Field(None, description="The journey whose outcome this touch repeats.")
    touch_type: Texts | None = Field(None, description="Click or impression.")
    clicked: Texts | None = Field(None, description="True on a click, false on an impression.")
    path: Texts | None = Field(None, description="A path table's path.")
    conversions: Texts | None = Field(None, description="A path's converting journeys.")
    non_conversions: Texts | None = Field(None, description="A path's other journeys.")
    spend: Texts | None = Field(None, description="The amount spent.")
    period_end: Texts | None = Field(None, description="The last day that a row of spend covers.")
    rate: Texts | None = Field(None, description="What one unit of a currency is worth.")
