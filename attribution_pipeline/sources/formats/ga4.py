"""GA4's BigQuery export, flattened to the columns of a page-view log."""

import re
from typing import Any

from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.formats.sheet import Column, Sheet
from attribution_pipeline.sources.parsers.cells import NO_ID, text

_VALUES = ("string_value", "int_value", "double_value", "float_value")
_LAST_CLICK = "session_traffic_source_last_click"
_COLLECTED = {"source": "manual_source", "medium": "manual_medium", "campaign": "manual_campaign_name"}


def _texts(*keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys, "VARCHAR")


# Declared, since an export leaves out the keys of null values.
JSON_STRUCTURE = _texts("event_timestamp", "event_name", "user_id", "user_pseudo_id", "platform") | {
    "event_params": [{"key": "VARCHAR", "value": _texts(*_VALUES)}],
    "user_properties": [{"key": "VARCHAR", "value": _texts(*_VALUES)}],
    "collected_traffic_source": _texts(
        *_COLLECTED.values(), "manual_term", "manual_content", "gclid", "dclid"
    ),
    _LAST_CLICK: {
        "cross_channel_campaign": _texts("campaign_name", "default_channel_group"),
        "google_ads_campaign": _texts("campaign_name"),
    },
    "event_value_in_usd": "VARCHAR",
    "ecommerce": _texts(
        "transaction_id", "purchase_revenue", "purchase_revenue_in_usd", "refund_value", "refund_value_in_usd"
    ),
    "device": _texts("category", "operating_system"),
    "geo": _texts("country", "region", "city"),
}


def looks_like_export(json_text: str) -> bool:
    """Whether JSON is GA4's export. No id is required, since events without consent have none."""
    has_pairs = '"key"' in json_text or bool(re.search(r'"event_params": ?\[\]', json_text))
    return has_pairs and all(
        f'"{key}"' in json_text for key in ("event_params", "event_timestamp", "event_name")
    )


def flatten(sheet: Sheet) -> dict[str, Column]:
    """The export's column for each role and click id. Empty if this is no export.

    `traffic_source` is the user's first source, so it is not read. The session's last click hands direct
    visits an earlier source, so it is read only beside a click id.
    """
    named = {column.name: column for column in sheet.columns}
    required = {"event_params", "event_timestamp", "event_name", "user_pseudo_id"}
    if not required <= named.keys() or named["event_params"].kind != "list":
        return {}

    sheet.shared = dict(zip(("param_keys", "param_values"), _pairs(named["event_params"]), strict=True))

    def value(key: str, field: str = "") -> Column:
        """The field, where the schema has it and it is filled, else the event parameter."""
        param = f"param_values[list_position(param_keys, '{key}')]"
        if field not in named:
            return Column(key, param)
        return Column(field, f"coalesce({text(named[field], NO_ID)}, {param})")

    def last_click(*fields: str) -> Column | None:
        found = [named[name] for it in fields if (name := f"{_LAST_CLICK}.{it}") in named]
        return (
            Column(found[0].name, f"coalesce({', '.join(text(it, NO_ID) for it in found)})")
            if found
            else None
        )

    roles = {
        "user_id": named.get("user_id"),
        "device_id": named["user_pseudo_id"],
        "timestamp": named["event_timestamp"],
        "event": named["event_name"],
        "session_id": value("ga_session_id"),
        "url": value("page_location"),
        "referrer": value("page_referrer"),
        "ignore_referrer": value("ignore_referrer"),
        **{role: value(role, f"collected_traffic_source.{field}") for role, field in _COLLECTED.items()},
        **{
            kind: value(kind, f"collected_traffic_source.{kind}")
            for kind in ("gclid", "gbraid", "wbraid", "dclid")
        },
        "click_channel": last_click("cross_channel_campaign.default_channel_group"),
        "click_campaign": last_click(
            "cross_channel_campaign.campaign_name", "google_ads_campaign.campaign_name"
        ),
        "revenue": _revenue(named, value("value").sql),
        "currency": value("currency"),
        "dollars": _dollars(named),
        "conversion_id": value("transaction_id", "ecommerce.transaction_id"),
    }
    return {role: column for role, column in roles.items() if column}


def _pairs(column: Column) -> tuple[str, str]:
    """SQL for the keys of a list of pairs, and for their values as text."""
    # A cast by name, since a table made from a JSON export lacks the kinds that were always null.
    every_kind = f"STRUCT({', '.join(f'{kind} VARCHAR' for kind in _VALUES)})"
    values = f"list_transform({column.sql}, lambda p: p.value::{every_kind})"
    as_text = ", ".join(f"it.{kind}" for kind in _VALUES)
    return (
        f"list_transform({column.sql}, lambda p: p.key)",
        f"list_transform({values}, lambda it: coalesce({as_text}))",
    )


def parameter(sheet: Sheet, name: str) -> Column:
    """An event parameter or else a user property, by its key or as in `user_properties.plan`."""
    holder, _, key = name.rpartition(".")
    lists = [
        it for it in sheet.columns if it.name in ("event_params", "user_properties") and it.kind == "list"
    ]
    found = [
        f"{values}[list_position({keys}, {literal(key)})]"
        for keys, values in (_pairs(it) for it in lists if holder in ("", it.name))
    ]
    return Column(name, f"coalesce({', '.join([*found, 'NULL::VARCHAR'])})")


def _dollars(named: dict[str, Column]) -> Column | None:
    fields = ("ecommerce.purchase_revenue_in_usd", "ecommerce.refund_value_in_usd", "event_value_in_usd")
    amounts = [f"nullif(try_cast({named[it].sql} AS DOUBLE), 0)" for it in fields if it in named]
    return Column("", f"abs(coalesce({', '.join(amounts)}))", "float") if amounts else None


def _revenue(named: dict[str, Column], value: str) -> Column:
    """The amount of a purchase or a refund, else the event's value."""
    amounts = [named[it] for it in ("ecommerce.purchase_revenue", "ecommerce.refund_value") if it in named]
    # The app stores report millionths. A purchase that the app logs itself has whole units.
    is_millionths = f"{named['event_name'].sql} = 'in_app_purchase' AND try_cast({value} AS DOUBLE) >= 10000"
    worth = f"if({is_millionths}, (try_cast({value} AS DOUBLE) / 1e6)::VARCHAR, {value})"
    choices = [*(f"if(try_cast({it.sql} AS DOUBLE) <> 0, {text(it)}, NULL)" for it in amounts), worth]
    return Column(amounts[0].name if amounts else "value", f"coalesce({', '.join(choices)})")
