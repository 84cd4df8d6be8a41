"""The set-based steps before the sort: whose row it is, when it was, and what touch it makes."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from attribution_pipeline.core.days import first_instant, local_day
from attribution_pipeline.core.limits import refuse_too_many_channels
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.sql import Database, one_row, statement
from attribution_pipeline.core.timelines import DAY
from attribution_pipeline.events.grouping import ORIGIN_COLUMNS, named_origins, platform_of
from attribution_pipeline.events.log import ORDER_COLUMNS, Log, Traits, with_all_columns
from attribution_pipeline.settings import Settings

NO_TOUCH, SAME_SESSION = -1, -2
LABELLED_COLUMNS = ("user_id", "occurred_at", "is_conversion", "revenue", "position", "label")
_EXTRAS = ("is_impression", "conversion_id", "goal_event", "segment_values", *ORDER_COLUMNS)
_IDLE, _MOMENT = 30 * 60 * 1_000_000, 10 * 1_000_000
_FOR_SESSIONS = """
    resumes, is_referred, hash(referrer) AS referrer_code,
    hash(coalesce(platform, site_name), default_channel) AS origin_code,
    CASE WHEN from_campaign NOT SIMILAR TO '([(].*[)])?' THEN hash(from_campaign) END AS campaign_code
"""
LABELS_SCHEMA = pa.schema(dict.fromkeys(("channel", "platform", "campaign"), pa.string()))


@dataclass(frozen=True)
class Labelled:
    rows: str
    """A relation with `LABELLED_COLUMNS` and the `extras`."""
    extras: Sequence[str]
    labels: pa.Table
    """What each label stands for, in `LABELS_SCHEMA`."""
    size: int
    """Roughly how many rows there are."""


def label(db: Database, log: Log, settings: Settings) -> Labelled:
    """Give each row its user, time and touch. The log must hold all the rows of each of its devices."""
    extras = [name for name in _EXTRAS if name in log.traits.columns]
    events = _with_users(log.events, log.traits, settings)
    rows, labels = _with_labels(db, events, log, settings)
    if "is_page_view" in log.traits.columns:
        rows = _in_sessions(
            db, rows, [*LABELLED_COLUMNS[:-1], *extras, "account_id"], settings.input.timezone
        )
    if settings.journeys.are_of_accounts:
        # Only now, since colleagues do not share a session. The prefix keeps person 7 apart from account 7.
        rows = f"(SELECT * REPLACE (coalesce(account_id, 'person:' || user_id) AS user_id) FROM {rows})"
    return Labelled(rows, extras, labels, one_row(db, f"SELECT count(*) FROM {log.source}")[0])


def _with_users(events: str, traits: Traits, settings: Settings) -> str:
    """Rows at their final time and with their final user."""
    zone = settings.input.timezone
    if "date_only" in traits.columns and traits.has_timed_touches:
        midnight = first_instant(f"({local_day('occurred_at', zone)} + 1)", zone)
        end_of_day = f"CASE WHEN date_only AND is_conversion THEN {midnight} - INTERVAL 1 MICROSECOND END"
        events = f"(SELECT * REPLACE (coalesce({end_of_day}, occurred_at) AS occurred_at) FROM {events})"
    if not traits.has_logins:
        return f"(SELECT * REPLACE (coalesce(user_id, device_id) AS user_id) FROM {events})"
    lookback = round(settings.journeys.lookback_days * DAY)
    taken = {"login": "user_id", "from_nearest": "coalesce(nearest, user_id) AS user_id"}
    if settings.journeys.are_of_accounts:
        both = "coalesce(nearest[1], user_id) AS user_id, coalesce(account_id, nearest[2]) AS account_id"
        taken = {"login": "(user_id, account_id)", "from_nearest": both}
    return f"({statement(__package__, 'identity', events=events, lookback=lookback, **taken)})"


def _with_labels(db: Database, events: str, log: Log, settings: Settings) -> tuple[str, pa.Table]:
    columns = log.traits.columns
    origin = [name for name in ORIGIN_COLUMNS if name in columns] or ["channel"]
    listed = ", ".join(origin)
    # Rules run once per distinct origin, not once per row.
    origins = with_all_columns(
        f"(SELECT DISTINCT {listed} FROM {log.events} WHERE channel IS NOT NULL OR is_visit)", origin
    )
    kept = f"{listed}, campaign AS named_campaign"
    if "is_visit" in columns or settings.channels.rules or settings.channels.by != "channel":
        named = named_origins(origins, f"{kept}, {_FOR_SESSIONS}", settings.channels)
    else:
        platform = platform_of("source") if "source" in origin else "NULL::VARCHAR"
        named = f"SELECT {kept}, channel AS name, {platform} AS platform FROM {origins}"
    label = "(dense_rank() OVER (ORDER BY name, platform, named_campaign) - 1)::INTEGER"
    db.execute(f"CREATE OR REPLACE TABLE labels AS SELECT *, {label} AS label FROM ({named})")
    distinct = "SELECT DISTINCT label, name, platform, named_campaign FROM labels ORDER BY label"
    labels = (
        db.sql(distinct)
        .to_arrow_table()
        .drop_columns("label")
        .rename_columns(LABELS_SCHEMA.names)
        .cast(LABELS_SCHEMA)
    )
    refuse_too_many_channels(len(set(map(channel_key, labels["channel"].unique().to_pylist()))))

    same_origin = " AND ".join(f"e.{name} IS NOT DISTINCT FROM labels.{name}" for name in origin)
    return (
        f"""(
        SELECT e.*, labels.* EXCLUDE ({listed}, label),
            if(e.channel IS NOT NULL OR is_visit, label, {NO_TOUCH}) AS label
        FROM {events} e LEFT JOIN labels ON {same_origin}
    )""",
        labels,
    )


def _in_sessions(db: Database, rows: str, kept: Sequence[str], zone: str) -> str:
    # Looking across sessions takes another sort, which most logs can do without.
    (may_resume,) = one_row(db, "SELECT bool_or(resumes) FROM labels")
    sessions = statement(
        __package__,
        "sessions",
        events=rows,
        kept=", ".join(kept),
        resumes="resumes" if may_resume else "false",
        idle=_IDLE,
        moment=_MOMENT,
        day_length=DAY,
        same_session=SAME_SESSION,
        day=local_day("occurred_at", zone),
        next_day=local_day("make_timestamptz(next_source_at)", zone),
    )
    return f"({sessions})"
