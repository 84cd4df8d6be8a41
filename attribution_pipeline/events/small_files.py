"""The inputs beside the logs: spend, lift tests, identities and rates."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.events.recency import Export, recency
from attribution_pipeline.settings.sources import Role
from attribution_pipeline.sources.tables import Reading


class SmallFile(NamedTuple):
    rows: pa.Table
    reading: Reading
    export: Export


def of_role(files: Sequence[SmallFile], role: Role) -> list[SmallFile]:
    return [it for it in files if it.reading.role == role]


def oldest_first(files: Sequence[SmallFile], role: Role) -> list[pa.Table]:
    """The rows of the role's files, where a later export's stand over an earlier one's."""
    own = of_role(files, role)
    places = recency([it.export for it in own])
    return [file.rows for _, file in sorted(zip(places, own, strict=True), key=lambda it: it[0])]
