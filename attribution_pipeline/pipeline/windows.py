"""Stored days of journeys -> windows' journeys and paths. A run of windows shares one query."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.core.window import Window
from attribution_pipeline.journeys.cutting import JOURNEYS_SCHEMA
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.warehouse.journey_queries import continued_journeys, summed_paths
from attribution_pipeline.warehouse.store import Store

ROWS_PER_QUERY = 8_000_000


def journeys_of(db: Database, store: Store, window: Window) -> pa.Table:
    query = f"SELECT * EXCLUDE (first_window, last_window) FROM {_held(store, [window])}"
    return db.sql(query).to_arrow_table().cast(JOURNEYS_SCHEMA)


def path_rows(db: Database, store: Store, windows: list[Window]) -> pa.Table:
    """A row per path, user group, segment and run of the windows, which are equally long and in order."""
    stored, span = store.partitions("journeys"), Window(windows[0].first, windows[-1].last)
    count = sum(partition["rows"] for day, partition in stored.items() if day in span)
    # Groups of users are independent, and a few at a time keep the join within memory.
    step = max(1, GROUPS * ROWS_PER_QUERY // max(count, 1))
    queries = (
        summed_paths(_held(store, windows, first, first + step), "first_window, last_window")
        for first in range(0, GROUPS, step)
    )
    return pa.concat_tables(db.sql(f"SELECT * EXCLUDE (goal) FROM {it}").to_arrow_table() for it in queries)


def paths_of(db: Database, store: Store, windows: list[Window]) -> Iterator[Callable[[], Paths]]:
    """For each window, a function that picks its paths from those of them all. Each path is parsed once."""
    rows = path_rows(db, store, windows)
    first, last, every = (
        rows["first_window"].to_numpy(),
        rows["last_window"].to_numpy(),
        Paths.from_table(rows),
    )
    del rows
    pa.default_memory_pool().release_unused()  # Arrow would keep memory that numpy cannot use.

    def pick(window: Window) -> Paths:
        number = (window.last - windows[0].last).days
        return (
            every.of_entries(np.flatnonzero((first <= number) & (number <= last))) if windows[1:] else every
        )

    return (partial(pick, window) for window in windows)


def _held(store: Store, windows: list[Window], first_group: int = 0, end_group: int = GROUPS) -> str:
    days = store.relation("journeys", Window(windows[0].first, windows[-1].last).days())
    some = f"(FROM {days} WHERE user_group >= {first_group} AND user_group < {min(end_group, GROUPS)})"
    ends = {"first_end": literal(windows[0].last), "last_end": literal(windows[-1].last)}
    held = statement(
        __package__,
        "held_by_windows",
        continued=continued_journeys(some),
        window_days=len(windows[0]),
        **ends,
    )
    return f"({held})"
