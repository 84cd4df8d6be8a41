"""Exchange rates: what one unit of a currency is worth in the report's."""

import re

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading import typed_rows
from attribution_pipeline.sources.loading.currencies import as_code
from attribution_pipeline.sources.loading.typed_rows import Field, Loader
from attribution_pipeline.sources.opening.lookalikes import holds_currencies
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.tables import RATES_SCHEMA, Reading

_FROM, _TO = (
    re.compile(f"({it})(currency(code)?)?|currency({it})") for it in ("base|from|source", "quote|to|target")
)


def _currencies(source: Source) -> dict[str, Column]:
    """The column of the currency that is priced, and any that says in what."""
    priced, worth_in = (
        [it for it in source.header if name.fullmatch(plain(it.name)) and holds_currencies(it)]
        for name in (_FROM, _TO)
    )
    if priced and not worth_in and (others := [it for it in source.fitting("currency") if it not in priced]):
        raise source.error(
            f"the rate could be what one {priced[0].name!r} is worth in {others[0].name!r}, or "
            "the other way round",
            "Name the columns from_currency and to_currency.",
        )
    found = {"currency": priced[0]} if priced else source.columns("currency")
    return found | ({"worth_in": worth_in[0]} if worth_in else {})


def read_rates(db: Database, source: Source) -> tuple[pa.Table, Reading]:
    """The rates in `RATES_SCHEMA`. A day with an empty rate keeps the one before it."""
    with source.gathering_problems():
        columns = _currencies(source) | source.columns("rate", "timestamp")
        if missing := [role for role in ("currency", "rate") if role not in columns]:
            raise source.missing(missing[0])
        loader = Loader(db, source, "rate_rows", columns, is_temporary=True)
        roles = loader.roles
        fields = {"rate": Field(roles["rate"], loader.numbers(roles["rate"]))}
        if "timestamp" in roles:
            fields["since"] = Field(roles["timestamp"], loader.times(roles["timestamp"]))
        codes = {
            it: as_code(cells.text(roles[it])) if it in roles else "NULL::VARCHAR"
            for it in ("currency", "worth_in")
        }
        loader.load(codes, fields)
        loader.set_aside_filler(["currency"])
        loader.reject_unreadable(
            rate=("rate <= 0 OR currency IS NULL", "is no rate above zero for a currency")
        )
    day = local_day("since", source.settings.input.timezone) if "since" in fields else "NULL::DATE"
    rates = db.sql(
        f"SELECT currency, {day} AS day, min(rate) AS rate, worth_in, max(rate) AS highest "
        f"FROM {loader.table} WHERE rate IS NOT NULL GROUP BY ALL ORDER BY ALL"
    ).to_arrow_table()
    db.execute(f"DROP TABLE {loader.table}")
    for row in rates.to_pylist():
        if row["rate"] != row["highest"]:
            raise InputError(
                f"{source.name}: {row['currency']} has the rates {row['rate']:g} and {row['highest']:g}"
                f"{f' on {when}' if (when := row['day']) else ' and no dates'}. "
                "Give one rate for each currency and day: what one unit is worth in the report's currency."
            )
    typed_rows.describe(source, loader.reading, *(field.parser.note for field in fields.values()))
    return rates.drop_columns("highest").cast(RATES_SCHEMA), loader.reading
