"""Finds forgotten ids in typed rows, and takes them out.

The list holds hashes of keys. An id's key is usually the id itself, since a column of users may really hold
devices. Device 7 is not user 7, though, so the key of a numbered device or account also has its kind.
"""

from collections.abc import Mapping

import pyarrow as pa

from attribution_pipeline.core.sql import Database, literal, one_row
from attribution_pipeline.settings.forgotten import Forgotten

FORGOTTEN, WITHHELD = "row of a forgotten person", "(withheld)"
ID_KINDS = {"user_id": "user", "email": "user", "device_id": "device", "account_id": "account"}


def key_of(cell: str, kind: str) -> str:
    """SQL for the key under which an id is hashed. Both arguments are SQL too."""
    return (
        f"if({kind} IN ('device', 'account') AND {cell} SIMILAR TO '\\d+', {kind} || ' ' || {cell}, {cell})"
    )


def keys_of_any_kind(cell: str) -> str:
    return f"unnest(list_distinct([{', '.join(key_of(cell, literal(it)) for it in ID_KINDS.values())}]))"


def find_forgotten(db: Database, forgotten: Forgotten, keys: str) -> int:
    """Store the query's keys that are on the list as the table `forgotten_keys`, and count them."""
    db.register("forgotten_hashes", pa.table({"hash": pa.array(forgotten.hashes, pa.string())}))
    (found,) = one_row(
        db,
        "CREATE OR REPLACE TEMP TABLE forgotten_keys AS "
        f"FROM (SELECT DISTINCT key FROM ({keys}) AS found(key)) "
        f"WHERE sha256({literal(forgotten.salt)} || key) IN (FROM forgotten_hashes)",
    )
    db.unregister("forgotten_hashes")
    return int(found)


def is_forgotten(key: str) -> str:
    return f"coalesce({key} IN (FROM forgotten_keys), false)"


def has_forgotten_events(db: Database, forgotten: Forgotten, rows: str, columns: Mapping[str, str]) -> bool:
    """Whether any row has a forgotten id. `columns` gives each event column's name in the rows."""
    keys = [key_of(columns[it], literal(kind)) for it, kind in ID_KINDS.items() if it in columns]
    return bool(
        keys and find_forgotten(db, forgotten, " UNION ALL ".join(f"SELECT {it} FROM {rows}" for it in keys))
    )


def joined_in_events(db: Database, forgotten: Forgotten, table: str, columns: Mapping[str, str]) -> list[str]:
    """After `has_forgotten_events`: the hashes of the devices and addresses on forgotten users' rows."""
    keys = {it: key_of(columns.get(it, "NULL::VARCHAR"), literal(kind)) for it, kind in ID_KINDS.items()}
    found = db.execute(
        f"SELECT DISTINCT unnest([{keys['device_id']}, {keys['email']}]) FROM {table} "
        f"WHERE {is_forgotten(keys['user_id'])} OR {is_forgotten(keys['email'])}"
    )
    return _unlisted_hashes(forgotten, found.fetchall())


def joined_in_map(db: Database, forgotten: Forgotten) -> list[str]:
    """After `without_forgotten_links`: the same for the rows of a map of identities."""
    key = key_of("id", "kind")
    found = db.execute(
        f"SELECT DISTINCT {key} FROM mapped WHERE kind IN ('device', 'email') "
        f"AND row IN (SELECT row FROM mapped WHERE kind IN ('user', 'email') AND {is_forgotten(key)})"
    )
    return _unlisted_hashes(forgotten, found.fetchall())


def _unlisted_hashes(forgotten: Forgotten, keys: list[tuple[str | None]]) -> list[str]:
    return sorted({forgotten.hash_of(key) for (key,) in keys if key} - forgotten.hashes)


def remove_events(db: Database, table: str, columns: Mapping[str, str]) -> tuple[int, float]:
    """Delete the rows that `has_forgotten_events` has just found, and return their count and revenue.

    Someone else's row stays, without the device or the account that they shared.
    """
    cell = {it: columns.get(it, "NULL::VARCHAR") for it in (*ID_KINDS, "conversion_id")}
    listed = {it: is_forgotten(key_of(cell[it], literal(kind))) for it, kind in ID_KINDS.items()}
    user, device, order = cell["user_id"], cell["device_id"], cell["conversion_id"]
    is_anonymous = f"nullif({user}, {device}) IS NULL"
    theirs = f"({listed['user_id']} OR {listed['email']} OR ({is_anonymous} AND {listed['device_id']}))"
    # An order's further items and its refunds need not name the buyer.
    of_their_orders = (
        f"coalesce({user}, {device}) IS NULL AND {order} IN (SELECT {order} FROM {table} WHERE {theirs})"
    )
    gone = f"{theirs} OR ({of_their_orders})"
    rows, revenue = one_row(
        db, f"SELECT count(*), fsum({columns.get('revenue', 0)}) FROM {table} WHERE {gone}"
    )
    db.execute(f"DELETE FROM {table} WHERE {gone}")
    for name in {"device_id", "account_id"} & columns.keys():
        db.execute(f"UPDATE {table} SET {columns[name]} = NULL WHERE {listed[name]}")
    return rows, revenue or 0.0


def without_forgotten_links(db: Database, forgotten: Forgotten, ids: pa.Table) -> pa.Table:
    """A map of identities without forgotten people. Another person's row loses only the shared ids."""
    db.register("mapped", ids)
    if not find_forgotten(db, forgotten, f"SELECT {key_of('id', 'kind')} FROM mapped"):
        return ids
    return (
        db.sql(f"""
        SELECT row, kind, id FROM (SELECT *, {is_forgotten(key_of("id", "kind"))} AS is_listed FROM mapped)
        WINDOW same_row AS (PARTITION BY row)
        QUALIFY NOT is_listed AND NOT coalesce(
            bool_or(is_listed) FILTER (kind IN ('user', 'email')) OVER same_row,
            bool_or(is_listed) FILTER (kind = 'device') OVER same_row,
            false
        )
        ORDER BY ALL
    """)
        .to_arrow_table()
        .cast(ids.schema)
    )
