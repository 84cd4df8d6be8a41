"""Logs whose touch rows each repeat their journey's outcome: one conversion, not one per row."""

from collections.abc import Mapping

from attribution_pipeline.core.sql import statement
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.typed_rows import Loader, leave_out

REPEATED = "outcome repeated on a touch"
TELLING = 20
"""So many users cannot all convert at each of several touches by chance."""


def are_repeated(roles: Mapping[str, Column]) -> bool:
    return "conversion_time" in roles or ("journey_id" in roles and "event" not in roles)


def doubt(loader: Loader) -> str:
    """A remark for a log that seems to repeat each user's outcome, and has no column that says so."""
    if loader.source.role != "events" or loader.roles.keys() & {"event", "journey_id", "conversion_time"}:
        return ""
    ((always, sometimes),) = loader.db.execute(
        statement(__package__, "repeats", table=loader.table)
    ).fetchall()
    if sometimes or always < TELLING:
        return ""
    user = (loader.roles.get("user_id") or loader.roles["device_id"]).name
    return (
        f'users convert on all their rows or none: if each converts once, set columns.journey_id = "{user}"'
    )


def convert_once(loader: Loader) -> None:
    """Leave one converting row for each outcome."""
    names = set(loader.columns)
    if not names & {"conversion_time", "journey_id"}:
        return
    added = {
        name: kind
        for name, kind in {"conversion_id": "VARCHAR", "revenue": "DOUBLE"}.items()
        if name not in names
    }
    for name, kind in added.items():
        loader.add(name, f"NULL::{kind}")
    rows_before, revenue_before = loader.one("count(*), coalesce(fsum(revenue), 0)")
    if "conversion_time" in names:
        _make_conversion_rows(loader, names)
    else:
        loader.db.execute(statement(__package__, "last_row_converts", table=loader.table))
    rows, revenue = loader.one("count(*), coalesce(fsum(revenue), 0)")
    loader.reading.rows_made = rows - rows_before
    leave_out(loader.reading, REPEATED, 0, revenue_before - revenue)
    loader.drop([name for name in added if name == "revenue" or "conversion_time" in names])


def _make_conversion_rows(loader: Loader, names: set[str]) -> None:
    extras = {
        "device_id": "min(device_id) AS device_id",
        "conversion_date_only": "bool_and(conversion_date_only) AS date_only",
        "is_visit": "false AS is_visit, false AS is_page_view",
        "order_status": "max(order_status) AS order_status",
    }
    shared = ("refunded", "currency", "goal_event", "account_id")
    extras |= {name: f"max({name}) AS {name}" for name in shared}
    extras["segment_values"] = "arg_max(segment_values, (occurred_at, rowid)) AS segment_values"
    person = "coalesce(user_id, device_id)" if "device_id" in names else "user_id"
    select = "".join(f"{sql}, " for name, sql in extras.items() if name in names)
    loader.db.execute(
        statement(__package__, "conversion_rows", table=loader.table, person=person, extras=select)
    )
