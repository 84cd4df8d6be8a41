"""Stored days of journeys -> windows' journeys and paths. A run of windows shares one query."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Bools, Ints
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.sql import Database, literal, statement, threads_of
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.core.window import Window
from attribution_pipeline.journeys.cutting import JOURNEYS_SCHEMA
from attribution_pipeline.journeys.paths import MEASURES, Paths
from attribution_pipeline.warehouse.journey_queries import continued_journeys, summed_paths
from attribution_pipeline.warehouse.store import Store

ROWS_PER_QUERY = 8_000_000
_ROWS_PER_BATCH = 250_000


def journeys_of(db: Database, store: Store, window: Window) -> pa.Table:
    query = f"SELECT * EXCLUDE (first_window, last_window) FROM {_held(store, [window])}"
    return db.sql(query).to_arrow_table().cast(JOURNEYS_SCHEMA)


def path_rows(db: Database, store: Store, window: Window) -> pa.Table:
    """A row per path, user group and segment."""
    return pa.concat_tables(db.sql(query).to_arrow_table() for query in _summed(store, window))


@dataclass(frozen=True)
class Block:
    """The paths of windows that are equally long and in order. Each journey is held once."""

    windows: list[Window]
    every: Paths
    first: Ints
    """For each entry of the shares, the first window that holds it, in days since the block's first."""
    last: Ints

    @classmethod
    def read(cls, db: Database, store: Store, windows: list[Window], is_stored: bool) -> Self:
        """`is_stored` says that there is one window, and that the table `paths` has it."""
        queries: Iterable[str]
        if is_stored:
            queries = [
                "SELECT *, 0 AS first_window, 0 AS last_window FROM "
                f"{store.relation('paths', [windows[0].last])}"
            ]
        elif windows[1:]:  # Few journeys share both a path and a run of windows, so they are not summed.
            measures = "converted::DOUBLE AS conversions, revenue, (NOT converted)::DOUBLE AS non_conversions"
            columns = f"path, user_group, segments, {measures}, first_window, last_window"
            queries = [f"SELECT {columns} FROM {_held(store, windows)}"]
        else:
            queries = _summed(store, windows[0])

        def batches() -> Iterator[pa.Table]:
            for query in queries:
                reader = db.sql(query).to_arrow_reader(_ROWS_PER_BATCH)
                yield reader.schema.empty_table()  # There must be a part even if there are no journeys.
                yield from map(pa.table, reader)

        def parsed(rows: pa.Table) -> tuple[Paths, Ints, Ints]:
            narrow = np.min_scalar_type((windows[-1].last - windows[0].last).days)
            first, last = (rows[it].to_numpy().astype(narrow) for it in ("first_window", "last_window"))
            return Paths.from_table(rows), first, last

        parts, first, last = zip(*in_threads(parsed, batches(), threads_of(db)), strict=True)
        return cls(
            windows, Paths.merge(parts, distinct=not windows[1:]), np.concatenate(first), np.concatenate(last)
        )

    def paths(self, window: Window) -> Paths:
        if not self.windows[1:]:
            return self.every
        return Paths.merge([self.every.of_entries(np.flatnonzero(self._holds(window)))])

    def converting(self, window: Window) -> Paths:
        return self.every.of_entries(self._converting[self._holds(window)[self._converting]])

    def change(self, before: Window, window: Window) -> Paths | None:
        """The journeys that enter, and those that leave with negative outcomes. None if most do."""
        held = self._holds(window)
        entries = np.flatnonzero(held != self._holds(before))
        if 2 * len(entries) > np.count_nonzero(held):
            return None
        paths, sign = self.every.of_entries(entries), np.where(held[entries], 1, -1)
        signed = {name: getattr(paths.shares, name) * sign for name in MEASURES}
        return Paths.of_shares(paths.steps, replace(paths.shares, **signed), paths.segments)

    @cached_property
    def _converting(self) -> Ints:
        return np.flatnonzero(self.every.shares.conversions)

    def _holds(self, window: Window) -> Bools:
        number = (window.last - self.windows[0].last).days
        return (self.first <= number) & (self.last >= number)


def _summed(store: Store, window: Window) -> Iterator[str]:
    count = sum(partition["rows"] for day, partition in store.partitions("journeys").items() if day in window)
    # Groups of users are independent, and a few at a time keep the join within memory.
    step = max(1, GROUPS * ROWS_PER_QUERY // max(count, 1))
    for first in range(0, GROUPS, step):
        summed = summed_paths(_held(store, [window], first, first + step), "first_window, last_window")
        yield f"SELECT * EXCLUDE (goal) FROM {summed}"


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
