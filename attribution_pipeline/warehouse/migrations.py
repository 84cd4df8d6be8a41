"""From each format of the warehouse to the next. A migration can be killed at any point and run again."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from importlib.resources import files
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from attribution_pipeline.core.atomic import read_json, replacing, write_json
from attribution_pipeline.events.log import LOG_SCHEMA
from attribution_pipeline.sources.tables import SPEND_KEYS, SPEND_SCHEMA, Reading
from attribution_pipeline.warehouse.input_files import FileSet, InputFile, InputRecord
from attribution_pipeline.warehouse.store import Store, recipe_of, with_columns

FORMAT = 4


def _from_format_1(store: Store) -> None:
    """Format 1 kept the record of its files inside two tables, and its tables have fewer columns.

    The stored figures stay as they are until a refresh builds them anew.
    """
    with suppress(PermissionError):  # Only its owner may.
        store.root.chmod(0o700)
    _note_kept_versions(store)
    if not InputRecord.exists(store.root):
        InputRecord(_file_set(store, "raw_events"), _file_set(store, "channel_spend")).save(store.root)
    record = InputRecord.load(store.root)
    _count_copies(store, record.events)
    _add_columns(store)
    _rename_refunds(store)
    _extend_dagster_settings(store)


def _add_columns(store: Store) -> None:
    for file in InputRecord.load(store.root).files:
        if file.role != "experiments":  # No earlier version of these is kept, so they are all read again.
            _widen_cached_rows(store, file)
    for name in store.tables:
        store.conform(name)


def _note_kept_versions(store: Store) -> None:
    """Records each kept version's name and role. After a killed refresh, only the cache knows them."""
    for cached in map(read_json, sorted(store.root.glob("files/*.json"))):
        if (folder := store.root / "history" / cached["content"]).exists():
            write_json(folder.with_suffix(".json"), {key: cached[key] for key in ("name", "role", "content")})


def _file_set(store: Store, table: str) -> FileSet:
    saved = read_json(store.folder(table) / "sources.json", {"files": []})["files"]
    file_set = FileSet([InputFile.from_json(it | {"reading": _reading(it)}) for it in saved])
    return replace(file_set, digests=dict.fromkeys(file_set.by_day, ""))


def _reading(file: dict[str, Any]) -> dict[str, Any]:
    kept = {it.name: file["reading"][it.name] for it in fields(Reading) if it.name in file["reading"]}
    return kept | {"role": file["role"], "naming_columns": list(SPEND_KEYS[:4]) * (file["role"] == "spend")}


def _widen_cached_rows(store: Store, file: InputFile) -> None:
    """Adds today's columns to a file's cached rows, which can be the only copy of a file that is gone."""
    path, schema = (
        store.root / "files" / f"{file.key}.parquet",
        SPEND_SCHEMA if file.role == "spend" else LOG_SCHEMA,
    )
    if not path.exists() or pq.read_schema(path).names == schema.names:
        return
    with replacing(path) as draft, pq.ParquetFile(path) as old, pq.ParquetWriter(draft, schema) as new:
        for batch in old.iter_batches(500_000):
            rows = pa.table(batch)
            if file.role == "spend" and "names" not in rows.column_names:
                rows = rows.append_column(
                    "names", [[[*it.values()] for it in rows.select(SPEND_KEYS[:4]).to_pylist()]]
                )
            new.write_table(with_columns(rows, schema))


def _count_copies(store: Store, events: FileSet) -> None:
    """Format 1 did not count copied rows, so they are taken as the files' rows minus the table's."""
    with store.update("copied_rows") as update:
        for day, partition in store.partitions("raw_events").items():
            held = [file.days[day] for file in events.by_day.get(day, ())]
            stored = pc.sum(store.read("raw_events", [day], ["revenue"])["revenue"]).as_py() or 0.0
            rows, revenue = (
                sum(it.rows for it in held) - partition["rows"],
                sum(it.revenue for it in held) - stored,
            )
            update.put(
                day,
                recipe_of(partition, partition["stamp"]),
                pa.table({"day": [day], "rows": [rows], "revenue": [revenue]})[: rows > 0],
            )


def _rename_refunds(store: Store) -> None:
    with store.update("event_counts") as update:
        for day, partition in store.partitions("event_counts").items():
            rows = store.read("event_counts", [day])
            outcomes = pc.replace_substring_regex(rows["outcome"], "^refund$", "refund with no known order")
            update.put(day, recipe_of(partition, partition["stamp"]), rows.set_column(1, "outcome", outcomes))


def _extend_dagster_settings(store: Store) -> None:
    file = store.root / "dagster" / "dagster.yaml"
    if file.exists() and not re.search("(?m)^run_launcher:", text := file.read_text("utf-8")):
        ours = files("attribution_pipeline").joinpath("defs", "dagster.yaml").read_text("utf-8")
        with replacing(file) as draft:
            draft.write_text(f"{text}\n{ours[ours.index('# Lets Terminate') :]}", "utf-8")


MIGRATIONS: dict[int, Callable[[Store], None]] = {1: _from_format_1, 2: _add_columns, 3: _add_columns}
