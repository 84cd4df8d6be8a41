"""What a log's `Reading` records of its rows, for the reconciliation and to compare it with other files."""

from attribution_pipeline.sources.checks.agreement import no_known_conversion
from attribution_pipeline.sources.loading.currencies import note_currencies
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.logs.event_names import EventNames
from attribution_pipeline.sources.tables import is_sale

_EVENTS_KEPT = 200


def summarise(loader: Loader, events: EventNames) -> list[int]:
    """Fill in the readings, and return the number of sales in each file."""
    source, names = loader.source, loader.columns
    is_touch = "is_visit" if "is_visit" in names else "channel IS NOT NULL" if "channel" in names else "false"
    is_touch += " AND NOT date_only" * ("date_only" in names)
    revenue = "revenue" if "revenue" in names else "0"
    totals = loader.each(f"coalesce(fsum({revenue}), 0), count(*) FILTER ({is_sale(names)})")
    has_touches = loader.files_with(is_touch)
    lacks_accounts = "account_id" in loader.roles and not loader.has("account_id IS NOT NULL")
    outcome_roles = loader.roles.keys() & {"conversion", "event", "revenue", "conversion_time"}
    no_outcome = str(source.missing("conversion")) if not outcome_roles and source.role == "events" else ""
    for reading, (total, sales), is_touched in zip(loader.readings, totals, has_touches, strict=True):
        reading.revenue_read = total + sum(amount for _, amount in reading.left_out.values())
        reading.has_conversions, reading.has_timed_touches = bool(sales), is_touched
        # The message begins with the name of the group's first file.
        reading.no_outcome = no_outcome.replace(source.name, reading.name, 1)
        if lacks_accounts:
            reading.roles.pop("account_id", None)
    if "revenue" in loader.fields:
        note_currencies(loader, "revenue", "is_conversion")
    _note_other_events(loader, events, revenue)
    return [sales for _, sales in totals]


def _note_other_events(loader: Loader, events: EventNames, revenue: str) -> None:
    """Record the events that do not convert, which are later compared with those of the other files."""
    by_event = events.decide_conversions
    if not by_event and all(it.has_conversions for it in loader.readings):
        return
    name = "event" if by_event else "''"
    others = loader.by_file(
        f"SELECT file, {name} AS name, coalesce(fsum({revenue}), 0) FROM {loader.table} "
        "WHERE NOT is_conversion AND name IS NOT NULL GROUP BY file, name "
        f"QUALIFY row_number() OVER (PARTITION BY file ORDER BY count(*) DESC, name) <= {_EVENTS_KEPT} "
        "ORDER BY count(*) DESC, name"
    )
    for reading, sold, rows in zip(loader.readings, events.in_each_file("conversion"), others, strict=True):
        if by_event or not reading.has_conversions:
            reading.conversion_events, reading.other_events = sold, dict(rows)
        if loader.source.problems and not reading.has_conversions and any(reading.other_events):
            loader.source.problems.append(no_known_conversion([reading], is_sure=False))
