"""A cache of the stored days that were read last, since neighbouring windows share nearly all of theirs."""

from datetime import date
from itertools import pairwise
from threading import Lock

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.sql import Database, cursor_of
from attribution_pipeline.warehouse.store import Store

_SPARE_DAYS = 10
"""Windows that are worked side by side ask for their days slightly out of order."""


class RecentDays:
    """It holds every goal's rows. Of the journeys, it gives only those that converted."""

    def __init__(self, store: Store, db: Database) -> None:
        self._store, self._db, self._lock = store, db, Lock()
        self._held: dict[str, dict[date, pa.Table]] = {}

    def rows(self, name: str, days: list[date]) -> pa.Table:
        """The days must be in order."""
        stored = self._store.partitions(name)
        days = [day for day in days if day in stored and stored[day]["rows"]]
        with self._lock:
            near = (it for it in self._held.get(name, {}).items() if _is_near(it[0], days))
            self._held[name] = held = dict(near)
            if missing := [day for day in days if day not in held]:
                held.update(zip(missing, self._read(name, missing), strict=True))
        return pa.concat_tables([self._store.tables[name].schema.empty_table(), *map(held.get, days)])

    def _read(self, name: str, days: list[date]) -> list[pa.Table]:
        if name != "journeys":
            return [self._store.read(name, [day]) for day in days]
        with cursor_of(self._db) as db:
            rows = db.sql(f"FROM {self._store.relation(name, days)} WHERE converted").to_arrow_table()
        rows = rows.cast(self._store.tables[name].schema)
        bounds = np.searchsorted(rows["day"].to_numpy(), np.array([*days, date.max], "datetime64[D]"))
        return [rows[first:stop] for first, stop in pairwise(bounds)]


def _is_near(day: date, days: list[date]) -> bool:
    return not days or max(days[0] - day, day - days[-1]).days <= _SPARE_DAYS
