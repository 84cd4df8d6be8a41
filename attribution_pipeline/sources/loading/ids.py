"""The ids of people, devices, orders and events, without the values that stand for none."""

import re
from collections.abc import Mapping, Sequence

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import NO_ID, ROUNDED_ID, spelled, text

REPEATED_EVENT = "repeated event id"
_PLACEHOLDERS = (
    r"[(\[<#]?(anon(ymous)?|guest|unknown|none|null|unset|not.?set|not.?logged.?in|nil|undefined|n/?a|nan|false"
    r"|missing|tbd|object object)[)\]>]?|[-?–—]+|-1|0{8}[-0]*"
)
_LONGEST_PLACEHOLDER = 15
UNIQUE_ID_LENGTH = 16
_TILLS = ("pos", "point of sale", "in store", "store", "retail", "till")
_TILL_COLUMN = re.compile("(pos)?(register|terminal|till|cashier|employee|staff)(id|name|no|number)?")


def id_roles(source: Source) -> dict[str, Column]:
    roles = source.columns("user_id", "device_id")
    roles |= source.first_columns("account_id") if source.settings.journeys.are_of_accounts else {}
    emails = source.fitting("email")
    if "user_id" in roles and emails and roles["user_id"] not in emails:
        roles["email"] = emails[0]
    if "device_id" in roles and source.role == "conversions":
        signs = [it for it in source.header if it.kind != "list" and _marks_a_till(it)]
        roles |= {f"till_{place}": column for place, column in enumerate(signs)}
    # In an order list, an event id more likely names a show for which a ticket was sold.
    has_own_ids = source.role == "conversions" and source.fitting("conversion_id")
    return roles | ({} if has_own_ids else source.first_columns("event_id"))


def _marks_a_till(column: Column) -> bool:
    return bool(_TILL_COLUMN.fullmatch(plain(column.name)) or re.search("source|channel", plain(column.name)))


def id_columns(source: Source, roles: Mapping[str, Column]) -> dict[str, str]:
    """SQL for each id. A file's only id of people is its `user_id`, even if it is a device's."""
    people = [role for role in ("user_id", "device_id") if role in roles] or ["journey_id"]
    ids = {role: persons_id(source, roles[role]) for role in {*people, "email"} & roles.keys()}
    if source.settings.journeys.are_of_accounts:  # Identities can fill the column where no file does.
        account = persons_id(source, roles["account_id"]) if "account_id" in roles else "NULL::VARCHAR"
        ids["account_id"] = f"nullif({account}, '0')"
    if "email" in ids:
        # Shops give their guests the customer number 0.
        otherwise = "NULL" if source.role == "conversions" else ids["user_id"]
        ids["user_id"] = f"coalesce(nullif({ids['user_id']}, '0'), {ids['email']}, {otherwise})"
    if tills := [_is_at_till(column) for role, column in roles.items() if role.startswith("till_")]:
        ids["device_id"] = f"if({' OR '.join(tills)}, NULL, {ids['device_id']})"
    if "user_id" not in ids:
        ids["user_id"] = ids.pop(people[0])
    for role in {"conversion_id", "parent_id", "event_id"} & roles.keys():
        ids[role] = f"list_filter([{_id(source, roles[role])}], lambda id: trim(id, '0.') <> '')[1]"
    return dict(sorted(ids.items()))


def persons_id(source: Source, column: Column) -> str:
    _refuse_rounded(source, column)
    return _id(source, column)


def _id(source: Source, column: Column) -> str:
    cell, chosen = column.sql, source.settings.input.placeholder_ids
    placeholders = _PLACEHOLDERS if chosen is None else "|".join(map(re.escape, chosen))
    if column.kind != "text" and chosen is None:
        return f"nullif({text(column)}, '-1')"
    # A CRM lists all of a deal's contacts in one cell.
    written = f"split_part({text(column, NO_ID)}, ';', 1)" if plain(column.name).endswith("ids") else None
    careful = (
        f"list_transform([{written or text(column, NO_ID)}], lambda id: "
        f"CASE WHEN regexp_full_match(id, {literal(placeholders)}, 'i') THEN NULL "
        "WHEN contains(id, '@') THEN nfc_normalize(lower(id)) ELSE id END)[1]"
    )
    if written or chosen is not None:
        return careful
    # Most ids show by their first and last character that they need no second look.
    last = f"ascii(({cell})[-1])"
    is_long = (
        f"strlen({cell}) > {_LONGEST_PLACEHOLDER} AND {last} BETWEEN 33 AND 126 AND NOT contains({cell}, '@')"
    )
    is_plain = f"{cell} BETWEEN '01' AND '~' AND ({last} BETWEEN 48 AND 57 OR ({is_long}))"
    return f"CASE WHEN {is_plain} THEN {cell} WHEN {cell} IS NOT NULL THEN {careful} END"


def _is_at_till(column: Column) -> str:
    cell = text(column, NO_ID)
    return f"{cell} IS NOT NULL" if _TILL_COLUMN.fullmatch(plain(column.name)) else spelled(cell, _TILLS)


def _first_rounded(ids: Sequence[str]) -> str | None:
    return next(filter(ROUNDED_ID.fullmatch, ids), None) if "E+" in "".join(ids) else None


def _refuse_rounded(source: Source, column: Column) -> None:
    if rounded := column.judge(_first_rounded):
        raise InputError(
            f"{source.name}, column {column.name}: a spreadsheet has rounded the ids, as in {rounded!r}, "
            "so different people would be merged. Export the file again with the ids as text.",
            [repr(rounded)],
        )


def keep_each_event_once(loader: Loader) -> None:
    """Keep only the first of a file's rows that share an event id."""
    # A short id may only count one user's events, and an event has a row for each of its items.
    scope = ["event_id", f"if(strlen(event_id) < {UNIQUE_ID_LENGTH}, user_id, NULL)"]
    scope += [it for it in ("event", "item") if it in loader.columns]
    loader.rewrite(
        "event_id", f"CASE WHEN event_id IS NOT NULL THEN concat_ws(chr(31), {', '.join(scope)}) END"
    )
    counts = loader.each("count(event_id), count(DISTINCT hash(event_id))")
    if all(rows == different for rows, different in counts):
        return
    order = "conversion_id" if "conversion_id" in loader.columns else "NULL"
    with_orders = loader.each(f"count(DISTINCT (event_id, {order}))", "event_id IS NOT NULL")
    # Ids that repeat very often, or that several orders share, name kinds of events and not single ones.
    if agreed(
        pairs > different or different * 5 < rows - 20
        for (rows, different), (pairs,) in zip(counts, with_orders, strict=True)
    ):
        loader.drop(["event_id"])
        for reading in loader.readings:
            del reading.roles["event_id"]
        return
    nth = "row_number() OVER (PARTITION BY file, event_id, is_conversion ORDER BY rowid)"
    later = f"SELECT rowid FROM {loader.table} WHERE event_id IS NOT NULL QUALIFY {nth} > 1"
    loader.set_aside(REPEATED_EVENT, f"rowid IN ({later})")
