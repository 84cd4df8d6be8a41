"""A map in which the ids on a row are one person's."""

from itertools import combinations

import pyarrow as pa

from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.forgetting.rows import joined_in_map, without_forgotten_links
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading import typed_rows
from attribution_pipeline.sources.loading.ids import persons_id
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.tables import IDENTITIES_SCHEMA, Reading

_KINDS = {
    "account_id": "account",
    "email": "email",
    "device_id": "device",
    "previous_id": "user",
    "user_id": "user",
}
_FIRST_VAGUE_RANK = 2
"""From this rank on, a column such as `customer` may hold names."""


def read_identities(db: Database, source: Source) -> tuple[pa.Table, Reading]:
    """The ids in `IDENTITIES_SCHEMA`."""
    with source.gathering_problems():
        roles = _id_columns(source)
        columns = {f"{_KINDS[role]}_{place}": it for place, (it, role) in enumerate(roles.items())}
        loader = Loader(db, source, "identity_rows", columns, is_temporary=True)
        loader.load({name: persons_id(source, it) for name, it in loader.roles.items()}, {})
        _refuse_mixed_numbers(loader)
    # Shops give their guests the number 0, and pasted files repeat their header.
    parts = [
        f"SELECT rowid AS row, '{name.partition('_')[0]}' AS kind, {name} AS id FROM {loader.table} "
        f"WHERE {name} NOT IN ('0', {literal(column.name)})"
        for name, column in columns.items()
    ]
    ids = db.sql(f"{' UNION ALL '.join(parts)} ORDER BY ALL").to_arrow_table().cast(IDENTITIES_SCHEMA)
    db.execute(f"DROP TABLE {loader.table}")
    if forgotten := source.settings.forgotten:
        ids = without_forgotten_links(db, forgotten, ids)
        loader.reading.joined_hashes = joined_in_map(db, forgotten)
    loader.reading.roles = {
        role: ", ".join(it.name for it in roles if roles[it] == role) for role in roles.values()
    }
    typed_rows.describe(source, loader.reading)
    return ids, loader.reading


def _id_columns(source: Source) -> dict[Column, str]:
    """Each column of ids with its role. Unlike a log, a map can have several of one kind."""
    roles: dict[Column, str] = {}
    for role in _KINDS:
        own = [it for name in getattr(source.settings.columns, role, None) or () for it in source.named(name)]
        sure = [it for rank, it in source.ranked(role) if rank < _FIRST_VAGUE_RANK]
        if role == "email" and not source.is_set(role):
            sure += [it for it in source.header if "email" in plain(it.name) and "@" in "".join(it.sample())]
        for column in own or sure or source.fitting(role):
            # An account has many people, and joins them only if journeys.unit says so.
            if role == "account_id" or own or plain(column.name) != "accountid":
                roles.setdefault(column, role)
    # A list of contacts and their accounts joins nobody while journeys are people's, and does no harm.
    if len(roles) < 2 and not (roles and source.named("account_id")):
        raise source.error(
            "a map of identities needs two columns of ids, and fewer were recognised",
            "Name them with columns.user_id, columns.device_id or columns.email, "
            "or set journeys.unit to the column of accounts.",
        )
    return roles


def _refuse_mixed_numbers(loader: Loader) -> None:
    """Stop if two columns use one number for different people, as systems that count from 1 do."""
    earlier = {it.name for it in loader.source.fitting("previous_id")}
    users = [name for name, it in loader.roles.items() if name.startswith("user_") and it.name not in earlier]
    for one, other in combinations(users, 2):
        is_shared = (
            f"{one} SIMILAR TO '\\d+' AND {one} <> {other} AND {one} IN (SELECT {other} FROM {loader.table})"
        )
        if loader.one("count(*)", is_shared)[0]:
            names = [loader.roles[it].name for it in (one, other)]
            raise loader.source.error(
                f"{names[0]!r} and {names[1]!r} use the same numbers for different people",
                f'Choose the one that the events and orders use, as in columns.user_id = "{names[0]}".',
            )
