"""Event logs and order lists, as a table of `EVENT_COLUMNS`."""

from collections.abc import Mapping, Sequence

from attribution_pipeline.core.days import clock_time
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.sources import ids, order_amounts, repeated_outcomes, statuses, typed_rows
from attribution_pipeline.sources.agreement import no_known_conversion
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.conversion_counts import repeat_counted_rows
from attribution_pipeline.sources.currencies import note_currencies
from attribution_pipeline.sources.event_names import EventNames
from attribution_pipeline.sources.event_roles import event_roles
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.goal_events import mark_goal_events
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.opening import Source
from attribution_pipeline.sources.page_views import mark_touches
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.parsers.cells import NO_ID, NO_VALUE, Flags, among, one_of, text
from attribution_pipeline.sources.parsers.times import Times
from attribution_pipeline.sources.segment_columns import event_segments, note_values
from attribution_pipeline.sources.tables import CANCELLED, EVENT_COLUMNS, NOT_WON, REFUND, Reading, is_sale
from attribution_pipeline.sources.traffic import traffic_columns
from attribution_pipeline.sources.typed_rows import Field, Loader

_DATE_MARKS = {"occurred_at": "date_only", "conversion_time": "conversion_date_only"}
_NEVER = (*NO_VALUE, "-1", "-1.0", "0", "0.0")
_DERIVED = {"order_status", "has_url", "resumes_visit", "segment_values", "dollars"}
_EVENTS_KEPT = 200


def read_events(db: Database, source: Source, table: str, may_convert: bool = True) -> list[Reading]:
    """Create the table, with each file's rows in order and its number in the column `file`.

    `may_convert` is false if other files supply the conversions, so that this one's need not be counted.
    """
    with source.gathering_problems():
        loader = Loader(db, source, table, event_roles(source))
        times = _load(loader)
        events = EventNames(loader)
        if source.known:
            _keep_only_sales_values(loader, events)
        _mark_conversions(loader, events)
        if loader.has_leftovers:
            _reject_unreadable(loader)
        _mark_dates(loader, times)
        if source.settings.goals:
            mark_goal_events(loader, events)
        note_values(loader)
        notes = (
            mark_touches(loader, events)
            + statuses.finish_statuses(loader)
            + order_amounts.finish_amounts(loader)
        )
        sales = _summarise(loader, events)
        if "channel" in loader.roles:
            _unmark_orders(loader, sales)
        if may_convert:
            repeated_outcomes.refuse_unmarked_repeats(loader, sales)
        if "event_id" in loader.columns:
            ids.keep_each_event_once(loader)
        repeated_outcomes.convert_once(loader)
        notes += repeat_counted_rows(loader) if may_convert else []
        loader.drop(sorted(loader.columns - EVENT_COLUMNS.keys()))
    for reading in loader.readings:
        reading.columns = [name for name in EVENT_COLUMNS if name in loader.columns]
        typed_rows.describe(source, reading, *(it.parser.note for it in loader.fields.values()), *notes)
    return loader.readings


def _load(loader: Loader) -> Times:
    times = loader.times(loader.roles["timestamp"])
    texts, fields = _texts(loader.source, loader.roles) | event_segments(loader), _fields(loader, times)
    dated = {
        mark: times.is_date(f"{fields[it].column.sql}::VARCHAR")
        for it, mark in _DATE_MARKS.items()
        if it in fields
    }
    marks = {mark: f"coalesce({sql}, false)" for mark, sql in dated.items() if sql}
    loader.load(texts | marks, fields, may_be_clean=True)
    if loader.has_leftovers:
        _set_aside_non_events(loader, loader.varying(name for name in texts if name not in _DERIVED))
    return times


def _texts(source: Source, roles: Mapping[str, Column]) -> dict[str, str]:
    texts = ids.id_columns(source, roles) | statuses.status_column(source, roles) | traffic_columns(roles)
    texts |= {role: text(roles[role], NO_ID) for role in ("journey_id", "currency", "item") if role in roles}
    texts |= {role: text(roles[role]) for role in ("touch_type", "detail", "sender") if role in roles}
    texts |= {"dollars": roles["dollars"].sql} if "dollars" in roles else {}
    if names := [text(roles[role]) for role in ("event", "call") if role in roles and "event" in roles]:
        texts["event"] = f"coalesce({', '.join(names)})"
    return texts


def _fields(loader: Loader, times: Times) -> dict[str, Field]:
    roles = loader.roles
    fields = {"occurred_at": Field(roles["timestamp"], times, is_required=True)}
    if "conversion_time" in roles:
        fields["conversion_time"] = Field(roles["conversion_time"], times, blanks=_NEVER)
    if "conversion" in roles and loader.source.role == "events":
        is_count = plain(roles["conversion"].name).endswith(("conversions", "transactions", "orders"))
        fields["is_conversion"] = Field(roles["conversion"], Flags(may_count=is_count))
    if "clicked" in roles:
        fields["clicked"] = Field(roles["clicked"], Flags())
    amounts = {role: roles[role] for role in ("revenue", "refunded", "kept", "quantity") if role in roles}
    numbers = loader.numbers(*amounts.values())
    return fields | {role: Field(column, numbers) for role, column in amounts.items()}


def _set_aside_non_events(loader: Loader, texts: list[str]) -> None:
    """Blank rows, totals and footnotes: all of them lack a time."""
    if not any(loader.files_with("occurred_at IS NULL")):
        return
    loader.set_aside_filler(texts)
    words = [*texts, *(f"{name}_text" for name in loader.fields)]
    is_labelled = " OR ".join(f"regexp_matches({name}, {literal(cells.TOTALS)})" for name in words)
    loader.set_aside(typed_rows.TOTALS, f"occurred_at IS NULL AND ({is_labelled})")
    spans = loader.each("min(rowid), max(rowid)", "occurred_at IS NOT NULL")
    if any(first is not None for first, _ in spans):
        first, last = (f"({literal(ends)}::BIGINT[])[file + 1]" for ends in zip(*spans, strict=True))
        outside = f"occurred_at IS NULL AND rowid NOT BETWEEN {first} AND {last}"
        unnamed = " AND ".join(f"{name} IS NULL" for name in [*texts, "occurred_at_text"])
        loader.set_aside(typed_rows.TOTALS, f"{outside} AND {unnamed}")
        filled = [*texts, *(f"coalesce({name}::VARCHAR, {name}_text)" for name in loader.fields)]
        is_sentence = f"concat({', '.join(filled)}) SIMILAR TO '.*\\pL.* .*'"
        loader.set_aside(
            typed_rows.NOTES, f"{outside} AND list_count([{', '.join(filled)}]) = 1 AND {is_sentence}"
        )
    if "order_status" in loader.columns:  # A deal that is still open may have no close date.
        loader.set_aside(NOT_WON, f"occurred_at IS NULL AND order_status = '{NOT_WON}'")


def _keep_only_sales_values(loader: Loader, events: EventNames) -> None:
    """In a nested export any event can have a value, such as the seconds that a page took to load."""
    may_sell = f"{events.is_one('conversion', 'refund')} OR contains(lower(event), 'purchase')"
    for name in {"revenue", "revenue_text"} & loader.columns:
        loader.rewrite(name, f"CASE WHEN {may_sell} THEN {name} END")


def _mark_conversions(loader: Loader, events: EventNames) -> None:
    """A refund or a cancellation is marked too, so that it is set against its order later."""
    roles = loader.roles
    if events.decide_conversions:
        is_refund = f" OR order_status IS NOT DISTINCT FROM '{REFUND}'" * (
            loader.source.role == "conversions" and "order_status" in loader.columns
        )
        loader.add("is_conversion", events.is_one("conversion") + is_refund)
    elif "is_conversion" in loader.fields:
        if any(loader.files_with("is_conversion IS NULL")):
            unreadable = loader.is_filled("is_conversion") if loader.has_leftovers else "false"
            loader.rewrite("is_conversion", f"coalesce(is_conversion, if({unreadable}, NULL, false))")
    elif loader.source.role == "conversions":
        loader.add("is_conversion", "true")
    elif "conversion_time" in roles:
        loader.add("is_conversion", "conversion_time IS NOT NULL")
    else:
        loader.add("is_conversion", "coalesce(revenue <> 0, false)" if "revenue" in roles else "false")
    if "conversion_id" in roles and "revenue" in roles:
        loader.rewrite(
            "is_conversion", "is_conversion OR coalesce(revenue < 0 AND conversion_id IS NOT NULL, false)"
        )
    sold = events.meaning("conversion")
    refunds = [it for it in events.meaning("refund", "refunded") if it not in sold]
    cancels = [it for it in events.meaning("cancelled") if it not in sold]
    cases = [f"WHEN {among('event', refunds)} THEN '{REFUND}'"] * bool(refunds)
    if cancels and "conversion_id" in roles:
        cases.append(f"WHEN {among('event', cancels)} AND conversion_id IS NOT NULL THEN '{CANCELLED}'")
    undoing = {*refunds, *(cancels if "conversion_id" in roles else ())}
    if agreed(not undoing.isdisjoint(it) for it in events.in_each_file("refund", "refunded", "cancelled")):
        status = f"CASE {' '.join(cases)} END"
        loader.add(
            "order_status", f"coalesce({status}{', order_status' * ('order_status' in loader.columns)})"
        )
        loader.rewrite("is_conversion", f"is_conversion OR {status} IS NOT NULL")


def _reject_unreadable(loader: Loader) -> None:
    if "revenue" not in loader.fields:
        loader.reject_unreadable()
        return
    failed = one_of("revenue_text", ("NaN", "nan"))
    loader.reject_unreadable(revenue=(f"is_conversion AND {failed}", "is not a number"))
    # A file that writes NA for no revenue also writes it for no channel.
    markers = agreed(loader.distinct("revenue_text", one_of("revenue_text", cells.NULLS)))
    for name in {"channel", "detail"} & loader.columns if markers else ():
        loader.rewrite(name, f"if({one_of(name, markers)}, NULL, {name})")


def _unmark_orders(loader: Loader, sales: Sequence[int]) -> None:
    """Where all orders and no touches have a channel such as NA, that is how the file writes none."""
    if max(sales) < repeated_outcomes.TELLING:
        return
    channels = loader.each("min(channel)", "is_conversion")
    marker = agreed(
        channel if channel in NO_VALUE and count >= repeated_outcomes.TELLING else None
        for (channel,), count in zip(channels, sales, strict=True)
    )
    is_marked = f"channel IS NOT DISTINCT FROM {literal(marker)}"
    if marker and not loader.has(f"is_conversion <> ({is_marked})"):
        loader.rewrite("channel", f"if({is_marked}, NULL, channel)")


def _mark_dates(loader: Loader, times: Times) -> None:
    """Complete the marks of times that are only a date, for the spellings that were found late."""
    marks = {}
    for name in _DATE_MARKS.keys() & loader.fields.keys():
        kind = loader.fields[name].column.kind
        if kind == "date" or (kind == "local time" and _is_all_midnight(loader, name, times.zone)):
            marks[_DATE_MARKS[name]] = "true"
        elif loader.has_leftovers and (is_date := times.is_date(f"{name}_text")):
            marks[_DATE_MARKS[name]] = f"coalesce({is_date}, false)"
    if marks:
        marks.setdefault("date_only", "false")
    for mark, sql in marks.items():
        loader.add(mark, f"{mark} OR {sql}" if mark in loader.columns else sql)


def _is_all_midnight(loader: Loader, name: str, zone: str) -> bool:
    """Frames and Parquet files often store dates as times."""
    return not loader.has(f"{clock_time(name, zone)}::TIME <> '00:00'")


def _summarise(loader: Loader, events: EventNames) -> list[int]:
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
