"""Whether a raw file could hold a forgotten id anywhere, even in rows or columns that are not read."""

from pathlib import Path

import duckdb

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.forgetting import ID_KINDS, find_forgotten, keys_of_any_kind
from attribution_pipeline.sources.ids import persons_id
from attribution_pipeline.sources.opening import Source, open_source

_BETWEEN_WORDS = literal(r"[^\pL\pN_@.+-]+")


def may_hold_forgotten(db: Database, file: Path, settings: Settings, entry: SourceEntry) -> bool:
    """What cannot be searched through counts as holding one."""
    skipped = list[int]()
    try:
        source = open_source(file, settings, entry)
        sheet = source.sheet
        for rows in sheet.scan(db, lambda line, *_: skipped.append(line)):
            shared = "".join(f", {sql} AS {name}" for name, sql in sheet.shared.items())
            if find_forgotten(db, settings.forgotten, _keys(source, f"(SELECT *{shared} FROM {rows})")):
                return True
    except (InputError, duckdb.InvalidInputException, UnicodeError):
        return True
    return bool(skipped or sheet.title or sheet.has_preamble or sheet.rows_below)


def _keys(source: Source, rows: str) -> str:
    """A query for each id, each cell of text, and each word in such a cell."""
    of_ids = {it for role in (*ID_KINDS, "previous_id", "journey_id") for _, it in source.ranked(role)}
    ids = [persons_id(source, it) for it in of_ids if it.kind != "list"] or ["NULL::VARCHAR"]
    texts = [f"{it.sql}::VARCHAR" for it in source.sheet.columns if it.kind in ("text", "list")] or [
        "NULL::VARCHAR"
    ]
    words = f"list_append(regexp_split_to_array(replace(cell, '%40', '@'), {_BETWEEN_WORDS}), trim(cell))"
    cells = f"SELECT DISTINCT unnest([{', '.join(texts)}]) AS cell FROM {rows}"
    # A number outside the columns of ids is more likely an amount.
    return f"""
        SELECT {keys_of_any_kind("id")} FROM (SELECT DISTINCT unnest([{", ".join(ids)}]) AS id FROM {rows})
        UNION ALL
        SELECT if(contains(word, '@'), lower(word), word) FROM (SELECT unnest({words}) AS word FROM ({cells}))
        WHERE word NOT SIMILAR TO '\\d*'
    """
