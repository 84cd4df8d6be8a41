"""The transition counts of a run of windows. Each window's come from those of the window before.

Counts are whole numbers, so taking off the journeys that leave is exact. Revenue is not, so the moves into
(conversion) are always counted anew.
"""

from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.names import CONVERSION
from attribution_pipeline.core.window import Window
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.markov.counting import refuse_too_many_states, walk
from attribution_pipeline.markov.group_counts import GroupCounts
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import StoredAnalysis
from attribution_pipeline.pipeline.windows import Block

_KEYS = ["from_state", "to_state", "user_group"]


class _Counted(NamedTuple):
    """Tables of counts by group."""

    own: pa.Table
    change: pa.Table | None = None
    """If there is one, `own` has only the converting journeys."""


def running_counts(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each window's transition counts, and the same by group of users."""
    for block in stored.path_blocks([*map(stored.recipes.window, ends)]):
        orders = {window: StoredAnalysis(stored, window.last).order for window in block.windows}
        counted = stored.each(partial(_count, block, orders), pairwise([None, *block.windows]))
        rows = pa.table({})
        for order, (own, change) in zip(orders.values(), counted, strict=True):
            rows = own if change is None else _changed(rows, change, own)
            chain = GroupCounts.from_table(rows, order).chain
            refuse_too_many_states(len(chain.states) - 1, order)
            yield chain.counts(), rows


def _count(block: Block, orders: dict[Window, int], pair: tuple[Window | None, Window]) -> _Counted:
    before, window = pair

    def by_group(paths: Paths) -> pa.Table:
        return walk(paths, orders[window]).counts_by_group().table()

    if before and orders[before] == orders[window] and (change := block.change(before, window)):
        return _Counted(by_group(block.converting(window)), by_group(change))
    return _Counted(by_group(block.paths(window)))


def _changed(before: pa.Table, change: pa.Table, converting: pa.Table) -> pa.Table:
    converts = pc.field("to_state") == CONVERSION
    moves = pa.concat_tables([before, change]).filter(~converts).group_by(_KEYS, use_threads=False)
    summed = moves.aggregate([("journeys", "sum"), ("revenue", "sum")]).rename_columns(before.column_names)
    return pa.concat_tables([summed.filter(pc.field("journeys") != 0), converting.filter(converts)])
