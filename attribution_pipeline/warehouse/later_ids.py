"""Finds the devices and email addresses that a forgotten person first used after being forgotten.

Reading a file drops the person's rows, and keeps only the salted hashes of the other ids on them. Such an id
is taken to be theirs unless one of the remaining rows gives it to somebody else.
"""

from collections.abc import Iterator

from attribution_pipeline.core.sql import Database, parquet_files
from attribution_pipeline.events.log import with_all_columns
from attribution_pipeline.settings.forgotten import Forgotten
from attribution_pipeline.sources.forgetting.rows import find_forgotten, is_forgotten, key_of
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.input_files import InputRecord


def later_ids(cache: FileCache, record: InputRecord, forgotten: Forgotten, db: Database) -> set[str]:
    """The hashes to add to the list of forgotten ids."""
    candidates = {it for file in record.files for it in file.reading.joined_hashes} - forgotten.hashes
    if not (forgotten and candidates):
        return set()
    owned = " UNION ALL ".join(_ids_with_owners(cache, record))
    keys = f"(SELECT {key_of('id', 'kind')} AS key, owner FROM ({owned}) WHERE owner IS NOT NULL)"
    find_forgotten(db, Forgotten(forgotten.salt, frozenset(candidates)), f"SELECT key FROM {keys}")
    shared = db.execute(
        f"SELECT DISTINCT key FROM {keys} WHERE {is_forgotten('key')} AND NOT {is_forgotten('owner')}"
    )
    return candidates - {forgotten.hash_of(key) for (key,) in shared.fetchall()}


def _ids_with_owners(cache: FileCache, record: InputRecord) -> Iterator[str]:
    """Queries for each id's kind and value, and the user id or else the email address on its row."""
    if files := record.events.files:
        log = cache.log(record.events, range(len(files)))
        yield (
            "SELECT unnest(['device', 'email']) AS kind, unnest([device_id, email]) AS id, "
            "coalesce(nullif(user_id, device_id), email) AS owner "
            f"FROM {with_all_columns(log.rows, log.traits.read_columns)}"
        )
    for file in (it for it in record.files if it.role == "identities"):
        first = (f"min(id) FILTER (kind = '{kind}') OVER (PARTITION BY row)" for kind in ("user", "email"))
        rows = parquet_files([cache.rows_of(file)])
        yield f"SELECT kind, id, coalesce({', '.join(first)}) AS owner FROM {rows}"
