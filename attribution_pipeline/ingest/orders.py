"""What a file says of its orders and deals: their status, their refunds and their line items."""

import re
from collections.abc import Mapping

from attribution_pipeline.core.sql import literal, statement
from attribution_pipeline.ingest.formats.sheet import Column
from attribution_pipeline.ingest.loading import Loader
from attribution_pipeline.ingest.lookalikes import is_flag
from attribution_pipeline.ingest.names import plain, ranks_of
from attribution_pipeline.ingest.parsers.cells import NO_VALUE, is_yes, spelled, squeezed, text
from attribution_pipeline.ingest.platforms import Meaning, words_for
from attribution_pipeline.ingest.sources import Source
from attribution_pipeline.ingest.tables import CANCELLED, NOT_WON, PLACED, REFUND, REFUNDED

_WON = r"(?i)(^|[^a-z])(closed)?won($|[^a-z'’])|gewonnen|gagn[eé]|ganad[oa]"
_LOST = r"(?i)(^|[^a-z])(closed)?lost($|[^a-z])|verloren|perdu|perdid[oa]"
_ALREADY_NET = re.compile("(order|total)?(net|current).*")
_TELLING_ORDERS = 5


def order_roles(source: Source) -> dict[str, Column]:
    is_list = source.role == "conversions"
    roles = source.columns("revenue", "conversion_id") | _status_roles(source, is_list)
    # A column named `refunded` can be a flag or an amount.
    amounts = [
        it for it in source.fitting("refunded") if not (is_flag(it) and "is_refunded" in ranks_of(it.name))
    ]
    if amounts and not ("revenue" in roles and _ALREADY_NET.fullmatch(plain(roles["revenue"].name))):
        roles["refunded"] = amounts[0]
        roles = {role: it for role, it in roles.items() if role == "refunded" or it != amounts[0]}
    if is_list and "conversion_id" not in roles and not source.is_set("conversion_id"):
        # A bare id could be anything's, and is only needed to follow an order from export to export.
        ids = [it for it in source.named("id") if it not in source.fitting("user_id")]
        roles |= {"conversion_id": ids[0]} if ids and roles.keys() & {"status", "won", "refunded"} else {}
    if "revenue" in roles:
        roles |= source.columns("currency")
        roles |= source.first_columns("quantity") if plain(roles["revenue"].name).endswith("price") else {}
        if "conversion_id" in roles:
            roles |= source.first_columns("item", "parent_id")
    return roles


def _status_roles(source: Source, is_list: bool) -> dict[str, Column]:
    """Several columns can each say that an order does not count. Setting one mutes the rest."""
    kinds = ["status"] if source.is_set("status") else ["status", "cancelled", "is_refunded"]
    kinds += ["won", "row_type", "conversion"] if is_list and kinds[1:] else []
    found = {
        f"{kind}_{place}" if place else kind: column
        for kind in kinds
        for place, (_, column) in enumerate(source.ranked(kind))
        if column.kind != "list"
    }
    # Outside an order list, these could say anything about a touch.
    return (
        found
        if is_list
        else {role: it for role, it in found.items() if not plain(it.name).endswith(("test", "stage"))}
    )


def _of_kind(roles: Mapping[str, Column], kind: str) -> list[Column]:
    return [column for role, column in roles.items() if re.fullmatch(rf"{kind}(_\d+)?", role)]


def lists_deals(source: Source, roles: Mapping[str, Column]) -> bool:
    if source.role != "conversions":
        return False
    statuses = _of_kind(roles, "status")
    is_crm = bool(source.platform and source.platform.exports == "deals")
    has_stage = bool(source.fitting("closed")) and any("stage" in plain(it.name) for it in statuses)
    has_outcome = any(re.search(f"{_WON}|{_LOST[4:]}", value) for it in statuses for value in it.sample)
    return "won" in roles or has_outcome or has_stage or (is_crm and bool(statuses))


def lists_refunds(source: Source, roles: Mapping[str, Column]) -> bool:
    if source.role != "conversions" or "conversion_id" not in roles:
        return False
    has_only_refund_amounts = "refunded" in roles and "revenue" not in roles
    has_only_refund_dates = any("refund" in plain(it.name) for it in source.fitting("timestamp"))
    return source.hints.lists_refunds or has_only_refund_amounts or has_only_refund_dates


def status_column(source: Source, roles: Mapping[str, Column]) -> dict[str, str]:
    """SQL for `order_status`, if the file has anything to tell it by. A row that says nothing has none."""
    if lists_refunds(source, roles):
        return {"order_status": literal(REFUND)}
    statuses = [text(it, NO_VALUE) for it in _of_kind(roles, "status")]
    types = [text(it) for it in _of_kind(roles, "row_type")]

    def say(meaning: Meaning, cells: list[str]) -> list[str]:
        return [f"regexp_full_match({squeezed(cell)}, {literal(words_for(meaning))})" for cell in cells]

    def flags(kind: str) -> list[str]:
        return [*map(is_yes, _of_kind(roles, kind))]

    refunded = say("refunded", statuses + types) + flags("is_refunded")
    tests = {REFUND: say("refund", statuses + types)}
    void = NOT_WON if lists_deals(source, roles) else CANCELLED
    if (chosen := source.settings.input.converting_statuses) is not None and statuses:
        is_chosen = " OR ".join(spelled(it, chosen) for it in statuses)
        tests[void] = [f"coalesce({', '.join(statuses)}) IS NOT NULL AND NOT ({is_chosen})"]
    elif void == NOT_WON:
        by_name = " OR ".join(f"regexp_matches({it}, {literal(_WON)})" for it in statuses) or "NULL"
        tests[void] = [f"NOT coalesce({', '.join([*flags('won'), by_name])}, false)", *flags("cancelled")]
    else:
        unconverted = [f"NOT {it}" for it in flags("conversion") if source.role == "conversions"]
        tests[void] = say("cancelled", statuses + types) + flags("cancelled") + unconverted
    tests |= {REFUNDED: refunded, PLACED: [f"{it} IS NOT NULL" for it in statuses + flags("won")]}
    cases = [f"WHEN {' OR '.join(any_of)} THEN {literal(it)}" for it, any_of in tests.items() if any_of]
    return {"order_status": f"CASE {' '.join(cases)} END"} if cases else {}


def finish_orders(loader: Loader) -> list[str]:
    """Gives refunds their sign and line items their amounts. Returns what was inferred."""
    notes, columns = [], loader.columns
    if "quantity" in columns:
        loader.rewrite("revenue", "revenue * coalesce(quantity, 1)")
        notes.append("revenue is price times quantity")
    if "order_status" in columns:
        loader.rewrite("order_status", "CASE WHEN is_conversion THEN order_status END")
        if loader.one(f"count_if(order_status = '{REFUND}')")[0]:
            _make_refunds_negative(loader)
        notes += _left_out_statuses(loader)
    if "refunded" in columns:
        loader.rewrite("refunded", "CASE WHEN is_conversion THEN nullif(abs(refunded), 0) END")
    if {"revenue", "conversion_id"} <= columns:
        notes += _mark_line_items(loader)
    return notes


def _make_refunds_negative(loader: Loader) -> None:
    if "revenue" not in loader.columns:
        loader.add("revenue", "NULL::DOUBLE")
    amount = "coalesce(nullif(refunded, 0), revenue)" if "refunded" in loader.columns else "revenue"
    loader.rewrite("revenue", f"if(order_status = '{REFUND}', -abs({amount}), revenue)")


def _left_out_statuses(loader: Loader) -> list[str]:
    source, roles = loader.source, loader.roles
    found = loader.commonest("order_status")
    if found == [NOT_WON] and "won" not in roles and source.settings.input.converting_statuses is None:
        stages = sorted({value for it in _of_kind(roles, "status") for value in it.sample})[:20]
        if not any(re.search(_LOST, it) or it.lower() == "open" for it in stages):
            source.problems.append(
                source.error(
                    f"no deal is in a stage that is known as won. "
                    f"The stages are {', '.join(map(repr, stages))}",
                    f'Name those that convert, as in input.converting_statuses = ["{"".join(stages[-1:])}"].',
                )
            )
    if lists_refunds(source, roles):
        return ["every row is a refund"]
    if lists_deals(source, roles):
        return ["only won deals convert"]
    return ["cancelled and failed orders do not convert"] * (CANCELLED in found)


def _mark_line_items(loader: Loader) -> list[str]:
    """Leaves an `item` only where each of an order's rows has its own amount, and not the order's again."""
    add_up = loader.source.settings.input.line_items
    if add_up:
        if "item" not in loader.columns:
            loader.add("item", "NULL::VARCHAR")
        number = "row_number() OVER (PARTITION BY conversion_id, item ORDER BY rowid)"
        nth = f"SELECT rowid AS place, {number} AS nth FROM {loader.table} WHERE is_conversion"
        loader.db.execute(
            f"UPDATE {loader.table} SET item = concat(item, ' ', nth) FROM ({nth}) WHERE rowid = place"
        )
    elif "item" not in loader.columns:
        return []
    elif add_up is None:
        query = statement(__package__, "line_items", table=loader.table)
        ((several, differing),) = loader.db.execute(query).fetchall()
        name = plain(loader.roles["revenue"].name)
        is_named_total = bool(re.search("order|total|purchase|transaction", name)) and not re.search(
            "line|item|row", name
        )
        add_up = differing * 5 > several or (several < _TELLING_ORDERS and not is_named_total)
    if add_up:
        loader.rewrite("item", "CASE WHEN is_conversion THEN item END")
        return ["line items add up"]
    loader.drop(["item"])
    return ["an order's amount counts once"]
