"""The assets with a partition per day. Each yields a day and its rows, for every day asked."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.sql import Database, literal, parquet_files
from attribution_pipeline.core.window import Window, runs
from attribution_pipeline.events import spend
from attribution_pipeline.events.copies import without_copies
from attribution_pipeline.events.files import LogFile
from attribution_pipeline.events.screening import Screened, add_counts
from attribution_pipeline.journeys.cutting import cut_journeys
from attribution_pipeline.models.removal import effects_of_table
from attribution_pipeline.models.rules import RULES
from attribution_pipeline.models.splitting import ledger
from attribution_pipeline.pipeline.build import Build, Built, with_window
from attribution_pipeline.results.evidence import with_names, within
from attribution_pipeline.settings.sections import Journeys
from attribution_pipeline.warehouse import tables as t

_ROWS_PER_BATCH = 250_000
_ROWS_PER_GROUP = 5_000_000


def raw_events(build: Build, days: list[date]) -> Iterator[Built]:
    events, db, timezone = build.recipes.events, build.engine.db, build.settings.input.timezone
    for group in _in_groups(days, events.by_day):
        used = {id(file) for day in group for file in events.by_day[day]}
        log = build.intake.log(
            events, [number for number, file in enumerate(events.files) if id(file) in used]
        )
        start, end = Window(group[0], group[-1]).instants(timezone)
        log = log.then(
            "FROM",
            f"WHERE occurred_at >= make_timestamptz({start}) AND occurred_at < make_timestamptz({end})",
        )
        log, copies = without_copies(
            db, build.intake.settlement(events).apply(log), events.files, build.settings
        )
        dated = f"(SELECT {local_day('occurred_at', timezone)} AS day, * FROM {log.rows})"
        for day, rows in _each_day(db, dated, group, "position"):
            yield Built(day, rows, within(copies, Window(day, day)))


def channel_spend(build: Build, days: list[date]) -> Iterator[Built]:
    if days:
        combined = pq.ParquetFile(build.intake.spend_rows(build.recipes.spend)).read()
        has_sources = "is_visit" in build.recipes.traits.columns
        rows = spend.channel_spend(build.engine.db, combined, build.settings.channels, has_sources)
        yield from (Built(day, within(rows, Window(day, day))) for day in days)


def journeys(build: Build, days: list[date]) -> Iterator[Built]:
    reach, _ = build.recipes.traits.reach(build.settings)
    for span in runs(days, gap=reach):
        _, end = span.instants(build.settings.input.timezone)
        work = partial(_cut, build.settings.journeys, span.first, build.engine.scratch)
        parts = list(build.engine.each_batch(build.log(span), end, work))
        counts = add_counts([counts for _, counts in parts])
        cut = parquet_files(file for file, _ in parts)
        wanted = [day for day in days if day in span]
        for group in _in_groups(wanted, build.recipes.events.by_day):
            # In order of user group, so that a large window can be read a few groups at a time.
            for day, rows in _each_day(
                build.engine.db, cut, group, "user_group, file_index, file_row_number"
            ):
                yield Built(day, rows, within(counts, Window(day, day)))
        for file, _ in parts:
            file.unlink()


def conversion_credit(build: Build, days: list[date]) -> Iterator[Built]:
    settings = build.settings.model
    rules = [rule for rule in RULES if settings.wants(rule)]
    for last, same_window in groupby(days, build.recipes.ledger_window):
        group = list(same_window)
        if not (rules and last):
            yield from (Built(day, t.CONVERSION_CREDIT.schema.empty_table()) for day in group)
            continue
        stored = build.window_rows(t.REMOVAL_EFFECTS, last)
        channels = sorted(set(stored["channel_key"].to_pylist()))
        effects = effects_of_table(stored, channels)["markov"]
        spellings = build.stored_spellings(last)
        for day in group:
            rows = ledger(build.conversions([day]), channels, rules, effects, settings)
            yield Built(day, with_window(with_names(rows, spellings), build.recipes.window(last)))


def _in_groups(days: list[date], files: Mapping[date, Sequence[LogFile]]) -> list[list[date]]:
    """Runs of days that are small enough to sort in memory."""
    so_far = accumulate(sum(file.days[day].rows for file in files[day]) for day in days)
    numbered = zip((rows // _ROWS_PER_GROUP for rows in so_far), days, strict=True)
    return [[day for _, day in group] for _, group in groupby(numbered, itemgetter(0))]


def _cut(rules: Journeys, since: date, scratch: Path, events: Screened) -> tuple[Path, pa.Table]:
    file = scratch / f"{uuid4().hex}.parquet"
    # By day and in small row groups, so that reading a few days skips the rest.
    rows = cut_journeys(events, rules, since, by_day=True).table().sort_by("day")
    pq.write_table(rows, file, row_group_size=16_384, use_dictionary=False, write_statistics=["day"])
    return file, events.counts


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
