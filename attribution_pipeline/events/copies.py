"""Counting each event once, however many exports hold it."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.sql import (
    Database,
    literal,
    parquet_files,
    scratch_folder,
    statement,
    write_unless_empty,
)
from attribution_pipeline.events.log import Log, with_all_columns
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.outcomes import COPY
from attribution_pipeline.events.settling import register_exports
from attribution_pipeline.settings import Settings

COPIES_SCHEMA = pa.schema({"day": pa.date32(), "rows": pa.int64(), "revenue": pa.float64()})


def without_copies(
    db: Database, log: Log, files: Sequence[LogFile], settings: Settings
) -> tuple[Log, pa.Table]:
    """The settled log less the rows that another of the files supplies, and those rows' totals by day."""
    traits, day = log.traits, local_day("occurred_at", settings.input.timezone)
    rows = with_all_columns(log.rows, traits.columns, "file", "position")
    found = [f"SELECT position FROM {rows} WHERE left_out[1] = {literal(COPY)}"] * (
        traits.has_orders and len(files) > 1
    )
    if _may_share_rows(db, log, files):
        register_exports(db, files)
        # A false flag and a missing flag must compare as equal.
        flags = ("is_", "date_", "starts_", "resumes_")
        values = [f"{name} IS TRUE" if name.startswith(flags) else name for name in traits.columns]
        # One export may know only the user, and the next one the device too.
        both = "unnest(list_distinct([coalesce(visitor, ''), user_id]))"
        query = statement(
            __package__,
            "copies",
            rows=rows,
            day=day,
            ids=both if traits.has_logins else "coalesce(visitor, '')",
            values=", ".join(values),
            corrects=settings.input.corrections,
            COPY=literal(COPY),
        )
        found.append(f"({query})")
    copies = Path(mkdtemp(dir=scratch_folder(db)), "copies.parquet")
    if found:
        write_unless_empty(db, " UNION ALL ".join(found), copies)
    if not copies.exists():
        return log, COPIES_SCHEMA.empty_table()
    totals = db.sql(f"""
        SELECT {day} AS day, count(*) AS rows, coalesce(fsum(revenue), 0) AS revenue
        FROM {rows} SEMI JOIN {parquet_files([copies])} USING (position) GROUP BY ALL ORDER BY ALL
    """).to_arrow_table()
    return log.then("FROM", f"ANTI JOIN {parquet_files([copies])} USING (position)"), totals.cast(
        COPIES_SCHEMA
    )


def _may_share_rows(db: Database, log: Log, files: Sequence[LogFile]) -> bool:
    """Whether two files of one kind overlap in time. A log and an order list have no rows in common."""
    present = files if log.numbers is None else [files[it] for it in log.numbers]
    days = [(file.reading.role, day) for file in present for day in file.days]
    if len(set(days)) == len(days):
        return False
    if "event_id" in log.traits.columns:  # A later export may have corrected an event's time.
        return True
    spans = db.execute(
        f"SELECT epoch_us(min(occurred_at)), epoch_us(max(occurred_at)), file FROM {log.rows} GROUP BY file"
    ).fetchall()
    in_order = sorted((files[file].reading.role, first, last) for first, last, file in spans)
    return any(
        role == next_role and last >= first for (role, _, last), (next_role, first, _) in pairwise(in_order)
    )
