"""Stored tables, read back as what the stages take."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import TypeVar

import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import threads_of
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.core.window import Window, describe_days
from attribution_pipeline.events.log import Log
from attribution_pipeline.events.sampling import MAX_EVENTS, Sample
from attribution_pipeline.events.screening import Screened
from attribution_pipeline.execution import Engine
from attribution_pipeline.journeys.cutting import JOURNEYS_SCHEMA
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.models import time_to_event
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.windows import ROWS_PER_QUERY, journeys_of, paths_of
from attribution_pipeline.results.evidence import Evidence, spelling_days, spellings_of
from attribution_pipeline.results.reconciliation import reconcile_log
from attribution_pipeline.results.spend import Spend
from attribution_pipeline.warehouse import tables as t
from attribution_pipeline.warehouse.sources import read_with
from attribution_pipeline.warehouse.store import Store
from attribution_pipeline.warehouse.tables import Table

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Reader:
    store: Store
    recipes: Recipes
    engine: Engine

    def require(self, needed: Mapping[Table, list[date]], asked: list[date]) -> None:
        """Dagster does not know whether upstream partitions exist, let alone whether they are current."""
        recipes, problems = self.recipes, []
        for table, sources in ((t.RAW_EVENTS, recipes.events), (t.CHANNEL_SPEND, recipes.spend)):
            if (table is t.RAW_EVENTS or table in needed) and sources.read_with != read_with(
                recipes.settings
            ):
                problems.append(f"{table.name} for {describe_days(asked)}")
        for table, days in needed.items() if not problems else ():
            if stale := recipes.stale(self.store, table, days):
                problems.append(f"{table.name} for {describe_days(stale)}")
        if problems:
            raise InputError(
                f"Missing or out of date: {'; '.join(problems)}. Run `attribution refresh` or the "
                "refresh_everything job, or materialize the upstream assets too."
            )

    def each(self, work: Callable[[T], R], windows: Sequence[T]) -> Iterator[R]:
        """Several windows at a time, unless memory is limited."""
        threads = 1 if self.recipes.settings.compute.memory_limit else threads_of(self.engine.db)
        return in_threads(work, windows, threads)

    def window_rows(self, table: Table, last: date) -> pa.Table:
        return self.store.read(table, [last]).drop_columns(["window_start", "window_end"])

    def stored_paths(self, last: date) -> Paths:
        paths = Paths.from_table(self.window_rows(t.PATHS, last))
        pa.default_memory_pool().release_unused()  # Arrow would keep memory that numpy cannot use.
        return paths

    def log(self, window: Window) -> Log:
        """The events that the window's journeys are cut from."""
        files = self.store.files(t.RAW_EVENTS, self.recipes.raw_days(window))
        return Log.as_settled(files, self.recipes.traits)

    def journeys(self, window: Window) -> pa.Table:
        return journeys_of(self.engine.db, self.store, window)

    def conversions(self, days: list[date]) -> pa.Table:
        query = f"FROM {self.store.relation(t.JOURNEYS, days)} WHERE converted"
        with self.engine.db.cursor() as db:  # Windows are worked in threads, and each needs its own.
            return db.sql(query).to_arrow_table().cast(JOURNEYS_SCHEMA)

    def paths(self, windows: list[Window]) -> Iterator[pa.Table]:
        for block in self._blocks(windows, self.recipes.days_in, ROWS_PER_QUERY):
            yield from paths_of(self.engine.db, self.store, block)

    def spellings(self, window: Window) -> dict[str, str]:
        settings = self.recipes.settings
        return spellings_of(self.counts(spelling_days(window, settings)), window, settings)

    def stored_spellings(self, last: date) -> dict[str, str]:
        return {row["channel_key"]: row["channel"] for row in self.window_rows(t.CHANNELS, last).to_pylist()}

    def counts(self, window: Window) -> pa.Table:
        return self.store.read(t.EVENT_COUNTS, window.days())

    def timings(self, windows: list[Window]) -> Iterator[pa.Table]:
        """Each window's timing model. Neighbours share a pass over the events."""
        settings = self.recipes.settings
        for block in self._blocks(windows, self.recipes.raw_days, MAX_EVENTS):
            span = Window(block[0].first, block[-1].last)
            work = partial(Screened.sample, since=time_to_event.first_instant(span, settings))
            _, end = span.instants(settings.input.timezone)
            sample = sum(self.engine.each_batch(self.log(span), end, work), Sample([]))
            timelines, share = sample.timelines(), sample.share
            del sample
            yield from self.each(partial(time_to_event.fit, timelines, share, settings=settings), block)

    def evidence(
        self, window: Window, paths: Paths, spellings: dict[str, str], timing: pa.Table | None
    ) -> Evidence:
        recipes, counts = self.recipes, self.counts(window)
        days = [*recipes.spend.digests]
        spent, span = (
            self.store.read(t.CHANNEL_SPEND, window.days()),
            Window(days[0], days[-1]) if days else None,
        )
        spend = Spend.of(spent, paths.channels, counts, window, span)
        if recipes.has_undated_spend:
            problem = "Spend without dates cannot be shared out over a project's windows. Add a date column."
            spend = replace(
                spend, problem=problem, gaps=dict.fromkeys(spend.amounts, "some spend has no dates")
            )
        return Evidence(
            paths=paths,
            spellings=spellings,
            readings=[file.reading for file in (*recipes.events.files, *recipes.spend.files)],
            reconciliation=reconcile_log(
                recipes.events.files, counts, self.store.read(t.COPIES, window.days()), window
            ),
            spend=spend,
            remarks=[*recipes.events.remarks, *recipes.spend.remarks],
            counts=counts,
            coverage=recipes.coverage(window),
            conversions=self.conversions(window.days()),
            timing=timing,
        )

    def _blocks(
        self, windows: list[Window], days_read: Callable[[Window], list[date]], most_events: int
    ) -> list[list[Window]]:
        """Neighbours that can be worked together, as far as memory allows."""
        stored = self.store.partitions(t.RAW_EVENTS)
        blocks: list[list[Window]] = []
        for window in windows:
            days = days_read(Window(blocks[-1][0].first, window.last)) if blocks else []
            if blocks and sum(stored[day]["rows"] for day in days) <= most_events:
                blocks[-1].append(window)
            else:
                blocks.append([window])
        return blocks
