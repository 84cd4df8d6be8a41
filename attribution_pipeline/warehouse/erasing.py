"""Takes forgotten ids out of everything under `warehouse/`.

The list is written first and the mark that it was applied last. Each step between can be run again, so
whichever command next writes to the project finishes what a killed one began.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from attribution_pipeline.core.atomic import digest, read_json, replacing, write_json
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, one_row, parquet_files
from attribution_pipeline.execution import open_engine
from attribution_pipeline.settings.forgotten import FORGOTTEN_FILE, Forgotten
from attribution_pipeline.sources.forgetting import rows as forgetting
from attribution_pipeline.sources.tables import IDENTITIES_SCHEMA
from attribution_pipeline.warehouse import pages
from attribution_pipeline.warehouse.file_cache import ERASED
from attribution_pipeline.warehouse.input_files import InputRecord
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.raw_copies import drop_copies_with_ids
from attribution_pipeline.warehouse.store import Store, recipe_of


class Eraser:
    """The caller holds the project's lock."""

    def __init__(self, project: Project, store: Store) -> None:
        self._project, self._store, self._forgotten = project, store, project.settings.forgotten
        self._mark = project.warehouse / "forgotten.json"
        self.removed = Counter[str]()
        """How much went, by what it was."""

    def erase(self) -> bool:
        """Applies the list of forgotten ids, and returns False if it was already applied."""
        applied = read_json(self._mark)
        if Forgotten.load(self._project.folder) != self._forgotten:
            raise InputError("`attribution forget` ran while this command was waiting. Run this one again.")
        if applied and not self._forgotten:
            raise InputError(
                f"{self._project.folder / FORGOTTEN_FILE} is missing, so forgotten people would be read "
                f"again. Restore it. If they should come back, delete {self._mark} and use --rebuild."
            )
        if not self._forgotten or (applied and applied["list"] == self._forgotten.key):
            return False
        with open_engine(self._project.settings, heavy=False) as engine:
            self._erase_record()
            self._erase_cache(engine.db)
            for name, table in self._store.tables.items():
                if columns := [it for it in table.schema.names if it in forgetting.ID_KINDS]:
                    self._erase_table(engine.db, name, columns)
        self._store.tidy()
        pages.remove_all(self._store)  # They can quote a quarantined value.
        self._drop_copies(set())
        return True

    def drop_new_copies(self) -> None:
        """Files that came after the list can hold its ids too. Only their typed rows may stay."""
        if (applied := read_json(self._mark)) and applied["list"] == self._forgotten.key:
            self._drop_copies({*applied["searched"]})

    def _erase_record(self) -> None:
        """Its figures stay those of the stored tables, until the files are next settled."""
        record = InputRecord.load(self._project.warehouse)
        for file in record.files:
            _withhold(file.reading.quarantined)
        replace(record, state="").save(self._project.warehouse)
        # Format 1 kept these beside two of the tables.
        for name in ("sources.json", "quarantine.json"):
            for table in self._store.tables:
                (self._store.folder(table) / name).unlink(missing_ok=True)

    def _erase_cache(self, db: Database) -> None:
        for path in sorted(self._project.warehouse.glob("files/*")):
            if path.suffix == ".json":
                if quarantined := (saved := read_json(path))["reading"]["quarantined"]:
                    _withhold(quarantined)
                    write_json(path, saved)
            elif path.suffix != ".parquet":
                path.unlink()  # What was settled of orders and ids is settled again.
            elif pq.read_schema(path).names == IDENTITIES_SCHEMA.names:
                self._erase_map(db, path)
            else:
                self._erase_log(db, path)

    def _erase_log(self, db: Database, path: Path) -> None:
        rows, columns = parquet_files([path]), {name: name for name in pq.read_schema(path).names}
        if not forgetting.has_forgotten_events(db, self._forgotten, rows, columns):
            return
        if (note := path.with_suffix(".json")).exists():
            write_json(note, read_json(note) | {ERASED: True})
        db.execute(f"CREATE OR REPLACE TABLE cached AS FROM {rows}")
        gone, _ = forgetting.remove_events(db, "cached", columns)
        with replacing(path) as draft:
            db.execute(f"COPY cached TO {literal(draft)} (FORMAT parquet); DROP TABLE cached")
        self.removed["rows of the input as it was read"] += gone

    def _erase_map(self, db: Database, path: Path) -> None:
        ids = pq.ParquetFile(path).read()
        if len(rest := forgetting.without_forgotten_links(db, self._forgotten, ids)) < len(ids):
            with replacing(path) as draft:
                pq.write_table(rest, draft)
            self.removed["ids in maps of identities"] += len(ids) - len(rest)

    def _erase_table(self, db: Database, name: str, columns: list[str]) -> None:
        """The days that change become stale. Until they are built again they lack any row with such an id."""
        store = self._store
        # Journeys go by a user's, a device's or an account's id, and those of accounts mark a person's.
        cells = [f"regexp_replace({it}, '^person:', '')" for it in columns]
        whole = store.relation(name, store.partitions(name))
        ids = f"SELECT DISTINCT unnest([{', '.join(cells)}]) AS id FROM {whole}"
        if not forgetting.find_forgotten(
            db, self._forgotten, f"SELECT {forgetting.keys_of_any_kind('id')} FROM ({ids})"
        ):
            return
        kinds = [
            [forgetting.ID_KINDS[it]] if "device_id" in columns else ["user", "device", "account"]
            for it in columns
        ]
        is_theirs = " OR ".join(
            forgetting.is_forgotten(forgetting.key_of(cell, literal(kind)))
            for cell, possible in zip(cells, kinds, strict=True)
            for kind in possible
        )
        with store.update(name) as update:
            for day, partition in store.partitions(name).items():
                rows = store.relation(name, [day])
                if gone := one_row(db, f"SELECT count(*) FROM {rows} WHERE {is_theirs}")[0]:
                    stamp = digest(partition["stamp"], self._forgotten.key)
                    rest = db.sql(f"FROM {rows} WHERE NOT ({is_theirs})").to_arrow_table()
                    update.put(day, recipe_of(partition, stamp), rest)
                    self.removed[f"rows of {name}"] += gone

    def _drop_copies(self, searched: set[str]) -> None:
        search = drop_copies_with_ids(self._project, searched)
        self.removed["copies of files, whose other rows stay"] += len(search.dropped)
        mark = {"list": self._forgotten.key, "searched": sorted(search.clean)}
        if mark != read_json(self._mark):
            write_json(self._mark, mark)


def _withhold(quarantined: list[dict[str, Any]]) -> None:
    """A row that could not be read cannot be searched either."""
    for row in quarantined:
        row["value"] = forgetting.WITHHELD
