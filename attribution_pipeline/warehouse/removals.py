"""Stops a refresh that would lose stored history to a deleted, cut or rolling file."""

from collections.abc import Iterator
from datetime import date

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, parquet_files, statement
from attribution_pipeline.core.window import Window
from attribution_pipeline.warehouse.intake import Intake
from attribution_pipeline.warehouse.sources import SourceFile, Sources

MOST_LOST = 0.01
_LISTED_DAYS = 40


def refuse_removals(
    db: Database, intake: Intake, changes: list[tuple[Sources, Sources]], timezone: str
) -> None:
    """`changes` has the stored and the present sources of each kind."""
    lines = [line for stored, present in changes for line in _losses(db, intake, stored, present, timezone)]
    if lines:
        more = [f"  and {len(lines) - _LISTED_DAYS:,} more days"] * (len(lines) > _LISTED_DAYS)
        raise InputError(
            "\n".join(
                [
                    f"Stored days would lose over {MOST_LOST:.0%} of their rows, so nothing was changed:",
                    *lines[:_LISTED_DAYS],
                    *more,
                    "If they should go, run `attribution refresh --accept-removals`. If the exports roll or "
                    "rotate, set input.keep_history = true, which keeps every version of a file as an input.",
                ]
            )
        )


def _losses(db: Database, intake: Intake, stored: Sources, present: Sources, timezone: str) -> Iterator[str]:
    held = {file.content for file in present.files}
    gone = [file for file in stored.files if file.content not in held]
    unchanged = {(day, totals.digest) for file in present.files for day, totals in file.days.items()}
    days = sorted(
        {day for it in gone for day, totals in it.days.items() if (day, totals.digest) not in unchanged}
    )
    if not days:
        return
    span = Window(days[0], days[-1]).widened(1, 1)
    before, after = (
        [it for it in side.files if any(day in span for day in it.days)] for side in (stored, present)
    )
    if all(intake.rows_of(file).exists() for file in before):
        is_spend = gone[0].role == "spend"
        query = statement(
            __package__,
            "removals",
            files=parquet_files(map(intake.rows_of, before + after)),
            stored=len(before),
            day="day" if is_spend else local_day("occurred_at", timezone),
            # A corrected value is no loss, so rows are told apart by whose they are and when.
            row="channel, source, medium, campaign"
            if is_spend
            else "coalesce(device_id, user_id), occurred_at",
            first=literal(span.first),
            last=literal(span.last),
        )
        counts = db.execute(query).fetchall()
    else:  # The cache was cleared, so only the numbers of rows can be compared.
        counts = [(day, _rows(before, day), _rows(before, day) - _rows(after, day)) for day in days]
    for day, rows, lost in counts:
        names = [f"{file.name} had {file.days[day].rows:,}" for file in gone if day in file.days]
        if names and lost > MOST_LOST * rows:
            yield f"  {day}: {lost:,} of {rows:,} rows ({', '.join(names)})"


def _rows(files: list[SourceFile], day: date) -> int:
    return sum(file.days[day].rows for file in files if day in file.days)
