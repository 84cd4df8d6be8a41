"""Spend under the same channel names as the touches."""

import pyarrow as pa

from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.events.grouping import named_origins
from attribution_pipeline.events.log import with_all_columns
from attribution_pipeline.settings.sections import Channels

CHANNEL_SPEND_SCHEMA = pa.schema(
    {"day": pa.date32(), "channel": pa.string(), "channel_key": pa.string(), "spend": pa.float64()}
    | dict.fromkeys(("platform", "campaign", "campaign_id"), pa.string())
    | {"has_medium": pa.bool_(), "follows_campaign": pa.bool_(), "segments": pa.string()}
)
_TAGS = ("channel", "source", "medium", "campaign", "detail")
_KEPT = ("day", "spend", "paid_to", "campaign_id", "has_medium", "follows_campaign", "segments")


def channel_spend(
    db: Database, combined: pa.Table, channels: Channels, touches_have_sources: bool
) -> pa.Table:
    """A row per day, channel, platform, campaign and segment.

    Spend that is given as one total has no day.
    """
    db.register("combined_spend", combined)
    level = channels.by.strip().lower()
    origins = statement(
        __package__,
        "spend",
        rows="combined_spend",
        source_is_channel=not touches_have_sources,
        assume_paid=level in ("channel", "medium"),
    )
    given = {"channel": "channel IS NOT NULL OR has_source OR name <> 'Direct'"}.get(
        level, f"{level if level in _TAGS else 'detail'} IS NOT NULL"
    )
    named = named_origins(with_all_columns(f"({origins})", _TAGS, *_KEPT), ", ".join(_KEPT + _TAGS), channels)
    rows = db.sql(f"""
        SELECT
            day, if({given}, name, {literal(f"(no {channels.by} given)")}) AS channel,
            fsum(spend ORDER BY spend) AS spend,
            paid_to AS platform, campaign, campaign_id, has_medium, follows_campaign, segments
        FROM ({named}) GROUP BY ALL ORDER BY ALL
    """).to_arrow_table()
    names = rows["channel"].combine_chunks().dictionary_encode()
    keys = pa.array(map(channel_key, names.dictionary.to_pylist()), pa.string()).take(names.indices)
    return rows.add_column(2, "channel_key", keys).cast(CHANNEL_SPEND_SCHEMA)
