"""The people in maps of identities. The ids on a row are one person, and so transitively.

An id that joins too many others is no id. If a person still has too many ids, a chain of shared devices or
addresses has joined them, so those are dropped; and if that does not help, all of that person's links are.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from attribution_pipeline.core.arrays import Bools, Ints
from attribution_pipeline.core.sql import Database, one_row, statement
from attribution_pipeline.settings import Settings

MAX_IDS = 100
"""The most user ids and email addresses that one person can have."""
REMARKS = (
    "ids that a map joins to another",
    "ids in a map that would join too many people, left unjoined (input.max_devices)",
)
_USER, _EMAIL, _DEVICE = range(3)


def join_identities(
    db: Database, maps: Sequence[pa.Table], rows: str, has_logins: bool, settings: Settings
) -> tuple[int, int]:
    """Create the tables `mapped_ids` and `mapped_accounts`, and return the counts for `REMARKS`."""
    numbered = (it.append_column("map", pa.repeat(place, len(it))) for place, it in enumerate(maps))
    db.register("identities", pa.concat_tables(numbered))
    db.execute(statement(__package__, "identity_links", rows=rows))
    ids = db.sql("SELECT kind, is_seen FROM nodes ORDER BY node").to_arrow_table()
    kind, is_seen = (it.to_numpy() for it in ids.columns)
    one, other = (it.to_numpy() for it in db.sql("SELECT one, other FROM links").to_arrow_table().columns)
    links = sparse.csr_array((np.ones(len(one), np.int32), (one, other)), shape=(len(kind), len(kind)))
    # Some browsers drop a cookie after a week, so a loyal customer gains a device that often.
    (weeks,) = one_row(db, f"SELECT count(DISTINCT epoch_us(occurred_at) // 604800000000) FROM {rows}")
    person, is_kept = _people(links, kind, is_seen, settings.input.max_devices, weeks)
    db.register("people", pa.table({"node": np.arange(len(kind)), "person": person, "is_dropped": ~is_kept}))
    db.execute(statement(__package__, "identity_people", rows=rows, has_logins=has_logins))
    return len(person) - len(np.unique(person)), int((~is_kept).sum())


def _people(links: sparse.csr_array, kind: Ints, is_seen: Bools, most: int, weeks: int) -> tuple[Ints, Bools]:
    """Each id's person, and whether its links were kept."""
    users, emails = (links @ (kind == it) for it in (_USER, _EMAIL))
    is_kept = (np.maximum(users, emails) <= most) & (links @ ((kind == _DEVICE) & is_seen) <= most + weeks)
    is_shared = ((kind != _USER) & (users > 1)) | ((kind == _DEVICE) & (users == 0) & (emails > 1))
    person = np.arange(len(kind))
    for doubtful in (is_shared, True, False) if len(kind) else ():
        kept = sparse.diags_array(is_kept.astype(np.int32), dtype=np.int32)
        _, person = connected_components(kept @ links @ kept > 0, directed=False)
        is_crowd = np.bincount(person, kind != _DEVICE)[person] > MAX_IDS
        if not is_crowd.any():
            break
        is_kept &= ~(is_crowd & doubtful)
    return person, is_kept
