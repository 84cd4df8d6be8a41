"""Rows dealt into Parquet shards by a hash of their id. Users are independent, so shards are too."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from attribution_pipeline.core.sql import Database, literal

Shards = dict[int, list[Path]]


def scatter(rows: str, ids: Sequence[str], count: int, scratch: Path, db: Database) -> Shards:
    """Deals the rows into shards in a new folder. A row goes by the first of the `ids` that it has."""
    folder = Path(mkdtemp(dir=scratch))
    # DuckDB's own hash is quicker, but workers with different releases would not agree on it.
    shard = f"md5_number_lower(coalesce({', '.join(ids)}, epoch_us(occurred_at)::VARCHAR)) % {count} AS shard"
    options = "FORMAT parquet, PARTITION_BY shard, DICTIONARY_SIZE_LIMIT 0, WRITE_BLOOM_FILTER false"
    db.execute(f"COPY (SELECT *, {shard} FROM {rows}) TO {literal(folder)} ({options})")
    return {int(it.name.removeprefix("shard=")): sorted(it.iterdir()) for it in sorted(folder.iterdir())}
