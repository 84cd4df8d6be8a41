from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.events.copies import COPIES_SCHEMA
from attribution_pipeline.events.log import LOG_SCHEMA, SPENT_COLUMNS
from attribution_pipeline.pipeline.asset import Caution, Preview, asset
from attribution_pipeline.pipeline.daily_events import events_by_day
from attribution_pipeline.pipeline.partitions import EVENT_DAYS
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.reports import unreported_days
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.warehouse.store import Table


def every_row_is_read(recipes: Recipes) -> Iterator[str]:
    """No row is quarantined, and no file beside the inputs is skipped."""
    for file in recipes.inputs.files:
        if rows := file.reading.quarantined:
            first = rows[0]["line"]
            yield f"{file.name}: {len(rows):,} quarantined, first at line {first}. See the quarantine view."
    yield from (f"{name} is not read: it is {reason}." for name, reason in recipes.inputs.skipped.items())


def every_day_is_reported(recipes: Recipes) -> Iterator[str]:
    """No events lie after schedule.end, in the future, or far from all the others."""
    return unreported_days(recipes)


@asset(
    pa.schema([("day", pa.date32()), *(column for column in LOG_SCHEMA if column.name not in SPENT_COLUMNS)]),
    partitions=EVENT_DAYS,
    code_version=3,
    reads_files=True,
    also_depends_on=lambda recipes, day: recipes.inputs.events.digests.get(day),
    companions=[
        Table("copied_rows", "One row per day: the rows that another file holds too.", COPIES_SCHEMA)
    ],
    cautions=[Caution(every_row_is_read), Caution(every_day_is_reported)],
    preview=Preview(["is_conversion", "goal_event"], ["revenue"]),
    is_heavy=True,
)
def raw_events(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """One row per event in the input files, typed. A row that several files hold is there once."""
    return events_by_day(stored, days)
