"""A column whose cells are JSON objects, as a column for each key."""

import json
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, scratch_database
from attribution_pipeline.sources.formats.json_lines import MAX_KEYS, merge_keys
from attribution_pipeline.sources.formats.sheet import SAMPLE_ROWS, Column, Scan, Sheet, columns_of
from attribution_pipeline.sources.parsers.cells import NO_VALUE, text


class JsonCells(NamedTuple):
    name: str
    keys: list[Column]
    """Each is named `column.key`."""
    is_damaged: str | None
    """SQL for whether a row's cell is no whole object, if any is."""


def open_json_cells(name: str, sheet: Sheet, column: Column) -> JsonCells:
    """Goes through every row, since a key may first appear on the last one."""
    cell = text(column, (*NO_VALUE, "[]"))
    # pandas saves a nested value as Python writes it.
    requoted = f"""replace({cell}, '''', '"')"""
    for word, value in {"None": "null", "True": "true", "False": "false"}.items():
        requoted = f"""replace({requoted}, '": {word}', '": {value}')"""
    whole = (
        f"CASE WHEN NOT prefix({cell}, '{{') THEN NULL WHEN json_valid({cell}) THEN {cell} "
        f"WHEN json_valid({requoted}) THEN {requoted} END"
    )
    with scratch_database() as db:
        try:
            structure, objects, any_damaged = _survey(db, sheet.scan, whole, cell)
        except duckdb.InvalidInputException:
            structure, objects, any_damaged = _survey(db, sheet.scan_irregular, whole, cell)
        if structure is None:
            raise InputError(
                f"{name}, column {column.name}: its JSON has more keys than the limit of {MAX_KEYS:,}. "
                "Export only the fields that are needed."
            )
        if not structure:
            return JsonCells(column.name, [], None)
        shape = literal(json.dumps(structure))
        db.register("objects", pa.table({"object": objects}))
        head = db.sql(f"SELECT from_json(object, {shape}) AS record FROM objects").to_arrow_table()["record"]
    keys = columns_of(column.name, f"from_json({whole}, {shape})", head)
    return JsonCells(column.name, keys, f"{cell} IS NOT NULL AND {whole} IS NULL" if any_damaged else None)


def _survey(db: Database, scan: Scan, whole: str, cell: str) -> tuple[dict[str, Any] | None, list[str], bool]:
    """The keys, unless they are too many; some objects that show their values; whether any is broken."""
    structure, objects, keys, any_damaged = dict[str, Any](), list[str](), 0, False
    for rows in scan(db, lambda *_: None):
        shapes = db.execute(
            f"SELECT json_structure(object), min(object, 5) FROM (SELECT {whole} AS object FROM {rows} "
            f"WHERE {cell} IS NOT NULL) GROUP BY ALL ORDER BY count(*) DESC, 1"
        ).fetchall()
        for shape, examples in shapes:
            any_damaged |= shape is None
            keys += merge_keys(structure, json.loads(shape or "{}"), set())
            objects += (examples or [])[: max(0, SAMPLE_ROWS - len(objects))]
            if keys > MAX_KEYS:
                return None, [], False
    return structure, objects, any_damaged
