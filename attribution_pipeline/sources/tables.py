"""The typed tables that reading yields, whatever the file looked like."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pyarrow as pa

from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.sequences import Sequences

# Texts are trimmed and never empty. A file's table has `occurred_at`, `is_conversion` and, of the
# others, only those that it can fill: a missing column reads as null.
EVENT_COLUMNS = {
    "user_id": ("VARCHAR", "The person; the device, in a file that has no other id."),
    "device_id": ("VARCHAR", "The device, in a file that has both kinds of id."),
    "email": ("VARCHAR", "The person's email address, in a file that also has another id for them."),
    "account_id": ("VARCHAR", "The row's account, or else its person's, if journeys are those of accounts."),
    "event_id": ("VARCHAR", "The event's id. A short id is followed by its user, event name and item."),
    "occurred_at": ("TIMESTAMPTZ", "When it happened; the start of the day if only a date was given."),
    "date_only": ("BOOLEAN", "Only a date was given."),
    "channel": ("VARCHAR", "The file's own channel, as written."),
    "is_visit": ("BOOLEAN", "The row has no channel, and gets one from its source or is Direct."),
    "is_page_view": ("BOOLEAN", "A visit that shares one touch with the rest of its session."),
    "starts_session": ("BOOLEAN", "The row opens a session, whose source may come with a later row."),
    "resumes_visit": ("BOOLEAN", "The tracker was told to ignore its referrer."),
    "session_id": ("VARCHAR", "A page view's session."),
    "source": ("VARCHAR", "The UTM source, from a column or the landing URL."),
    "medium": ("VARCHAR", "The UTM medium, from a column or the landing URL."),
    "campaign": ("VARCHAR", "The campaign, from a column or the landing URL."),
    "click_id": ("VARCHAR", "The kind of click id, such as gclid. Never its value."),
    "referrer": ("VARCHAR", "The referring host, in lower case."),
    "site": ("VARCHAR", "The landing URL's host, in lower case."),
    "detail": ("VARCHAR", "The value of the custom column that channels.by names."),
    "segment_values": ("VARCHAR", "The values of report.segments, separated by ASCII 31."),
    "is_impression": ("BOOLEAN", "The ad was seen but not clicked."),
    "is_conversion": ("BOOLEAN", "The row is a conversion, or a refund or cancellation of one."),
    "goal_event": ("VARCHAR", "The event, as [goals] names it. Null on a refund for all goals."),
    "revenue": ("DOUBLE", "As written, on conversions and other rows alike. A refund's is negative."),
    "currency": ("VARCHAR", "The currency of the row's amounts, in a file that has several."),
    "dollars": ("DOUBLE", "The revenue in US dollars, as GA4 worked it out."),
    "conversion_id": ("VARCHAR", "A conversion's order id."),
    "order_status": ("VARCHAR", "The status of the row's order, if it has one."),
    "refunded": ("DOUBLE", "The refunded amount on an order's own row."),
    "item": ("VARCHAR", "The line item, where each has its own amount."),
}
SEGMENT_SEPARATOR = "\x1f"
# The values of `order_status`.
PLACED, REFUNDED, REFUND = "placed", "refunded", "refund"
CANCELLED, NOT_WON = "cancelled or failed order", "lost or open deal"


def is_sale(columns: Collection[str]) -> str:
    """SQL for whether a row of a table with these columns sells something, as far as the row itself says."""
    tests = {
        "is_conversion": "is_conversion",
        "revenue": "coalesce(revenue, 0) >= 0",
        "order_status": f"coalesce(order_status IN ('{PLACED}', '{REFUNDED}'), true)",
    }
    return " AND ".join(test for name, test in tests.items() if name in columns)


def marks_a_refund(columns: Collection[str]) -> str:
    """SQL for whether a row of a table with these columns is a refund. It is never null."""
    signs = {"revenue": "revenue < 0", "order_status": f"order_status = '{REFUND}'"}
    return f"(({' OR '.join(sign for name, sign in signs.items() if name in columns) or 'false'}) IS TRUE)"


@dataclass
class Reading:
    """How one file was read. Holds only JSON values, so that a project can store it."""

    name: str
    role: str = "events"
    platform: str = ""
    """The key of the platform that exported it, if that is known."""
    options: str = ""
    """The options of the `[[sources]]` entry that it was read for, as JSON."""
    description: str = ""
    """One line for the user: format, separator, the column taken for each role, date order."""
    rows_read: int = 0
    rows_made: int = 0
    """Conversion rows made from outcomes that touch rows repeat."""
    revenue_read: float = 0.0
    left_out: dict[str, tuple[int, float]] = field(default_factory=dict)
    """Rows and revenue that never reached the table, by reason."""
    joined_hashes: list[str] = field(default_factory=list)
    """The salted hashes of the other devices and email addresses on forgotten people's rows."""
    quarantined: list[dict[str, str | int]] = field(default_factory=list)
    """Unreadable rows, each with its line, column, value and problem."""
    columns: list[str] = field(default_factory=list)
    """The event columns that the table has."""
    roles: dict[str, str] = field(default_factory=dict)
    """The file's column for each `[columns]` setting that was recognised."""
    currencies: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    unknown_columns: dict[str, bool] = field(default_factory=dict)
    """The columns that were not recognised, and whether each holds figures."""
    conversion_events: list[str] = field(default_factory=list)
    goal_events: list[str] = field(default_factory=list)
    """The goals' events that its rows have, as the settings name them."""
    segments: dict[str, list[str]] = field(default_factory=dict)
    """The values in each of its segment columns."""
    other_events: dict[str, float] = field(default_factory=dict)
    """The commonest events that do not convert, each with its revenue. Without events the name is empty."""
    unknown_stages: list[str] = field(default_factory=list)
    """A list of deals' stages, if none of them is known as won or lost."""
    naming_columns: list[str] = field(default_factory=list)
    """In a file of spend, the columns whose values make up each row's `names`."""
    no_outcome: str = ""
    """If no column marks conversions, the error to show should every other log lack one too."""
    has_conversions: bool = False
    has_timed_touches: bool = False

    @property
    def has_touches(self) -> bool:
        return "channel" in self.columns or "is_visit" in self.columns


@dataclass(frozen=True)
class PathTable:
    """One row per path. Step names are as written, less quotes, padding and run lengths."""

    steps: Sequences
    conversions: Floats
    revenue: Floats
    non_conversions: Floats


SPEND_KEYS = (
    "channel",
    "source",
    "medium",
    "campaign",
    "campaign_id",
    "campaign_channel",
    "detail",
    "segments",
)
SPEND_SCHEMA = pa.schema(
    {"day": pa.date32()}
    | dict.fromkeys(SPEND_KEYS, pa.string())
    | {"currency": pa.string(), "names": pa.list_(pa.string()), "spend": pa.float64()}
)
"""`campaign_channel` is what the campaign's type implies. `names` tell rows apart across files."""

TEST_COUNTS = ("test_users", "test_conversions", "control_users", "control_conversions")
TEST_FIGURES = (
    "incremental_conversions",
    "standard_error",
    "low",
    "high",
    "confidence",
    *TEST_COUNTS,
    "spend",
)
REPORTED_SCHEMA = pa.schema(
    {
        "file": pa.string(),
        "line": pa.int64(),
        "channel": pa.string(),
        "start": pa.date32(),
        "end": pa.date32(),
    }
    | dict.fromkeys(TEST_FIGURES, pa.float64())
    | {"goal": pa.string()}
)
"""Lift tests, as their files give them."""

IDENTITIES_SCHEMA = pa.schema({"row": pa.int64(), "kind": pa.string(), "id": pa.string()})
"""A row for each id on a row of a map. The kinds are device, user, email and account."""

RATES_SCHEMA = pa.schema(
    {"currency": pa.string(), "day": pa.date32(), "rate": pa.float64(), "worth_in": pa.string()}
)
"""A rate with no day holds from the beginning. Without `worth_in`, it is in the report's currency."""

FILTERED = "not kept by where"
