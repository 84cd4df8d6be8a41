"""What only the whole input can settle: what each order is worth, and which ids are one person or nobody."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.sql import Database, literal, one_row, parquet_files, statement
from attribution_pipeline.events import outcomes
from attribution_pipeline.events.log import LOG_COLUMNS, ORDER_COLUMNS, Log, with_all_columns
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.recency import recency
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources import tables
from attribution_pipeline.sources.ids import UNIQUE_ID_LENGTH

_MOST_BUYERS = 5
"""More users than this do not share one order or one email address: the value is a placeholder."""
_STATUSES = ("PLACED", "REFUNDED", "REFUND", "CANCELLED", "NOT_WON")
_OUTCOMES = ("COPY", "NETTED_REFUND", "STRAY_REFUND", "LINE_ITEM", "REPEATED_ORDER")


@dataclass(frozen=True)
class Settlement:
    """Two small Parquet files. One that would be empty is not there."""

    orders: Path
    aliases: Path

    @classmethod
    def at(cls, stem: Path) -> Self:
        return cls(stem.with_suffix(".orders"), stem.with_suffix(".aliases"))

    def apply(self, log: Log) -> Log:
        columns = log.traits.read_columns
        if self.orders.exists():
            orders = f"(SELECT position, {', '.join(ORDER_COLUMNS)} FROM {parquet_files([self.orders])})"
            log = log.then("FROM", f"LEFT JOIN {orders} USING (position)")
        elif log.traits.has_orders:
            nulls = ", ".join(f"NULL::{LOG_COLUMNS[name][0]} AS {name}" for name in ORDER_COLUMNS)
            log = log.then(f"SELECT *, {nulls} FROM", "")
        for kind in ("user_id", "device_id") if self.aliases.exists() else ():
            if kind in columns:
                aliases = f"(FROM {parquet_files([self.aliases])} WHERE kind = '{kind}')"
                log = log.then(
                    f"SELECT e.* REPLACE (if(id IS NULL, {kind}, becomes) AS {kind}) FROM",
                    f"AS e LEFT JOIN {aliases} ON id = {kind}",
                )
        return log

    def remarks(self, db: Database) -> list[str]:
        if not self.aliases.exists():
            return []
        counts = (
            "count(becomes), count_if(becomes IS NULL AND kind = 'user_id'), count_if(kind = 'device_id')"
        )
        texts = (
            "ids that an email address joins to another",
            "user ids that too many devices share, taken as none (input.max_devices)",
            "devices that too many users share, taken as none (input.max_devices)",
        )
        found = one_row(db, f"SELECT {counts} FROM {parquet_files([self.aliases])}")
        return [f"{text}: {count:,}" for text, count in zip(texts, found, strict=True) if count]

    def digests(self, db: Database, log: Log, timezone: str) -> dict[date, str]:
        """For each day on which it changes a row, a hash of those changes."""
        changes = []
        if self.orders.exists():
            row = f"(epoch_us(occurred_at), conversion_id, {', '.join(ORDER_COLUMNS)})::VARCHAR"
            changes.append(f"SELECT occurred_at, {row} AS change FROM {parquet_files([self.orders])}")
        for kind in (
            {"user_id", "device_id"}.intersection(log.traits.read_columns) if self.aliases.exists() else ()
        ):
            aliased = f"{log.rows} JOIN {parquet_files([self.aliases])} ON kind = '{kind}' AND id = {kind}"
            changes.append(f"SELECT occurred_at, concat_ws('|', kind, id, becomes) AS change FROM {aliased}")
        if not changes:
            return {}
        day = local_day("occurred_at", timezone)
        by_day = f"SELECT DISTINCT {day} AS day, change FROM ({' UNION ALL '.join(changes)})"
        return dict(
            db.execute(
                f"SELECT day, md5(string_agg(change ORDER BY change)) FROM ({by_day}) GROUP BY day"
            ).fetchall()
        )


def settle(db: Database, log: Log, files: Sequence[LogFile], settings: Settings, stem: Path) -> Settlement:
    """`log` has the rows of all the files as they were read. The results' names begin with `stem`."""
    settlement, traits = Settlement.at(stem), log.traits
    rows = with_all_columns(log.rows, traits.read_columns, "file", "position")
    register_exports(db, files)
    if traits.has_orders:
        names = {name: literal(getattr(tables, name)) for name in _STATUSES}
        names |= {name: literal(getattr(outcomes, name)) for name in _OUTCOMES}
        query = statement(
            __package__,
            "orders",
            rows=rows,
            most_buyers=_MOST_BUYERS,
            far=2**64,
            unique_length=UNIQUE_ID_LENGTH,
            amounts_add_up=settings.input.line_items is not False,
            takes_refunds_off=settings.input.refunds == "net",
            **names,
        )
        write_unless_empty(db, query, settlement.orders)
    if traits.has_logins or "email" in traits.read_columns:
        limits = {"max_devices": settings.input.max_devices, "most_ids": _MOST_BUYERS}
        write_unless_empty(db, statement(__package__, "aliases", rows=rows, **limits), settlement.aliases)
    return settlement


def register_exports(db: Database, files: Sequence[LogFile]) -> None:
    """As the table `exports`, which says what kind of file each number stands for."""
    readings = [file.reading for file in files]
    columns = {
        "file": range(len(files)),
        "recency": recency([file.export for file in files]),
        "series": [" ".join(file.export.series) for file in files],
        "is_list": [it.role == "conversions" for it in readings],
        "ids_per_user": ["journey_id" in it.roles and "conversion_id" not in it.roles for it in readings],
    }
    db.register("exports", pa.table(columns))


def write_unless_empty(db: Database, query: str, target: Path) -> None:
    """A stored record may already point at the target, so it is never left half written."""
    draft = target.with_name(f"draft-{target.name}")
    if one_row(db, f"COPY ({query}) TO {literal(draft)} (FORMAT parquet)")[0]:
        draft.replace(target)
    else:
        draft.unlink()
