"""The days that a row of spend covers: by its own dates, or by the period in the report's title."""

import re
from calendar import monthrange
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

from attribution_pipeline.core.days import clock_time, local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.spellings import MONTH_STARTS, spelling_of

MAX_PERIOD_DAYS = 3660
_MONTH = rf"\b(?i:{re.sub(r'[?]P<[a-z]+>', '?:', MONTH_STARTS.pattern)})[^\W\d]*\.?"
_DATE = re.compile(
    rf"\b(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|20\d{{6}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?\.? (?:de )?{_MONTH},? (?:de )?\d{{4}}|{_MONTH} \d{{4}})"
)
_TO = " ?(?:[-–—]|to) ?"
# Ranges that give the year, or the month, only once, each with how to write it out.
_SHORT_RANGES = {
    rf"({_MONTH}) (\d\d?){_TO}({_MONTH}) (\d\d?),? (\d{{4}})": r"\1 \2 \5 - \3 \4 \5",
    rf"({_MONTH}) (\d\d?){_TO}(\d\d?),? (\d{{4}})": r"\1 \2 \4 - \1 \3 \4",
    rf"\b(\d\d? {_MONTH}){_TO}(\d\d? {_MONTH}),? (\d{{4}})": r"\1 \3 - \2 \3",
    rf"\b(\d\d?){_TO}(\d\d?) ({_MONTH}),? (\d{{4}})": r"\1 \3 \4 - \2 \3 \4",
    rf"({_MONTH}){_TO}({_MONTH}) (\d{{4}})": r"\1 \3 - \2 \3",
} | {
    rf"Q{number} (\d{{4}})": rf"{first} \1 - {last} \1"
    for number, (first, last) in enumerate(
        (("Jan", "Mar"), ("Apr", "Jun"), ("Jul", "Sep"), ("Oct", "Dec")), 1
    )
}
_NOT_THE_PERIOD = re.compile(
    r"(?i)(generated|exported|downloaded|created|printed|completed|updated|as of|©).*"
)


def period_roles(source: Source) -> dict[str, Column]:
    start = source.column("timestamp")
    if start is None:
        # Read as totals, dated rows would all count, whatever the window.
        if any(it.kind in ("date", "local time", "instant") or has_dates(it) for it in source.header):
            raise source.missing("timestamp")
        return {}
    name = plain(start.name)
    if "start" not in name and not source.is_set("period_end"):
        # Beside a day, an end date is the report's or the campaign's.
        return {"timestamp": start}
    end = source.column("period_end") or next(iter(source.named(name.replace("start", "end"))), start)
    return {"timestamp": start} | ({"period_end": end} if end is not start else {})


def has_dates(column: Column) -> bool:
    return column.has_values() and all(not it.isdigit() and spelling_of(it) for it in column.sample()[:3])


def title_period(source: Source, order: str | None) -> Window | None:
    """Raises if the title's dates could be read in two ways. `order` is that of the file's other dates."""
    lines = [_dates_in(_NOT_THE_PERIOD.sub("", it)) for it in source.sheet.titles]
    # A line with both ends outranks dates that stand alone.
    texts = next((it for it in lines if it[1:]), [text for it in lines for text in it])[:2]
    periods = {period for it in ([order] if order else ["dmy", "mdy"]) if (period := _period(texts, it))}
    if len(periods) > 1:
        raise InputError(
            f"{source.name}: the period in its title, {' to '.join(texts)}, could have the day or the month "
            'first. Set input.date_order = "dmy" or "mdy".'
        )
    return next(iter(periods), None)


def _dates_in(line: str) -> list[str]:
    for pattern, written_out in _SHORT_RANGES.items():
        line = re.sub(pattern, written_out, line)
    return [it for it in _DATE.findall(line) if spelling_of(it)]


def _period(texts: Sequence[str], order: str) -> Window | None:
    days: list[date] = []
    for text in texts:
        if spelling := spelling_of(text):
            with suppress(ValueError):
                day = datetime.strptime(text.replace(*spelling.swap), spelling.ordered(order).pattern).date()
                days += [
                    day,
                    day.replace(day=monthrange(day.year, day.month)[1]) if spelling.is_month else day,
                ]
    period = Window(days[0], days[-1]) if days and len(days) == 2 * len(texts) else None
    return period if period and len(period) <= MAX_PERIOD_DAYS else None


def row_days(loader: Loader) -> tuple[str, str]:
    """SQL for the first and the last day of a row that has dates."""
    zone = loader.source.settings.input.timezone
    first, period = local_day("first_day", zone), plain(loader.reading.roles["timestamp"])
    if "last_day" in loader.fields:
        if not _ends_as_the_next_begins(loader, zone):
            return first, local_day("last_day", zone)
        # Another zone's midnight is not ours, so the days are those that hold most of the period.
        margin = "least(INTERVAL 12 HOUR, to_microseconds((epoch_us(last_day) - epoch_us(first_day)) // 2))"
        return local_day(f"first_day + {margin}", zone), local_day(f"last_day - {margin}", zone)
    if "week" in period:
        return first, f"{first} + 6"
    if period.endswith("month") or _is_monthly(loader.roles["timestamp"]) or _only_firsts(loader, first):
        return first, f"last_day({first})"
    return first, first


def _ends_as_the_next_begins(loader: Loader, zone: str) -> bool:
    """Whether a period's end is an instant, and not its last day."""
    starts = f"(SELECT first_day FROM {loader.table})"
    are_all_later, abutting, following, ends, is_timed = loader.one(
        f"bool_and(last_day > first_day), count(DISTINCT last_day) FILTER (last_day IN {starts}), "
        f"count_if(last_day + INTERVAL 24 HOUR IN {starts}), count(DISTINCT last_day), "
        f"bool_or({clock_time('last_day', zone)}::TIME <> '00:00')"
    )
    end = loader.roles["period_end"]
    is_named_time = "time" in plain(end.name) or end.has_any(re.compile(r"\dT\d").search)
    return bool(
        are_all_later
        and (is_timed or abutting >= max(2, ends - 1) or (is_named_time and (abutting or not following)))
    )


def _is_monthly(column: Column) -> bool:
    spelling = spelling_of(column.sample()[0]) if column.has_values() else None
    return bool(spelling and spelling.is_month)


def _only_firsts(loader: Loader, day: str) -> bool:
    """Whether the dates are months, which spreadsheets store as their first day."""
    return bool(loader.one(f"count(DISTINCT {day}) > 2 AND bool_and(day({day}) = 1)")[0])
