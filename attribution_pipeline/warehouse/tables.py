"""The stored tables: what a row is, and its columns."""

from dataclasses import dataclass

import pyarrow as pa

from attribution_pipeline.events.copies import COPIES_SCHEMA
from attribution_pipeline.events.log import LOG_COLUMNS
from attribution_pipeline.events.screening import COUNTS_SCHEMA
from attribution_pipeline.events.spend import CHANNEL_SPEND_SCHEMA
from attribution_pipeline.journeys.cutting import JOURNEYS_SCHEMA
from attribution_pipeline.models.evaluation import EVALUATION_SCHEMA
from attribution_pipeline.models.removal import EFFECTS_SCHEMA
from attribution_pipeline.models.time_to_event import TIMING_SCHEMA
from attribution_pipeline.results.credit import CREDIT_SCHEMA

_TEXT, _NUMBER, _DAY, _INSTANT = pa.string(), pa.float64(), pa.date32(), pa.timestamp("us", "UTC")
_ARROW_TYPES = {"VARCHAR": _TEXT, "DOUBLE": _NUMBER, "BOOLEAN": pa.bool_(), "TIMESTAMPTZ": _INSTANT}
_TRANSITION = {"order": pa.int32(), "from_state": _TEXT, "to_state": _TEXT}


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    description: str
    schema: pa.Schema


def _by_window(columns: pa.Schema | dict[str, pa.DataType]) -> pa.Schema:
    return pa.schema([("window_start", _DAY), ("window_end", _DAY), *pa.schema(columns)])


RAW_EVENTS = Table(
    "raw_events",
    "One row per event in the input files, typed. A row that several files hold is there once.",
    pa.schema(
        {"day": _DAY}
        | {name: _ARROW_TYPES[kind] for name, (kind, _) in LOG_COLUMNS.items() if name != "email"}
    ),
)
COPIES = Table(
    "copies", "One row per day: the input rows that another file holds too, or corrects.", COPIES_SCHEMA
)
CHANNEL_SPEND = Table(
    "channel_spend",
    "One row per day, channel and platform, and per campaign where its touches decide the channel.",
    CHANNEL_SPEND_SCHEMA,
)
JOURNEYS = Table(
    "journeys",
    "One row per journey: a user's path of touches, and whether it ended in a conversion.",
    JOURNEYS_SCHEMA,
)
EVENT_COUNTS = Table(
    "event_counts",
    "One row per day, use made of an event, spelling of its channel, platform and campaign.",
    COUNTS_SCHEMA,
)
PATHS = Table(
    "paths",
    "One row per window, path and group of users, with its conversions, revenue and non-conversions.",
    _by_window(
        {"path": pa.large_string(), "user_group": pa.int8()}
        | dict.fromkeys(("conversions", "revenue", "non_conversions"), _NUMBER)
    ),
)
CHANNELS = Table(
    "channels",
    "One row per window and channel, with its most frequent spelling.",
    _by_window({"channel_key": _TEXT, "channel": _TEXT}),
)
MODEL_EVALUATION = Table(
    "model_evaluation",
    "One row per window and Markov order or baseline: how well it predicts held-out journeys.",
    _by_window(EVALUATION_SCHEMA),
)
TRANSITION_COUNTS = Table(
    "transition_counts",
    "One row per window and move between two states, with the number of times that journeys made it.",
    _by_window(_TRANSITION | {"journeys": _NUMBER, "revenue": _NUMBER}),
)
MARKOV_MODEL = Table(
    "markov_model",
    "One row per window and move between two states, with its probability.",
    _by_window(_TRANSITION | dict.fromkeys(("probability", "visits", "mean_revenue"), _NUMBER)),
)
REMOVAL_EFFECTS = Table(
    "removal_effects",
    "One row per window, removal model and channel: the part of conversions and revenue lost without it.",
    _by_window(EFFECTS_SCHEMA.insert(2, pa.field("channel", _TEXT))),
)
TIME_TO_EVENT = Table(
    "time_to_event",
    "One row per window and channel: the conversions that timing suggests would be lost without it.",
    _by_window(TIMING_SCHEMA),
)
CONVERSION_CREDIT = Table(
    "conversion_credit",
    "One row per conversion, model and channel, as the newest window that holds the conversion splits it.",
    pa.schema(
        {"conversion_key": _TEXT, "day": _DAY, "converted_at": _INSTANT}
        | dict.fromkeys(("user_id", "conversion_id", "model", "channel", "channel_key"), _TEXT)
        | {"conversions": _NUMBER, "revenue": _NUMBER, "window_start": _DAY, "window_end": _DAY}
    ),
)
ATTRIBUTION_REPORT = Table(
    "attribution_report",
    "One row per window, model and channel: its credit. Windows overlap, so do not sum across them.",
    CREDIT_SCHEMA.append(pa.field("last_day_has_events", pa.bool_())),
)
TABLES = [table for table in list(globals().values()) if isinstance(table, Table)]
