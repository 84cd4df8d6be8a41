"""What a file's status columns and flags say of each order or deal."""

import re
from collections.abc import Mapping

from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import NO_VALUE, is_yes, spelled, squeezed, text
from attribution_pipeline.sources.platforms import Meaning, words_for
from attribution_pipeline.sources.tables import CANCELLED, NOT_WON, PLACED, REFUND, REFUNDED

WON = r"(?i)(^|[^a-z])(closed)?won($|[^a-z'’])|gewonnen|gagn[eé]|ganad[oa]"
_NOT_WON = r"(?i)not.?won|(^|[^a-z])(closed)?lost($|[^a-z])|verloren|perdu|perdid[oa]|^open$"
_FAILED_REFUND = "failed refund"


def status_roles(source: Source) -> dict[str, Column]:
    """Every column that can say that an order does not count, or only the one that the settings name."""
    is_list = source.role == "conversions"
    kinds = ["status"] if source.is_set("status") else ["status", "cancelled", "is_refunded"]
    kinds += ["won", "row_type", "conversion"] if is_list and kinds[1:] else []
    return {
        f"{kind}_{place}" if place else kind: column
        for kind in kinds
        for place, (_, column) in enumerate(source.ranked(kind))
        # Outside an order list, these could say anything about a touch.
        if column.kind != "list"
        and (is_list or not plain(column.name).endswith(("test", "stage", "outcome")))
    }


def _of_kind(roles: Mapping[str, Column], kind: str) -> list[Column]:
    return [column for role, column in roles.items() if re.fullmatch(rf"{kind}(_\d+)?", role)]


def lists_deals(source: Source, roles: Mapping[str, Column]) -> bool:
    statuses = _of_kind(roles, "status")
    if source.role != "conversions" or not (statuses or "won" in roles):
        return False
    names = [plain(it.name) for it in (*statuses, *_of_kind(roles, "conversion_id"))]
    return (
        "won" in roles
        or bool(source.platform and source.platform.exports == "deals")
        or any(
            re.match("deal|opportunity", name) or ("stage" in name and source.fitting("closed"))
            for name in names
        )
        or any(it.has_any(re.compile(WON).search) for it in statuses)
    )


def lists_refunds(source: Source, roles: Mapping[str, Column]) -> bool:
    if source.role != "conversions" or "conversion_id" not in roles:
        return False
    has_only_refund_amounts = "refunded" in roles and "revenue" not in roles
    has_only_refund_dates = any("refund" in plain(it.name) for it in source.fitting("timestamp"))
    return source.hints.lists_refunds or has_only_refund_amounts or has_only_refund_dates


def status_column(source: Source, roles: Mapping[str, Column]) -> dict[str, str]:
    """SQL for `order_status`, if the file has anything to tell it by. A row that says nothing has none."""
    statuses = [text(it, NO_VALUE) for it in _of_kind(roles, "status")]
    labels = statuses + [text(it) for it in _of_kind(roles, "row_type")]

    def say(meaning: Meaning) -> list[str]:
        return [f"regexp_full_match({squeezed(cell)}, {literal(words_for(meaning))})" for cell in labels]

    def flags(kind: str) -> list[str]:
        return [*map(is_yes, _of_kind(roles, kind))]

    refund = ["true"] if lists_refunds(source, roles) else say("refund")
    tests = {
        _FAILED_REFUND: [f"{it} AND ({' OR '.join(say('cancelled'))})" for it in refund if labels],
        REFUND: refund,
    }
    void = NOT_WON if lists_deals(source, roles) else CANCELLED
    if (chosen := source.settings.input.converting_statuses) is not None and statuses:
        is_chosen = " OR ".join(spelled(it, chosen) for it in statuses)
        tests[void] = [f"coalesce({', '.join(statuses)}) IS NOT NULL AND NOT ({is_chosen})"]
    elif void == NOT_WON:
        _refuse_unclear_stage(source)
        is_won = "regexp_matches({0}, {1}) AND NOT regexp_matches({0}, {2})"
        by_name = " OR ".join(is_won.format(it, literal(WON), literal(_NOT_WON)) for it in statuses) or "NULL"
        tests[void] = [f"NOT coalesce({', '.join([*flags('won'), by_name])}, false)", *flags("cancelled")]
    else:
        unconverted = [f"NOT {it}" for it in flags("conversion") if source.role == "conversions"]
        tests[void] = say("cancelled") + flags("cancelled") + unconverted
    tests[REFUNDED] = say("refunded") + flags("is_refunded")
    tests[PLACED] = [f"{it} IS NOT NULL" for it in statuses + flags("won")]
    cases = [f"WHEN {' OR '.join(any_of)} THEN {literal(it)}" for it, any_of in tests.items() if any_of]
    return {"order_status": f"CASE {' '.join(cases)} END"} if cases else {}


def _refuse_unclear_stage(source: Source) -> None:
    """Deals that are read for another date and event, such as a demo, may count even if they were lost."""
    event = next((str(value) for name, value in source.entry.set.items() if plain(name) == "event"), None)
    if not event or not source.entry.columns.timestamp or source.is_set("status"):
        return
    if not (re.search(WON, event) or re.fullmatch(words_for("conversion"), plain(event))):
        raise source.error(
            f"it lists deals, and nothing says whether {event!r} counts for those that were not won",
            'In its entry\'s columns, set status = "" to count every deal, or name the column that has the '
            "stage to count only the won ones.",
        )


def finish_statuses(loader: Loader) -> list[str]:
    """Clear the status of rows that are not conversions. Returns what was inferred."""
    if "order_status" not in loader.columns:
        return []
    source, roles = loader.source, loader.roles
    loader.rewrite("order_status", "CASE WHEN is_conversion THEN order_status END")
    loader.set_aside(_FAILED_REFUND, f"order_status = '{_FAILED_REFUND}'")
    if lists_refunds(source, roles):
        return ["every row is a refund"]
    if not lists_deals(source, roles):
        return ["cancelled and failed orders do not convert"] * loader.has(f"order_status = '{CANCELLED}'")
    for file, reading in enumerate(loader.readings):
        stages = sorted({value for it in _of_kind(roles, "status") for value in it.sample(file)})
        if "won" not in roles and not any(re.search(f"{WON}|{_NOT_WON[4:]}", it) for it in stages):
            reading.unknown_stages = stages[:20]
    return ["only won deals convert"]
