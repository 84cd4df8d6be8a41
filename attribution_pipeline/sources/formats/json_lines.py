"""JSON Lines, and JSON files that hold one array of objects."""

import json
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import duckdb
import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, scratch_database
from attribution_pipeline.sources.column_names import ranks_of
from attribution_pipeline.sources.formats import ga4
from attribution_pipeline.sources.formats.lines import BATCH_ROWS, TextFile
from attribution_pipeline.sources.formats.sheet import SAMPLE_ROWS, Sheet, Skip, columns_of, registered

MAX_KEYS = 2_000
MAX_DEPTH = 50


class JsonLines(Sheet):
    def __init__(self, file: TextFile) -> None:
        self.file, self.paths = file, [file.path]
        self.is_array = file.head.lstrip().startswith("[")
        self.unit = "object" if self.is_array else "line"
        self.format = file.describe("JSON" if self.is_array else "JSON Lines")
        self._is_regular = file.encoding == "utf_8" and not file.has_byte_order_mark
        self._lowered: set[str] = set()
        """Keys that are spelled in several cases, which the fields of one struct cannot be."""
        try:
            self.columns = columns_of("", "record", self._head())
        except RecursionError:
            raise InputError(
                f"{file.path.name} is nested deeper than the limit of {MAX_DEPTH} levels. "
                "Export it without the nested values."
            ) from None

    @property
    def layout(self) -> Hashable | None:
        return (self.format, json.dumps(self.structure), self._json()) if self._is_regular else None

    def _head(self) -> pa.ChunkedArray:
        with scratch_database() as db:
            if self._is_regular:
                with suppress(duckdb.InvalidInputException):
                    return self._survey(db)
            self._is_regular = False
            self.file.look_past_head()
            return self._survey(db)

    def _survey(self, db: Database) -> pa.ChunkedArray:
        """Find the keys and return the first records. A key may first appear on the last line."""
        if ga4.looks_like_export(self.file.head):
            self.structure = ga4.JSON_STRUCTURE
        else:
            self.structure, keys, clashes = {}, 0, set[str]()
            for objects in self._objects(db, lambda *_: None):
                shapes = f"SELECT json_structure({self._json()}) FROM {objects} GROUP BY 1"
                for (found,) in db.execute(f"{shapes} ORDER BY count(*) DESC, 1").fetchall():
                    keys += merge_keys(self.structure, json.loads(found), clashes)
                    if keys > MAX_KEYS:
                        raise InputError(
                            f"{self.file.path.name} has more keys than the limit of {MAX_KEYS:,}, "
                            "nested ones included. Export only the fields that are needed."
                        )
            if not self._lowered:
                self._lowered = {key for key in clashes if key.isidentifier() and ranks_of(key)}
                if self._lowered:
                    return self._survey(db)
        if not self.structure:
            raise InputError(
                f"{self.file.path.name} has no records. Save it with one JSON object on each line, or as "
                "one array of objects."
            )
        scan = self.scan(db, lambda *_: None)
        return db.sql(f"FROM {next(scan)} LIMIT {SAMPLE_ROWS}").to_arrow_table()["record"]

    def scan(self, db: Database, skip: Skip) -> Iterator[str]:
        record = f"from_json({self._json()}, {literal(json.dumps(self.structure))})"
        for objects in self._objects(db, skip):
            yield f"(SELECT {record} AS record{', file_index' * (len(self.paths) > 1)} FROM {objects})"

    def scan_irregular(self, db: Database, skip: Skip) -> Iterator[str]:
        self._is_regular = False
        self.file.look_past_head()
        return self.scan(db, skip)

    def locate(self, rows: Sequence[int]) -> list[int]:
        wanted = set(rows)
        numbered = enumerate(islice(self._lines(lambda *_: None), rows[-1] + 1))
        return (
            super().locate(rows) if self.is_array else [line for row, (line, _) in numbered if row in wanted]
        )

    def _json(self) -> str:
        sql = "json"
        for key in sorted(self._lowered):
            sql = f"""regexp_replace({sql}, '"{key}" *:', '"{key}":', 'gi')"""
        return sql

    def _objects(self, db: Database, skip: Skip) -> Iterator[str]:
        if self._is_regular:
            layout = "array" if self.is_array else "newline_delimited"
            yield f"read_json_objects({self._listed_paths()}, {self.file.compression}, format = '{layout}')"
            return
        texts = (text for _, text in self._lines(skip))
        while True:
            batch = pa.array(islice(texts, BATCH_ROWS), pa.large_string())
            yield from registered(db, pa.table({"json": batch}))
            if len(batch) < BATCH_ROWS:
                return

    def _lines(self, skip: Skip) -> Iterator[tuple[int, str]]:
        if self.is_array:
            yield from enumerate(map(json.dumps, json.loads("".join(self.file.lines()))), 1)
            return
        for number, line in enumerate(self.file.lines(), 1):
            try:
                if line.strip() and not line.startswith(("#", "//", "```")):
                    json.loads(line)
                    yield number, line
            except (ValueError, RecursionError):
                skip(number, line.strip(), "is not one whole JSON object")


def merge_keys(structure: dict[str, Any], found: object, clashes: set[str], depth: int = 1) -> int:
    """Add one record's keys and count the new ones. Values are read as text, and lists as lists of text."""
    if depth > MAX_DEPTH:
        raise RecursionError
    known, added = {key.lower() for key in structure}, 0
    for key, value in found.items() if isinstance(found, dict) else ():
        if not key or (key not in structure and key.lower() in known):
            clashes.add(key.lower())
            continue
        known.add(key.lower())
        added += key not in structure
        if isinstance(value, dict) and value:
            structure[key] = structure[key] if isinstance(structure.get(key), dict) else {}
            added += merge_keys(structure[key], value, clashes, depth + 1)
        elif isinstance(value, list):
            structure[key] = ["VARCHAR"]
        else:
            structure.setdefault(key, "VARCHAR")
    return added
