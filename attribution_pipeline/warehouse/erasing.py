"""Takes forgotten ids out of everything under `warehouse/`.

The list of ids is written first, and `forgotten.json`, which says that it was applied, is written last. Each
step in between can be repeated, so the next command that writes to the project finishes a killed one's work.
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
    """Applies a project's list of forgotten ids. The caller must hold the project's lock."""

    def __init__(self, project: Project, store: Store) -> None:
        self._store, self._forgotten = store, Forgotten.load(project.folder)
        self.project = replace(project, settings=project.settings.forgetting(self._forgotten))
        """The project with its list as it is now, which another run may have added to."""
        self._mark = project.warehouse / "forgotten.json"
        self.removed = Counter[str]()
        """How many rows, ids or files were removed, by a description of them."""

    def erase(self) -> bool:
        """Applies the list of forgotten ids, and returns False if it was already applied."""
        applied = read_json(self._mark)
        if applied and not self._forgotten:
            raise InputError(
                f"{self.project.folder / FORGOTTEN_FILE} is missing, so forgotten people would be read "
                f"again. Restore it. If they should come back, delete {self._mark} and use --rebuild."
            )
        if not self._forgotten or (applied and applied["list"] == self._forgotten.key):
            return False
        with open_engine(self.project.settings, heavy=False) as engine:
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
        """Deletes the raw copies of newer files that hold a forgotten id. Their typed rows stay."""
        if (applied := read_json(self._mark)) and applied["list"] == self._forgotten.key:
            self._drop_copies({*applied["searched"]})

    def _erase_record(self) -> None:
        """Blanks the quarantined values in the record of the input, and marks the record as out of date."""
        record = InputRecord.load(self.project.warehouse)
        for file in record.files:
            _withhold(file.reading.quarantined)
        replace(record, state="").save(self.project.warehouse)
        # Format 1 kept these beside two of the tables.
        for name in ("sources.json", "quarantine.json"):
            for table in self._store.tables:
                (self._store.folder(table) / name).unlink(missing_ok=True)

    def _erase_cache(self, db: Database) -> None:
        for path in sorted(self.project.warehouse.glob("files/*")):
            if path.suffix == ".json":
                if quarantined := (saved := read_json(path))["reading"]["quarantined"]:
                    _withhold(quarantined)
                    write_json(path, saved)
            elif path.suffix != ".parquet":
                path.unlink()  # Derived from the files, and derived again at the next read.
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
        """Deletes the rows with a forgotten id, and marks their days as stale so that they are rebuilt."""
        store = self._store
        # Where journeys belong to accounts, a person with no account is stored as person:ID.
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
        search = drop_copies_with_ids(self.project, searched)
        self.removed["copies of files, whose other rows stay"] += len(search.dropped)
        mark = {"list": self._forgotten.key, "searched": sorted(search.clean)}
        if mark != read_json(self._mark):
            write_json(self._mark, mark)


def _withhold(quarantined: list[dict[str, Any]]) -> None:
    """Blanks every quarantined value, since a row that could not be read cannot be searched for ids."""
    for row in quarantined:
        row["value"] = forgetting.WITHHELD
