"""From some ids to all the ids of the same people, as the logs and the maps of identities join them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.sql import Database, literal, parquet_files, scratch_folder, statement
from attribution_pipeline.events.log import Log, with_all_columns
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.orders import MOST_BUYERS
from attribution_pipeline.events.people import settle_people, with_people
from attribution_pipeline.events.settling import register_exports
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.forgetting.rows import key_of
from attribution_pipeline.sources.tables import IDENTITIES_SCHEMA

# For each step that renames ids, the kind of those ids and the kind of what they become.
_RENAMINGS = {
    "user": ("user", "user"),
    "device": ("device", "device"),
    "mapped_user": ("user", "user"),
    "mapped_device": ("device", "device"),
    "owner": ("device", "user"),
}


class JoinedIds(NamedTuple):
    keys: set[str]
    others: int
    """How many of the ids were not listed."""
    unknown: set[str]
    """The listed ids that no row has."""


def joined_ids(
    db: Database,
    ids: Sequence[str],
    log: Log,
    files: Sequence[LogFile],
    maps: Sequence[pa.Table],
    settings: Settings,
) -> JoinedIds:
    stem, traits = scratch_folder(db) / "joined", log.traits
    if files:
        register_exports(db, files)
        settle_people(db, log, maps, settings, stem)
    db.execute("CREATE TEMP TABLE renamed (kind VARCHAR, new_kind VARCHAR, id VARCHAR, becomes VARCHAR)")
    for step, (kind, new_kind) in _RENAMINGS.items():
        if (file := stem.with_suffix(f".{step}")).exists():
            # Without logins, a map's device goes by its user's name.
            new_kind = new_kind if traits.has_logins else "user"
            db.execute(
                f"INSERT INTO renamed SELECT '{kind}', '{new_kind}', id, becomes FROM {parquet_files([file])}"
            )
    db.register("listed", pa.table({"id": ids}))
    db.register("mapped", pa.concat_tables([IDENTITIES_SCHEMA.empty_table(), *maps]))
    named = with_people(log, stem, ("user", "mapped_user")).rows
    query = statement(
        __package__,
        "joined_ids",
        rows=with_all_columns(log.rows, traits.read_columns),
        logins=with_all_columns(named, traits.read_columns),
        renamed_id=key_of("id", "kind"),
        renamed_to=key_of("becomes", "new_kind"),
        device=key_of("device_id", literal("device")),
        listed_key=key_of("id", "kind"),
        most_ids=MOST_BUYERS,
        has_logins=traits.has_logins,
    )
    found = db.execute(query).fetchall()
    keys = {key for *_, key in found}
    others = {re.sub(r"^(device|account) (?=\d+$)", "", key) for key in keys} - {*ids}
    if not traits.has_logins:
        numbers = {number for key in keys if (number := key.removeprefix("device ")).isdigit()}
        keys |= numbers | {f"device {it}" for it in numbers}
    return JoinedIds(keys, len(others), {listed for listed, is_known, _ in found if not is_known})
