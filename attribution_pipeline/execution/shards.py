"""Rows dealt into Parquet shards by a hash of their id. Users are independent, so shards are too."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from tempfile import mkdtemp

from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.events.labelling import LABELLED_COLUMNS, Labelled
from attribution_pipeline.settings.sections import Compute

Shards = dict[int, list[Path]]
WITHIN_A_PROCESS, ACROSS_MACHINES = "hash", "md5_number_lower"
"""DuckDB's own hash is quicker, but workers with different releases would not agree on it."""
_MOST_ROWS = 25_000_000
_BYTES_TO_SORT_A_ROW = 150


def shards_needed(rows: int, compute: Compute) -> int:
    """Enough shards to sort each in memory. A sort that spills is slower, and overshoots DuckDB's limit."""
    return ceil(rows / min(_MOST_ROWS, (compute.database_bytes or float("inf")) / _BYTES_TO_SORT_A_ROW))


def scatter(
    rows: str, ids: Sequence[str], hash_function: str, count: int, scratch: Path, db: Database
) -> Shards:
    """Deals the rows into shards in a new folder. A row goes by the first of the `ids` that it has."""
    folder = Path(mkdtemp(dir=scratch))
    shard = f"{hash_function}(coalesce({', '.join(ids)}, epoch_us(occurred_at)::VARCHAR)) % {count} AS shard"
    options = "FORMAT parquet, PARTITION_BY shard, DICTIONARY_SIZE_LIMIT 0, WRITE_BLOOM_FILTER false"
    db.execute(f"COPY (SELECT *, {shard} FROM {rows}) TO {literal(folder)} ({options})")
    return {int(it.name.removeprefix("shard=")): sorted(it.iterdir()) for it in sorted(folder.iterdir())}


def scatter_users(labelled: Labelled, hash_function: str, count: int, scratch: Path, db: Database) -> Shards:
    rows = f"(SELECT {', '.join([*LABELLED_COLUMNS, *labelled.extras])} FROM {labelled.rows})"
    return scatter(rows, ["user_id"], hash_function, count, scratch, db)
