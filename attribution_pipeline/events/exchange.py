"""Amounts in other currencies, converted to the report's on their own days."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self, TypeVar

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.small_files import SmallFile, oldest_first
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.loading.currencies import SHARED_SIGNS, need_ga4s_dollars
from attribution_pipeline.sources.tables import Reading

File = TypeVar("File", bound=LogFile)


@dataclass(frozen=True)
class Exchange:
    currency: str
    """The report's currency."""
    rates: pa.Table
    """Each currency's rate from a day on. The report's own and the usual signs are among them."""

    @classmethod
    def of(cls, files: Sequence[SmallFile], readings: Sequence[Reading], settings: Settings) -> Self | None:
        """The rates, or None if no amounts are to be converted. `readings` are those of the whole input."""
        lists = oldest_first(files, "rates")
        listed = [row | {"day": row["day"] or date.min} for rows in lists for row in rows.to_pylist()]
        at_par = {it["currency"] for it in listed} - {it["currency"] for it in listed if it["rate"] != 1}
        named = {it["worth_in"] for it in listed} - {None} or at_par
        currency = settings.input.currency or (min(named) if len(named) == 1 else None)
        if not currency and lists:
            raise InputError(
                "There are rates, but nothing says what they convert to. Name the report's currency, as in "
                'input.currency = "USD".'
            )
        if not (currency := currency or ("USD" if need_ga4s_dollars(readings) else None)):
            return None
        rates = {
            (it["worth_in"], it["day"]): 1 / it["rate"]
            for it in listed
            if it["currency"] == currency and it["worth_in"]
        }
        rates |= {
            (it["currency"], it["day"]): it["rate"] for it in listed if it["worth_in"] in (None, currency)
        }
        if odd := [rate for (code, _), rate in rates.items() if code == currency and rate != 1]:
            raise InputError(
                f"The rates give {currency}, the report's own currency, a rate of {odd[0]:g}, so they are in "
                f"another one. Give what one unit of each currency is worth in {currency}, "
                "or set input.currency."
            )
        rates[currency, date.min] = 1.0
        codes = {code for code, _ in rates}
        for sign, users in SHARED_SIGNS.items():
            if sign not in codes and len(meant := users & codes) == 1:
                rates |= {(sign, day): rate for (code, day), rate in rates.items() if code in meant}
        columns = [*zip(*rates, strict=True), [*rates.values()]]
        return cls(currency, pa.table(columns, ["currency", "day", "rate"]))

    def remarks(self, readings: Sequence[Reading]) -> list[str]:
        others = sorted({code for it in readings for code in it.currencies} - {self.currency})
        if not others:
            return []
        unsaid = [
            it.name
            for it in readings
            if not it.currencies and (it.role == "spend" or (it.has_conversions and "revenue" in it.roles))
        ]
        by_ga4 = " (by GA4's own dollar amounts, where there is no rate)" * any(
            "dollars" in it.columns for it in readings
        )
        return [f"amounts in {', '.join(others)} are converted to {self.currency}{by_ga4}"] + [
            f"{name} names no currency, and is taken to be in {self.currency}" for name in unsaid[:1]
        ]

    def of_events(
        self, db: Database, rows: str, files: Sequence[LogFile], timezone: str, days: Window | None
    ) -> str:
        """SQL for the `position`, time and `rate` of each of the settled rows that is in another currency."""
        # An order's first line can be a free one.
        amount = "coalesce(nullif(revenue, 0), list_max(order_revenue))"
        rated = self._rated(
            db, rows, [file.reading for file in files], local_day("occurred_at", timezone), amount
        )
        db.execute(f"CREATE OR REPLACE TEMP TABLE rated AS {rated}")
        mixed = db.execute(statement(__package__, "foreign_refunds")).fetchall()
        for file, day, currency, of_order in mixed:
            raise InputError(
                f"{files[file].reading.name} has a refund in {currency} on {day}, of an order in {of_order}. "
                "Give each refund in its order's currency."
            )
        # Only what counts needs a rate. A refund takes its order's, as it comes off the order's own amount.
        counts = (
            "is_conversion AND coalesce(revenue, 0) >= 0 AND (left_out IS NULL OR "
            "list_count(left_out) < len(left_out))"
        )
        counts += f" AND on_day BETWEEN '{days.first}' AND '{days.last}'" if days else ""
        self._refuse_missing(db, f"(FROM rated WHERE {counts})", [file.reading for file in files])
        return (
            "SELECT position, occurred_at, coalesce(rate, 0) AS rate FROM rated WHERE rate IS DISTINCT FROM 1"
        )

    def of_spend(self, db: Database, rows: pa.Table, reading: Reading) -> pa.Table:
        """The spend in the report's currency. Spend with no day takes the latest rate."""
        db.register("foreign_spend", rows.append_column("position", pa.arange(0, len(rows))))
        spent = "(SELECT *, 0 AS file, NULL::DOUBLE AS dollars FROM foreign_spend)"
        rated = self._rated(db, spent, [reading], f"coalesce(day, DATE {literal(date.max)})", "spend")
        self._refuse_missing(db, f"({rated})", [reading])
        query = (
            f"SELECT spent.spend * coalesce(rate, 1) FROM {spent} AS spent LEFT JOIN ({rated}) USING "
            "(position) ORDER BY position"
        )
        return rows.set_column(
            rows.column_names.index("spend"), "spend", db.sql(query).to_arrow_table().column(0)
        )

    def _rated(self, db: Database, rows: str, readings: Sequence[Reading], day: str, amount: str) -> str:
        db.register("rates", self.rates)
        # A row with no currency has its file's, or the report's. Among several, it could have any.
        sole = [[self.currency, *it.currencies][-1] if len(it.currencies) < 2 else None for it in readings]
        columns = {"sole": pa.array(sole, pa.string()), "is_stated": [bool(it.currencies) for it in readings]}
        db.register("file_currencies", pa.table({"file": range(len(sole))} | columns))
        return statement(__package__, "rates", rows=rows, day=day, amount=amount)

    def _refuse_missing(self, db: Database, rated: str, readings: Sequence[Reading]) -> None:
        missing = db.execute(
            f"SELECT code, min(on_day), arg_min(file, on_day) FROM {rated} WHERE rate IS NULL "
            "GROUP BY 1 ORDER BY 1"
        ).fetchall()
        if lines := [self._missing(code, day, readings[file]) for code, day, file in missing]:
            raise InputError("\n".join(lines))

    def _missing(self, code: str | None, day: date, reading: Reading) -> str:
        when = f" on {day}" * (day != date.max)
        if code is None:
            return (
                f"{reading.name} has amounts in {', '.join(reading.currencies)}, "
                f"and one with no currency{when}. Fill in its currency."
            )
        if code in SHARED_SIGNS:
            return (
                f"{reading.name} has amounts in {code}, which several currencies use. "
                f'Name it in a [[sources]] entry, as in set = {{ currency = "{self.currency}" }}.'
            )
        return (
            f"There is no rate for {code}{when}, which {reading.name} needs. Give what one {code} is worth "
            f"in {self.currency}, from that day or earlier, with --rates or input.rates."
        )


def with_converted_totals(db: Database, rows: str, files: Sequence[File], timezone: str) -> list[File]:
    """The files with the revenue of their converted rows, so that the reconciliation is in one currency."""
    query = f"SELECT file, {local_day('occurred_at', timezone)}, fsum(revenue ORDER BY position) FROM {rows}"
    totals = {
        (file, day): it for file, day, it in db.execute(f"{query} WHERE revenue <> 0 GROUP BY ALL").fetchall()
    }
    converted = []
    for number, file in enumerate(files):
        days = {day: it._replace(revenue=totals.get((number, day), 0.0)) for day, it in file.days.items()}
        # Rows that were left out while reading have no day to be converted on.
        left_out = {reason: (count, 0.0) for reason, (count, _) in file.reading.left_out.items()}
        reading = replace(
            file.reading, left_out=left_out, revenue_read=sum(it.revenue for it in days.values())
        )
        converted.append(replace(file, reading=reading, days=days))
    return converted
