"""Rows dealt into numbered piles, a table at a time, so that each pile can then be worked on alone."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Ints, is_sorted, sort_order

Dealt = Sequence[pa.RecordBatch] | Path
"""One table's part of each pile, in memory or in a file."""


def deal(rows: pa.Table, pile: Ints, piles: int, scratch: Path | None) -> Dealt:
    """Rows keep their order, and those with a negative `pile` are left out. `scratch` gets the file."""
    if not is_sorted(pile):
        order = sort_order(pile)
        rows, pile = rows.take(order), pile[order]
    (whole,) = rows.combine_chunks().to_batches() or [pa.RecordBatch.from_pylist([], rows.schema)]
    parts = [whole[first:stop] for first, stop in pairwise(np.searchsorted(pile, range(piles + 1)))]
    if scratch is None:
        return parts
    file, options = scratch / uuid4().hex, pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(file, rows.schema, options=options) as writer:
        for part in parts:
            writer.write_batch(part)
    return file


def gather(dealt: Iterable[Dealt], pile: int) -> pa.Table:
    """All the rows of one pile."""

    def read(file: Path) -> pa.RecordBatch:
        with pa.OSFile(str(file)) as source:
            return pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(pile)

    return pa.table(pa.concat_batches([read(it) if isinstance(it, Path) else it[pile] for it in dealt]))
