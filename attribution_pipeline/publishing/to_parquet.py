"""Publishing to a folder or a bucket: a folder for each table, with a Parquet file for each day.

A day's file keeps its name, so a reader never meets a day twice. A local folder is changed in a copy that
is then swapped in. A bucket has no such swap, so there each file changes on its own.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from attribution_pipeline.core.atomic import link, replacing
from attribution_pipeline.publishing.tables import Changes, Publication, Publisher
from attribution_pipeline.remote.buckets import Place

# Readers of Parquet folders pass over names that begin with an underscore.
_RECORD, _NO_ROWS = "_published.json", "columns.parquet"


def publish(place: Place, published: Sequence[Publication], publisher: Publisher, dry_run: bool) -> Changes:
    folders = [(_LocalFolder if place.is_local else _Folder)(place, it, publisher) for it in published]
    with place.explaining("publish to"):
        changes = {
            it.name: days
            for it, folder in zip(published, folders, strict=True)
            if (days := folder.changes()) is not None
        }
    with place.explaining("publish to", has_answered=True):
        for it, folder in zip(published, folders, strict=True):
            if it.name in changes and not dry_run:
                folder.replace(changes[it.name])
    return changes


class _Folder:
    def __init__(self, place: Place, table: Publication, publisher: Publisher) -> None:
        self._place, self._table, self._publisher = place, table, publisher
        self._path = f"{place.path.rstrip('/')}/{table.name}"
        self._stamps: Mapping[str, str] = {}

    def changes(self) -> list[str] | None:
        """The days to replace or remove, or None if the folder is up to date."""
        system, table = self._place.system, self._table
        names = {
            it.removeprefix(self._path).lstrip("/")
            for it in system.find(self._path)
            if it != f"{self._path}/"
        }
        if not names:
            return [*table.days]
        record: dict[str, Any] = (
            json.loads(system.cat_file(f"{self._path}/{_RECORD}")) if _RECORD in names else {}
        )
        self._publisher.refuse_others(
            Publisher(*record["publisher"]) if record else None,
            f"{table.name} in {self._place.address}",
            "set another publish.to",
        )
        self._stamps = {day: it for day, it in record["stamps"].items() if f"{day}.parquet" in names}
        if record["columns"] != table.table.schema.names or _NO_ROWS not in names:
            return table.changes(dict.fromkeys(self._stamps, ""))
        return table.changes(self._stamps) or None

    def replace(self, days: list[str]) -> None:
        table, no_rows = self._table, pa.BufferOutputStream()
        pq.write_table(table.table.schema.empty_table(), no_rows)
        # Written first, so that after an interruption the folder is known as ours and these days are sent
        # again.
        self._note({**self._stamps, **dict.fromkeys(days, "")})
        self._write(_NO_ROWS, no_rows.getvalue().to_pybytes())
        for day in days:
            if day in table.days:
                self._write(f"{day}.parquet", table.days[day].file.read_bytes())
        for day in {*days} - table.days.keys():
            self._place.system.rm_file(f"{self._path}/{day}.parquet")
        self._note({day: it.stamp for day, it in table.days.items()})

    def _note(self, stamps: Mapping[str, str]) -> None:
        record = {"publisher": self._publisher, "columns": self._table.table.schema.names, "stamps": stamps}
        self._write(_RECORD, json.dumps(record).encode())

    def _write(self, name: str, content: bytes) -> None:
        if not self._place.is_s3:  # On S3 this would create the bucket.
            self._place.system.makedirs(self._path, exist_ok=True)
        self._place.system.pipe_file(f"{self._path}/{name}", content)


class _LocalFolder(_Folder):
    def changes(self) -> list[str] | None:
        if not Path(self._path).exists() and self._spare("retired").exists():
            self._spare("retired").rename(self._path)  # A swap was cut short.
        return super().changes()

    def replace(self, days: list[str]) -> None:
        with self._in_a_copy():
            super().replace(days)

    @contextmanager
    def _in_a_copy(self) -> Iterator[None]:
        """Directs writes to a copy of the folder, made of hard links, and then swaps the copy in."""
        current, draft, retired = Path(self._path), self._spare("draft"), self._spare("retired")
        for spare in (draft, retired):
            shutil.rmtree(spare, ignore_errors=True)
        current.mkdir(parents=True, exist_ok=True)
        shutil.copytree(
            current, draft, symlinks=True, copy_function=lambda old, new: link(Path(old), Path(new))
        )
        self._path = str(draft)
        try:
            yield
            current.rename(retired)
            draft.rename(current)
        finally:
            self._path = str(current)
            shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(retired)

    def _write(self, name: str, content: bytes) -> None:
        # The old file is a hard link to the one that readers see, so it is replaced and not overwritten.
        with replacing(Path(self._path, name)) as draft:
            draft.write_bytes(content)

    def _spare(self, kind: str) -> Path:
        return Path(self._place.path, f".{self._table.name}.{kind}")
