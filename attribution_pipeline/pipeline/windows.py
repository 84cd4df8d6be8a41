"""Stored days of journeys -> windows' journeys and paths. A run of windows shares one query."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import renumber, sum_by
from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.core.window import Window
from attribution_pipeline.journeys.cutting import JOURNEYS_SCHEMA
from attribution_pipeline.journeys.paths import MEASURES
from attribution_pipeline.warehouse.store import Store

ROWS_PER_QUERY = 8_000_000


def journeys_of(db: Database, store: Store, window: Window) -> pa.Table:
    query = f"SELECT * EXCLUDE (first_window, last_window) FROM ({_held(store, [window])})"
    return db.sql(query).to_arrow_table().cast(JOURNEYS_SCHEMA)


def paths_of(db: Database, store: Store, windows: list[Window]) -> Iterator[pa.Table]:
    """For each window, a row per path, user group and segment. The windows are equally long, and in order."""
    stored, span = store.partitions("journeys"), Window(windows[0].first, windows[-1].last)
    count = sum(partition["rows"] for day, partition in stored.items() if day in span)
    # Groups of users are independent, and a few at a time keep the join within memory.
    step = max(1, GROUPS * ROWS_PER_QUERY // max(count, 1))
    rows = pa.concat_tables(
        db.sql(
            statement(__package__, "paths", held=_held(store, windows, first, first + step))
        ).to_arrow_table()
        for first in range(0, GROUPS, step)
    )
    if len(windows) == 1:
        yield rows.drop_columns(["first_window", "last_window"])
        return
    texts = rows["path"].cast(pa.large_string()).combine_chunks().dictionary_encode()
    # In order of path, a window's file is two fifths smaller.
    names, code = texts.dictionary.sort(), pc.rank(texts.dictionary).take(texts.indices).to_numpy() - 1
    segments = rows["segments"].combine_chunks().dictionary_encode(null_encoding="encode")
    shape = (len(names), GROUPS, len(segments.dictionary))
    key = (code.astype(np.int64) * GROUPS + rows["user_group"].to_numpy()) * shape[2]
    cells, cell = renumber(key + segments.indices.to_numpy(), int(np.prod(shape)))
    first, last, *measures = (rows[name].to_numpy() for name in ("first_window", "last_window", *MEASURES))
    del rows
    for window in windows:
        number = (window.last - windows[0].last).days
        held = np.flatnonzero((first <= number) & (number <= last))
        present, place = renumber(cell[held], len(cells))
        rest, segment = np.divmod(cells[present], shape[2])
        path, group = np.divmod(rest, GROUPS)
        totals = {
            name: sum_by(place, it[held], len(present)) for name, it in zip(MEASURES, measures, strict=True)
        }
        keys = {"path": names.take(path), "user_group": group.astype(np.int8)}
        yield pa.table(keys | {"segments": segments.dictionary.take(segment)} | totals)


def _held(store: Store, windows: list[Window], first_group: int = 0, end_group: int = GROUPS) -> str:
    days = store.relation("journeys", Window(windows[0].first, windows[-1].last).days())
    return statement(
        __package__,
        "held_by_windows",
        days=f"(FROM {days} WHERE user_group >= {first_group} AND user_group < {min(end_group, GROUPS)})",
        first_end=literal(windows[0].last),
        window_days=len(windows[0]),
        windows=(windows[-1].last - windows[0].last).days + 1,
    )
