"""Event logs and order lists, as a table of `EVENT_COLUMNS`."""

from collections.abc import Mapping, Sequence

from attribution_pipeline.core.days import clock_time
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading import ids, typed_rows
from attribution_pipeline.sources.loading.segment_columns import event_segments, note_values
from attribution_pipeline.sources.loading.traffic import traffic_columns
from attribution_pipeline.sources.loading.typed_rows import Field, Loader
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.logs import order_amounts, repeated_outcomes, statuses
from attribution_pipeline.sources.logs.conversion_marks import keep_only_sales_values, mark_conversions
from attribution_pipeline.sources.logs.event_names import EventNames
from attribution_pipeline.sources.logs.event_roles import event_roles
from attribution_pipeline.sources.logs.event_summary import summarise
from attribution_pipeline.sources.logs.goal_events import mark_goal_events
from attribution_pipeline.sources.logs.page_views import mark_touches
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.parsers.cells import NO_ID, NO_VALUE, Flags, one_of, text
from attribution_pipeline.sources.parsers.times import Times
from attribution_pipeline.sources.tables import EVENT_COLUMNS, NOT_WON, Reading

_DATE_MARKS = {"occurred_at": "date_only", "conversion_time": "conversion_date_only"}
_NEVER = (*NO_VALUE, "-1", "-1.0", "0", "0.0")
_DERIVED = {"order_status", "has_url", "resumes_visit", "segment_values", "dollars"}


def read_events(db: Database, source: Source, table: str, may_convert: bool = True) -> list[Reading]:
    """Create the table, with each file's rows in order and its number in the column `file`.

    `may_convert` is false if other files supply the conversions, so that this one's need not be checked.
    """
    with source.gathering_problems():
        loader = Loader(db, source, table, event_roles(source))
        times = _load(loader)
        events = EventNames(loader)
        if source.known:
            keep_only_sales_values(loader, events)
        mark_conversions(loader, events)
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
        sales = summarise(loader, events)
        if "channel" in loader.roles:
            _unmark_orders(loader, sales)
        if may_convert:
            notes += repeated_outcomes.check_for_unmarked_repeats(loader, sales)
        if "event_id" in loader.columns:
            ids.keep_each_event_once(loader)
        repeated_outcomes.convert_once(loader)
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
    """Leave out blank rows, totals and footnotes, all of which lack a time."""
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
    """Clear a channel such as NA if every order has it and no touch does, since it then means no channel."""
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
    """Whether the times are really dates, which frames and Parquet files often store as midnight."""
    return not loader.has(f"{clock_time(name, zone)}::TIME <> '00:00'")
