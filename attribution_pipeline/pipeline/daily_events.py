"""The cached files' rows, settled and handed over a day at a time."""

from collections.abc import Iterator, Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.evidence import within
from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.copies import without_copies
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.warehouse.file_cache import FileCache

_ROWS_PER_BATCH = 250_000
_ROWS_PER_SORT = 5_000_000


def events_by_day(stored: Stored, days: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each day's settled rows, and the totals of those that another file supplies."""
    events, db, timezone = stored.recipes.inputs.events, stored.engine.db, stored.settings.input.timezone
    cache = FileCache(stored.recipes.project)
    for group in events.in_runs(days, _ROWS_PER_SORT):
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
        for day, rows in _each_day(db, dated, group):
            yield rows, within(copies, Window(day, day))


def _each_day(db: Database, rows: str, days: Sequence[date]) -> Iterator[tuple[date, pa.Table]]:
    """Sorts the days' rows, and hands them over a day at a time."""
    listed = [*map(literal, days)]
    wanted = f"day BETWEEN {listed[0]} AND {listed[-1]} AND day IN ({', '.join(listed)})"
    query = f"FROM {rows} WHERE {wanted} ORDER BY day, position"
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
