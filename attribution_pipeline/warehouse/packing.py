"""How a table's rows are laid out in Parquet, so that they take little room.

Times would be two thirds of the journeys. Most logs give whole seconds, and Parquet has no such unit, so a
file counts its times in ticks: the longest step that loses nothing. A touch at its journey's end is null.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.parquet import ROWS_PER_GROUP, parquet_writer

_IN_TICKS, _TICK = ("ended_at", "continues", "touched_at"), "microseconds_per_tick"
_TICKS = (1_000_000, 1_000, 1)


def write_packed(rows: pa.Table, file: Path) -> None:
    rows = _in_ticks(rows) if _has_ticks(rows.schema) else rows
    # Conversions come first and get row groups of their own, since most assets read only those.
    first = pc.index(rows["converted"], False).as_py() if "converted" in rows.column_names else -1
    with parquet_writer(file, rows.schema) as writer:
        for part in (rows[:first], rows[first:]) if first > 0 else (rows,):
            writer.write_table(part, ROWS_PER_GROUP)


def packed_names(schema: pa.Schema) -> list[str]:
    return [*schema.names, *[_TICK] * _has_ticks(schema)]


def unpacked(files: str, schema: pa.Schema) -> str:
    """SQL for the table's rows, from that for its files. Every DuckDB since 1.0 can run it."""
    if not _has_ticks(schema):
        return files

    time = f"to_timestamp({{}} * {_TICK} / 1e6)".format
    times = (
        f"{time('ended_at')} AS ended_at, {time('continues')} AS continues, "
        f"[{time('coalesce(it, ended_at)')} FOR it IN touched_at] AS touched_at"
    )
    return f"(SELECT * EXCLUDE ({_TICK}) REPLACE ({times}) FROM {files})"


def _has_ticks(schema: pa.Schema) -> bool:
    return {*_IN_TICKS} <= {*schema.names}


def _in_ticks(rows: pa.Table) -> pa.Table:
    ended, continues, lists = (rows[name].combine_chunks() for name in _IN_TICKS)
    ended, continues, touched = (it.view(pa.int64()) for it in (ended, continues, lists.flatten()))
    every = np.concatenate([it.fill_null(0).to_numpy() for it in (ended, continues, touched)])
    tick = next(it for it in _TICKS if np.array_equal(every // it * it, every))
    offsets = lists.offsets.to_numpy() - lists.offsets[0].as_py()
    is_end = touched.to_numpy() == np.repeat(ended.to_numpy(), np.diff(offsets))
    touched = pa.LargeListArray.from_arrays(offsets, pa.array(touched.to_numpy() // tick, mask=is_end))
    for name, ticks in zip(
        _IN_TICKS, (pc.divide(ended, tick), pc.divide(continues, tick), touched), strict=True
    ):
        rows = rows.set_column(rows.column_names.index(name), name, ticks)
    return rows.append_column(_TICK, pa.repeat(tick, len(rows)))
