"""What a file says of its orders' amounts: their line items and their refunds."""

import re

from attribution_pipeline.core.sql import literal, statement
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.currencies import currency_role
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.logs.statuses import status_roles
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.tables import REFUND

_ALREADY_NET = re.compile("(order|total)?(net|current).*")
_UNIT_PRICE = re.compile("(unit|item|lineitem|product)?price")
_OF_A_LINE = re.compile(f"(line|item|row).+|{_UNIT_PRICE.pattern}")
_OF_AN_ORDER = re.compile("order|total|purchase|transaction")
_LISTED_TOTAL = r"""["']total["']: ?["']?(-?[\d.]+)"""
_TELLING_ORDERS = 5


def order_roles(source: Source) -> dict[str, Column]:
    roles = source.columns("revenue", "conversion_id")
    refunds = _refund_roles(source, plain(roles["revenue"].name) if "revenue" in roles else "")
    roles |= {role: it for role, it in status_roles(source).items() if it not in refunds.values()} | refunds
    if source.role == "conversions" and "conversion_id" not in roles and not source.is_set("conversion_id"):
        # A bare id could be anything's, and is only needed to follow an order from export to export.
        ids = [it for it in source.named("id") if it not in source.fitting("user_id")]
        roles |= {"conversion_id": ids[0]} if ids and roles.keys() & {"status", "won", "refunded"} else {}
    if "revenue" in roles:
        roles |= currency_role(source, roles["revenue"]) | source.first_columns("dollars")
        roles |= (
            source.first_columns("quantity") if _UNIT_PRICE.fullmatch(plain(roles["revenue"].name)) else {}
        )
        roles |= source.first_columns("item", "parent_id") if "conversion_id" in roles else {}
    return roles


def _refund_roles(source: Source, revenue: str) -> dict[str, Column]:
    # Beside net sales, total sales are the same with tax and shipping.
    if _ALREADY_NET.fullmatch(revenue) or (revenue == "totalsales" and source.named("net sales")):
        return {}
    for column in source.fitting("refunded"):
        is_word = column.has_any(lambda it: it[0].isalpha() and not re.search(r"\d|n/?a|null", it.lower()))
        if column.kind in ("integer", "float", "text") and column.holds_figures() and not is_word:
            return {"refunded": column}
    if revenue and (kept := source.first_columns("kept")):
        return kept
    for column in (it for it in source.fitting("refunded") if it.kind == "list"):
        totals = f"regexp_extract_all(array_to_string({column.sql}, ' '), {literal(_LISTED_TOTAL)}, 1)"
        return {"refunded": Column(column.name, f"list_sum({totals}::DOUBLE[])", "float")}
    return {}


def finish_amounts(loader: Loader) -> list[str]:
    """Give refunds their sign and line items their amounts. Returns what was inferred."""
    notes, columns = [], loader.columns
    if "quantity" in columns:
        loader.rewrite(
            "revenue", "abs(revenue * coalesce(quantity, 1)) * if(least(revenue, quantity) < 0, -1, 1)"
        )
        notes.append("revenue is price times quantity")
    if "kept" in columns:
        loader.add("refunded", "greatest(round(revenue - kept, 6), 0)")
    elif {"refunded", "revenue"} <= columns and _is_a_flag(loader):
        loader.rewrite("refunded", "refunded * revenue")
    if "order_status" in columns and loader.has(f"order_status = '{REFUND}'"):
        _make_refunds_negative(loader)
    if "refunded" in columns:
        loader.rewrite("refunded", "CASE WHEN is_conversion THEN nullif(abs(refunded), 0) END")
    if "parent_id" in columns:
        loader.rewrite("conversion_id", "coalesce(CASE WHEN revenue < 0 THEN parent_id END, conversion_id)")
    if {"revenue", "conversion_id"} <= loader.roles.keys():
        notes += _mark_line_items(loader)
    return notes


def _is_a_flag(loader: Loader) -> bool:
    is_so_named = plain(loader.roles["refunded"].name) in ("refund", "refunded")
    return is_so_named and bool(loader.one("bool_and(refunded IN (0, 1))")[0])


def _make_refunds_negative(loader: Loader) -> None:
    if "revenue" not in loader.columns:
        loader.add("revenue", "NULL::DOUBLE")
    amount = "coalesce(nullif(refunded, 0), revenue)" if "refunded" in loader.columns else "revenue"
    loader.rewrite("revenue", f"if(order_status = '{REFUND}', -abs({amount}), revenue)")


def _mark_line_items(loader: Loader) -> list[str]:
    """Keep the column `item` only if each row has its own amount, and does not repeat the order's total."""
    name, chosen = plain(loader.roles["revenue"].name), loader.source.settings.input.line_items
    if chosen or (chosen is None and loader.source.role == "conversions" and _OF_A_LINE.fullmatch(name)):
        _number_the_rows(loader)
    elif "item" not in loader.columns:
        return []
    elif chosen is False or not _have_own_amounts(loader, name):
        loader.drop(["item"])
        return ["an order's amount counts once"]
    loader.rewrite("item", "CASE WHEN is_conversion THEN item END")
    if "refunded" in loader.roles and _OF_AN_ORDER.search(plain(loader.roles["refunded"].name)):
        first = f"SELECT min(rowid) FROM {loader.table} GROUP BY file, conversion_id"
        loader.db.execute(f"UPDATE {loader.table} SET refunded = NULL WHERE rowid NOT IN ({first})")
    return ["line items add up"]


def _number_the_rows(loader: Loader) -> None:
    """Number each order's rows, so that every row is an item of its own."""
    if "item" not in loader.columns:
        loader.add("item", "NULL::VARCHAR")
    number = "row_number() OVER (PARTITION BY file, conversion_id, item ORDER BY rowid)"
    nth = f"SELECT rowid AS place, {number} AS nth FROM {loader.table} WHERE is_conversion"
    loader.db.execute(
        f"UPDATE {loader.table} SET item = concat(item, ' ', nth) FROM ({nth}) WHERE rowid = place"
    )


def _have_own_amounts(loader: Loader, name: str) -> bool:
    if _OF_A_LINE.fullmatch(name):
        return True
    counts = loader.by_file(statement(__package__, "line_items", table=loader.table))
    return agreed(
        differing * 5 > several or (several < _TELLING_ORDERS and not _OF_AN_ORDER.search(name))
        for several, differing in (rows[0] if rows else (0, 0) for rows in counts)
    )
