"""Whether a raw file could hold a forgotten id anywhere, even in rows or columns that are not read."""

from pathlib import Path

import duckdb

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.forgetting.rows import ID_KINDS, find_forgotten, keys_of_any_kind
from attribution_pipeline.sources.loading.ids import persons_id
from attribution_pipeline.sources.opening.sheets import open_source
from attribution_pipeline.sources.opening.source import Source

# Only hashes are known, so text is cut in each way that could leave an id whole, from auth0|a1 to a1.
_BETWEEN_WORDS = (r"""[\s"&=,;?#/\\(){}<>\[\]]+""", r"[^\pL\pN_@.+-]+", r"[^\pL\pN_]+", r"[^\pL\pN-]+")
_AROUND_WORDS = literal(".:!'-_ ")
_DIGITS_OF_AN_ID = 6
"""A shorter number outside the columns of ids is more likely an amount."""


def may_hold_forgotten(db: Database, file: Path, settings: Settings, entry: SourceEntry) -> bool:
    """A file that cannot be searched completely is taken to hold one."""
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
    texts = [f"{it.sql}::VARCHAR" for it in source.sheet.columns if it.kind in ("text", "list", "integer")]
    cells = f"SELECT DISTINCT unnest([{', '.join(texts)}]::VARCHAR[]) AS cell FROM {rows}"
    cuts = ", ".join(f"regexp_split_to_array(text, {literal(it)})" for it in _BETWEEN_WORDS)
    # A URL that is another's parameter is encoded twice.
    decoded = f"if(contains(cell, '%'), {_url_decoded(_url_decoded('unescaped'))}, unescaped)"
    return rf"""
        WITH cells AS (
            SELECT cell, if(contains(cell, '\u'), coalesce(try(json(cell)::VARCHAR), cell), cell) AS unescaped
            FROM ({cells})
        ), texts AS (
            SELECT cell, regexp_replace({decoded}, '\\[nrt]', ' ', 'g') AS text FROM cells
        ), words AS (
            SELECT DISTINCT unnest(flatten([[trim(cell)], {cuts}])) AS word FROM texts
        ), ids AS (
            SELECT DISTINCT unnest([{", ".join(ids)}]) AS id FROM {rows}
            UNION ALL
            SELECT if(contains(word, '@'), nfc_normalize(lower(word)), word)
            FROM (SELECT unnest(list_distinct([word, trim(word, {_AROUND_WORDS})])) AS word FROM words)
            WHERE word NOT SIMILAR TO '\d{{0,{_DIGITS_OF_AN_ID - 1}}}'
        )
        SELECT {keys_of_any_kind("id")} FROM ids
    """


def _url_decoded(text: str) -> str:
    return f"coalesce(try(url_decode({text})), replace({text}, '%40', '@'))"
