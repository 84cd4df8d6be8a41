"""Stops a refresh that would lose stored history to a deleted, cut or rolling file."""

from collections.abc import Iterator, Sequence
from datetime import date

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, parquet_files, statement
from attribution_pipeline.core.window import Window
from attribution_pipeline.settings.sources import ROLES
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.input_files import InputFile, InputRecord

MOST_LOST = 0.01
_LISTED_DAYS = 40
_Losses = dict[str, Sequence[float | None]]
"""What is lost, and what there was, of each measure."""


def refuse_removals(
    cache: FileCache, stored: InputRecord, present: InputRecord, timezone: str, db: Database
) -> None:
    lines = []
    for role in ROLES:
        before, after = ([it for it in side.files if it.role == role] for side in (stored, present))
        for file, day, losses in _losses(db, cache, before, after, timezone):
            if told := [
                f"{lost:,.0f} of {had:,.0f} {name}"
                for name, (lost, had) in losses.items()
                if lost and had and lost > MOST_LOST * had
            ]:
                lines.append(f"  {day}: {', '.join(told)} of {file.name}")
    if lines:
        more = [f"  and {len(lines) - _LISTED_DAYS:,} more days"] * (len(lines) > _LISTED_DAYS)
        raise InputError(
            "\n".join(
                [
                    f"Stored days would lose over {MOST_LOST:.0%} of what a file gave, so nothing changed:",
                    *lines[:_LISTED_DAYS],
                    *more,
                    "If they should go, run `attribution refresh --accept-removals`. If the exports roll or "
                    "rotate, set input.keep_history = true, which keeps every version of a file as an input.",
                ]
            )
        )


def _losses(
    db: Database, cache: FileCache, before: list[InputFile], after: list[InputFile], timezone: str
) -> Iterator[tuple[InputFile, date, _Losses]]:
    """Each file is weighed on its own, so that a small one cannot hide behind a large one."""
    held = {file.content for file in after}
    unchanged = {(day, totals.digest) for file in after for day, totals in file.days.items()}
    changed = [
        (it, day)
        for it in before
        if it.content not in held
        for day, totals in it.days.items()
        if (day, totals.digest) not in unchanged
    ]
    if not changed:
        return
    gone = list({id(file): file for file, _ in changed}.values())
    if not all(cache.rows_of(file).exists() for file in gone):
        # The cache was cleared, so only the numbers of rows can be compared.
        for file, day in changed:
            had, has = (sum(it.days[day].rows for it in side if day in it.days) for side in (before, after))
            yield file, day, {"rows": (had - has, file.days[day].rows)}
        return
    role, days = gone[0].role, [day for _, day in changed]
    span = Window(min(days), max(days)).widened(1, 1)
    nearby = [it for it in after if role == "conversions" or any(day in span for day in it.days)]
    files = parquet_files(map(cache.rows_of, gone + nearby))
    query = statement(__package__, "removals", files=files, gone=len(gone), **_measures(role, timezone))
    for number, day, losses in db.execute(query).fetchall():
        if day in span:
            yield gone[number], day, losses


def _measures(role: str, timezone: str) -> dict[str, str]:
    """A corrected value is no loss, so rows are told apart by user and time, and listed orders by id."""
    if role == "spend":
        return {
            "day": "day",
            "row": "day, channel, source, medium, coalesce(campaign_id, campaign)",
            "sells": "false",
            "amount": "spend",
        }
    row = "lower(coalesce(device_id, user_id)), occurred_at, is_conversion"
    row = f"coalesce(conversion_id, concat({row}))" if role == "conversions" else row
    return {
        "day": local_day("occurred_at", timezone),
        "row": row,
        "sells": "is_conversion",
        "amount": "revenue",
    }
