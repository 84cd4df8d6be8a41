"""The columns that an event log or an order list is read from."""

import re
from collections.abc import Sequence

from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.ids import id_roles
from attribution_pipeline.sources.loading.segment_columns import segment_roles
from attribution_pipeline.sources.loading.traffic import traffic_roles
from attribution_pipeline.sources.logs import order_amounts, statuses
from attribution_pipeline.sources.opening import lookalikes
from attribution_pipeline.sources.opening.headers import LEVELS
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import text

_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?")
_DAY = re.compile(r"(event|order|visit|session|transaction|purchase)?(date|day|datum|fecha)")
_TIME_OF_DAY = re.compile(
    r"(event|order|visit|session|transaction|purchase)?(time(ofday|stamp)?|uhrzeit|zeit|hora)"
)


def event_roles(source: Source) -> dict[str, Column]:
    roles = id_roles(source) | order_amounts.order_roles(source)
    is_shop_export = bool(source.platform and source.platform.exports == "orders")
    traffic = {} if source.role == "conversions" or is_shop_export else traffic_roles(source)
    roles |= traffic
    if source.role == "events":
        roles |= source.columns("conversion") or source.columns("event")
    if source.settings.goals and "event" not in roles:
        roles |= source.first_columns("event")
    roles |= segment_roles(source, roles)
    has_id = any(map(source.fitting, ("user_id", "device_id", *["journey_id"] * bool(traffic))))
    if not has_id:
        if source.fitting("spend") and not roles.keys() & {"revenue", "refunded", "conversion", "event"}:
            raise source.error("this looks like spend, not events", "Give it with --spend or input.spend.")
        if not (statuses.lists_refunds(source, roles) or "account_id" in roles):
            source.problems.append(source.missing("user_id"))
        roles["user_id"] = Column("", "NULL::VARCHAR")
    if source.role == "events" and not traffic and not roles.keys() & {"conversion", "event", "revenue"}:
        source.problems.append(source.missing("channel"))
    closed = (
        source.fitting("closed")
        if statuses.lists_deals(source, roles) and not source.is_set("timestamp")
        else []
    )
    roles["timestamp"] = closed[0] if closed else _timestamp(source)
    return roles | (_touch_roles(source, roles) if traffic else {})


def _touch_roles(source: Source, roles: dict[str, Column]) -> dict[str, Column]:
    found = source.columns("journey_id") | (source.columns("touch_type") or source.columns("clicked"))
    if "event" not in roles and len(events := source.fitting("event")) == 1:
        found["event"] = events[0]
    for role, fits in (("sender", lookalikes.names_the_sender), ("call", lookalikes.names_the_call)):
        if column := next(filter(fits, source.header), None):
            found[role] = column
    if others := [it for it in source.fitting("conversion_time") if it.name != roles["timestamp"].name]:
        found["conversion_time"] = source.column("conversion_time") or others[0]
    by = source.settings.channels.by
    if detail := source.detail():
        found["detail"] = detail
    elif by not in LEVELS:
        raise source.error(f"no column is named {by!r}", "Set channels.by (--by) to one of them.")
    return found


def _begins_with_a_clock(sample: Sequence[str]) -> bool:
    return bool(sample and _CLOCK.fullmatch(sample[0]))


def _timestamp(source: Source) -> Column:
    """The time's column, or a date column and a time-of-day column as one."""
    columns = source.header
    clocks = [
        it for it in columns if _TIME_OF_DAY.fullmatch(plain(it.name)) and it.judge(_begins_with_a_clock)
    ]
    days = [it for it in columns if _DAY.fullmatch(plain(it.name))]
    if source.is_set("timestamp"):
        days = [it for it in source.fitting("timestamp") if it not in clocks] or days
    best = source.fitting("timestamp")
    is_pair = len(clocks) == len(days) == 1 and {*best} <= {*clocks, *days}
    if is_pair and not days[0].has_any(lambda value: ":" in value):
        (day,), (clock,) = days, clocks
        date = f"{day.sql}::DATE::VARCHAR" if day.kind in ("local time", "instant") else text(day)
        samples = [
            [*map(" ".join, zip(day.sample(file), clock.sample(file), strict=False))]
            for file in range(len(source.names))
        ]
        return Column(f"{day.name} + {clock.name}", f"concat_ws(' ', {date}, {text(clock)})", "text", samples)
    if column := source.column("timestamp"):
        return column
    raise source.missing("timestamp")
