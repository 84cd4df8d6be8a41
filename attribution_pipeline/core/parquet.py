"""How this package writes Parquet, so that files are small and quick to make."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROWS_PER_GROUP = 131_072
_TIMES = ["occurred_at", "converted_at", "ended_at", "continues"]
_ENCODINGS = {
    **dict.fromkeys(["user_id", "device_id", "event_id", "conversion_id"], "DELTA_LENGTH_BYTE_ARRAY"),
    **dict.fromkeys([*_TIMES, "touched_at.list.element"], "DELTA_BINARY_PACKED"),
    **dict.fromkeys(["path", "conversion_key"], "DELTA_BYTE_ARRAY"),
    "revenue": "PLAIN",
}
"""These suit the columns whose values seldom repeat. The others get dictionaries."""


def parquet_writer(file: Path, schema: pa.Schema) -> pq.ParquetWriter:
    repetitive = [name for name in [*schema.names, "campaigns.list.element"] if name not in _ENCODINGS]
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=repetitive,
        column_encoding=_ENCODINGS,
        write_statistics=[*repetitive, *_TIMES],  # The ranges of ids and paths would let no query skip rows.
    )
