"""What only the whole input can settle: what each order is worth, at what rate, and whose each row is."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Generic

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.sql import Database, parquet_files, write_unless_empty
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.exchange import Exchange, File, with_converted_totals
from attribution_pipeline.events.goals import supplied_by_lists
from attribution_pipeline.events.log import ORDER_COLUMNS, Log, with_all_columns
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.orders import settled_orders
from attribution_pipeline.events.people import ID_COLUMNS, settle_people, with_people
from attribution_pipeline.events.recency import recency
from attribution_pipeline.events.small_files import SmallFile, oldest_first
from attribution_pipeline.settings import Settings


@dataclass(frozen=True)
class Settlement(Generic[File]):
    """Small Parquet files whose names begin with `stem`. One that would be empty is not there."""

    stem: Path
    files: Sequence[File]
    remarks: Sequence[str] = ()

    def apply(self, log: Log) -> Log:
        return with_people(self._converted(self._with_orders(log)), self.stem)

    def digests(self, db: Database, log: Log, timezone: str) -> dict[date, str]:
        """For each day on which it changes a row, a hash of those changes."""
        rows = {
            "orders": f"(epoch_us(occurred_at), conversion_id, {', '.join(ORDER_COLUMNS)})",
            "rates": "(epoch_us(occurred_at), rate)",
        }
        changes = [
            f"SELECT occurred_at, {row}::VARCHAR AS change FROM {parquet_files([self._file(kind)])}"
            for kind, row in rows.items()
            if self._file(kind).exists()
        ]
        ids = f"({', '.join(['0', *(it for it in ID_COLUMNS if it in log.traits.read_columns)])})"
        marked = log.then(f"SELECT *, hash({ids}) AS was FROM", "")
        if (renamed := with_people(marked, self.stem)) != marked:
            changes.append(
                f"SELECT occurred_at, hash(was, {ids})::VARCHAR AS change FROM {renamed.rows} "
                f"WHERE hash({ids}) <> was"
            )
        if not changes:
            return {}
        day = local_day("occurred_at", timezone)
        by_day = f"SELECT DISTINCT {day} AS day, change FROM ({' UNION ALL '.join(changes)})"
        return dict(
            db.execute(f"SELECT day, sum(hash(change))::VARCHAR FROM ({by_day}) GROUP BY day").fetchall()
        )

    def _file(self, kind: str) -> Path:
        return self.stem.with_suffix(f".{kind}")

    def _with_orders(self, log: Log) -> Log:
        log = supplied_by_lists(log, self.files)
        if self._file("orders").exists():
            orders = (
                f"(SELECT position, {', '.join(ORDER_COLUMNS)} FROM {parquet_files([self._file('orders')])})"
            )
            return log.then("FROM", f"LEFT JOIN {orders} USING (position)")
        nulls = ", ".join(f"NULL::{kind} AS {name}" for name, (kind, _) in ORDER_COLUMNS.items())
        return log.then(f"SELECT *, {nulls} FROM", "") if log.traits.has_orders else log

    def _converted(self, log: Log) -> Log:
        if not self._file("rates").exists():
            return log
        amounts = [
            f"{it} * coalesce(rate, 1) AS {it}" for it in ("revenue", "refunded") if it in log.traits.columns
        ]
        amounts += [
            f"list_transform({it}, lambda amount: amount * coalesce(rate, 1)) AS {it}"
            for it in ("order_revenue", "order_refunds")
            if log.traits.has_orders
        ]
        rates = f"(SELECT position, rate FROM {parquet_files([self._file('rates')])})"
        return log.then(
            f"SELECT e.* REPLACE ({', '.join(amounts)}) FROM", f"AS e LEFT JOIN {rates} USING (position)"
        )


def settle(
    db: Database,
    log: Log,
    files: Sequence[File],
    small: Sequence[SmallFile],
    exchange: Exchange | None,
    settings: Settings,
    stem: Path,
    days: Window | None = None,
) -> Settlement[File]:
    """`log` has the rows of all the files as they were read. Only orders on the `days` need a rate."""
    settlement, traits, zone = Settlement(stem, files), log.traits, settings.input.timezone

    def rows(log: Log, *others: str) -> str:
        return with_all_columns(log.rows, [*traits.read_columns, *others], "file", "position")

    if traits.has_orders or traits.has_aliases:
        register_exports(db, files)
    if traits.has_orders:
        query = settled_orders(rows(supplied_by_lists(log, files)), settings)
        write_unless_empty(db, query, settlement._file("orders"))
    if exchange and any({*file.reading.currencies} - {exchange.currency} for file in files):
        ordered = settlement._with_orders(log)
        rates = exchange.of_events(db, rows(ordered, *traits.columns), files, zone, days)
        write_unless_empty(db, rates, settlement._file("rates"))
        files = with_converted_totals(db, settlement._converted(ordered).rows, files, zone)
    remarks = (
        exchange.remarks([*(it.reading for it in files), *(it.reading for it in small)]) if exchange else []
    )
    return Settlement(
        stem, files, remarks + settle_people(db, log, oldest_first(small, "identities"), settings, stem)
    )


def register_exports(db: Database, files: Sequence[LogFile]) -> None:
    """Makes the table `exports`, which says what kind of file each number stands for."""
    readings = [file.reading for file in files]
    columns = {
        "file": range(len(files)),
        "recency": recency([file.export for file in files]),
        "series": [" ".join(file.export.series) for file in files],
        "is_list": [it.role == "conversions" for it in readings],
        "ids_per_user": ["journey_id" in it.roles and "conversion_id" not in it.roles for it in readings],
    }
    db.register("exports", pa.table(columns))
