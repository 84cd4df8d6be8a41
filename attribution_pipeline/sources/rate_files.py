"""Exchange rates: what one unit of a currency is worth in the report's."""

import pyarrow as pa

from attribution_pipeline.core.days import local_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database
from attribution_pipeline.sources import typed_rows
from attribution_pipeline.sources.currencies import as_code
from attribution_pipeline.sources.opening import Source
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.tables import RATES_SCHEMA, Reading
from attribution_pipeline.sources.typed_rows import Field, Loader


def read_rates(db: Database, source: Source) -> tuple[pa.Table, Reading]:
    """The rates in `RATES_SCHEMA`. A day with an empty rate keeps the one before it."""
    with source.gathering_problems():
        columns = source.columns("currency", "rate", "timestamp")
        if missing := [role for role in ("currency", "rate") if role not in columns]:
            raise source.missing(missing[0])
        loader = Loader(db, source, "rate_rows", columns, is_temporary=True)
        roles = loader.roles
        fields = {"rate": Field(roles["rate"], loader.numbers(roles["rate"]))}
        if "timestamp" in roles:
            fields["since"] = Field(roles["timestamp"], loader.times(roles["timestamp"]))
        loader.load({"currency": as_code(cells.text(roles["currency"]))}, fields)
        loader.set_aside_filler(["currency"])
        loader.reject_unreadable(
            rate=("rate <= 0 OR currency IS NULL", "is no rate above zero for a currency")
        )
    day = local_day("since", source.settings.input.timezone) if "since" in fields else "NULL::DATE"
    rates = db.sql(
        f"SELECT currency, {day} AS day, min(rate) AS rate, max(rate) AS highest FROM {loader.table} "
        "WHERE rate IS NOT NULL GROUP BY ALL ORDER BY ALL"
    ).to_arrow_table()
    db.execute(f"DROP TABLE {loader.table}")
    for row in rates.to_pylist():
        if row["rate"] != row["highest"]:
            raise InputError(
                f"{source.name}: {row['currency']} has the rates {row['rate']:g} and {row['highest']:g}"
                f"{f' on {when}' if (when := row['day']) else ' and no dates'}. Give one rate for "
                "each currency "
                "and day: what one unit is worth in the report's currency."
            )
    typed_rows.describe(source, loader.reading, *(field.parser.note for field in fields.values()))
    return rates.drop_columns("highest").cast(RATES_SCHEMA), loader.reading
