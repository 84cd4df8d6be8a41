"""Which currency a file's amounts are in."""

import re
from collections.abc import Collection, Iterable

from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.column_names import currency_in, plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.numbers import CODES, CURRENCY, Numbers
from attribution_pipeline.sources.tables import Reading

_MOST_CURRENCIES = 200
_CONVERTED = re.compile("^base|converted|company|corporate|home|reporting|settle|shop(?=money)")
SHARED_SIGNS = {
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP", "BRL"},
    "¥": {"JPY", "CNY"},
    "KR": {"SEK", "NOK", "DKK", "ISK"},
}


def currency_role(source: Source, amount: Column) -> dict[str, Column]:
    """The amount's currency column. One such as `base_total` is already converted, and needs its own."""
    if source.is_set("currency") or not (kind := _CONVERTED.search(plain(amount.name))):
        return source.columns("currency")
    own = [it for _, it in source.ranked("currency") if kind[0] in plain(it.name)]
    return {"currency": own[0]} if own else {}


def note_currencies(loader: Loader, amount: str, where: str = "true") -> None:
    """Record each file's currencies, from the amount's header, or else its currency column and signs.

    The table keeps a column `currency` only if a file has several.
    """
    field = loader.fields[amount]
    named = currency_in(field.column.name)
    found = [[named] if named else []] * loader.files
    cells = ["currency"] * ("currency" in loader.columns)
    if isinstance(field.parser, Numbers) and field.parser.currencies:
        cells.append(f"nullif(regexp_extract({amount}_text, {literal(CURRENCY)}), '')")
    if cells and not named:
        code = as_code(f"coalesce({', '.join(cells)})")
        loader.add("currency", f"CASE WHEN {amount} IS NOT NULL THEN {code} END")
        found = loader.distinct("currency", f"{amount} <> 0 AND {where}")
    for reading, codes in zip(loader.readings, found, strict=True):
        reading.currencies = codes[:_MOST_CURRENCIES]
    if "currency" in loader.columns and agreed(len(codes) < 2 for codes in found):
        loader.drop(["currency"])


def as_code(sql: str) -> str:
    """SQL for a currency's code, from that or from its sign."""
    cases = " ".join(f"WHEN {literal(sign)} THEN '{code}'" for sign, code in CODES.items())
    return f"CASE {sql} {cases} ELSE upper(rtrim({sql}, '.')) END"


def different(currencies: Collection[str]) -> list[str]:
    """The distinct currencies. A sign such as `$` is not counted beside a currency that uses it."""
    return sorted(it for it in {*currencies} if not SHARED_SIGNS.get(it, set()).intersection(currencies))


def need_ga4s_dollars(readings: Iterable[Reading]) -> bool:
    """Whether GA4's purchases are in several currencies, so that only its own dollar amounts add up."""
    return len(different([code for it in readings if "dollars" in it.columns for code in it.currencies])) > 1
