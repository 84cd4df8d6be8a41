"""The two passes over the events, each of which hands its rows over a day at a time."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from attribution_pipeline.analysis.evidence import within
from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.goal_column import with_goal
from attribution_pipeline.core.sql import Database, literal, parquet_files
from attribution_pipeline.core.window import Window, runs
from attribution_pipeline.events.copies import without_copies
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.screening import Screened, add_counts
from attribution_pipeline.journeys.cutting import cut_journeys
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.warehouse.file_cache import FileCache

_ROWS_PER_BATCH = 250_000
_ROWS_PER_GROUP = 5_000_000


def events_by_day(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each day's settled rows, and the totals of those that another file supplies."""
    events, db, timezone = stored.recipes.inputs.events, stored.engine.db, stored.settings.input.timezone
    cache = FileCache(stored.recipes.project)
    for group in _in_groups(days, events.by_day):
        used = {id(file) for day in group for file in events.by_day.get(day, ())}
        # Days with no rows still need a file, to have the columns.
        log = cache.log(
            events, [number for number, file in enumerate(events.files) if id(file) in used] or [0]
        )
        start, end = (f"make_timestamptz({it})" for it in Window(group[0], group[-1]).instants(timezone))
        log = cache.settlement(events).apply(
            log.then("FROM", f"WHERE occurred_at >= {start} AND occurred_at < {end}")
        )
        log, copies = without_copies(db, log, events.files, stored.settings)
        dated = f"(SELECT {local_day('occurred_at', timezone)} AS day, * FROM {log.rows})"
        for day, rows in _each_day(db, dated, group, "position"):
            yield rows, within(copies, Window(day, day))


def journeys_by_day(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each day's journeys, and the counts of its events."""
    settings, traits = stored.settings, stored.recipes.traits
    reach, _ = traits.reach(settings)
    for span in runs(days, gap=reach):
        _, end = span.instants(settings.input.timezone)
        work = partial(_cut, settings, traits, span.first, stored.engine.scratch)
        log = stored.log_with_customers(span) if traits.tells_new_customers(settings) else stored.log(span)
        parts = list(stored.engine.each_batch(log, settings.goal_names, end, work))
        counts = pa.concat_tables(
            with_goal(add_counts([it.counts for it in parts if it.goal == goal]), goal)
            for goal in settings.goal_names
        )
        cut = parquet_files(it.file for it in parts)
        for group in _in_groups([day for day in days if day in span], stored.recipes.inputs.events.by_day):
            # In order of user group, so that a large window can be read a few groups at a time.
            for day, rows in _each_day(
                stored.engine.db, cut, group, "user_group, file_index, file_row_number"
            ):
                yield rows, within(counts, Window(day, day))
        for part in parts:
            part.file.unlink()


def _in_groups(days: list[date], files: Mapping[date, Sequence[LogFile]]) -> list[list[date]]:
    """Runs of days that are small enough to sort in memory."""
    so_far = accumulate(sum(file.days[day].rows for file in files.get(day, ())) for day in days)
    numbered = zip((rows // _ROWS_PER_GROUP for rows in so_far), days, strict=True)
    return [[day for _, day in group] for _, group in groupby(numbered, itemgetter(0))]


class _Cut(NamedTuple):
    """One goal's journeys of one batch of users."""

    goal: GoalName
    file: Path
    counts: pa.Table


def _cut(settings: Settings, traits: Traits, since: date, scratch: Path, events: Screened) -> _Cut:
    file = scratch / f"{uuid4().hex}.parquet"
    # By day and in small row groups, so that reading a few days skips the rest.
    rows = cut_journeys(events, settings, traits, since, by_day=True).table().sort_by("day")
    pq.write_table(rows, file, row_group_size=16_384, use_dictionary=False, write_statistics=["day"])
    return _Cut(events.goal, file, events.counts)


def _each_day(db: Database, rows: str, days: Sequence[date], order: str) -> Iterator[tuple[date, pa.Table]]:
    """Sorts the days' rows, and hands them over a day at a time."""
    listed = [*map(literal, days)]
    wanted = f"day BETWEEN {listed[0]} AND {listed[-1]} AND day IN ({', '.join(listed)})"
    query = f"FROM {rows} WHERE {wanted} ORDER BY day, {order}"
    reader = db.sql(query).to_arrow_reader(_ROWS_PER_BATCH)
    batch = next(reader, None)
    for day in days:
        held = []
        while batch is not None:
            count = pc.sum(pc.equal(batch["day"], day), min_count=0).as_py()
            held.append(batch[:count])
            if count < len(batch):
                batch = batch[count:]
                break
            batch = next(reader, None)
        yield day, pa.Table.from_batches(held, reader.schema)
