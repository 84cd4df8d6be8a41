"""Path tables: a path, and how many journeys along it converted."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Bools, Floats
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.core.sql import literal, scratch_database
from attribution_pipeline.sources.column_names import parts_per_unit, plain, ranks_of
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.formats.typed import Frame
from attribution_pipeline.sources.loading import typed_rows
from attribution_pipeline.sources.loading.currencies import note_currencies
from attribution_pipeline.sources.loading.totals import MAYBE_TOTALS, unlabelled_totals
from attribution_pipeline.sources.loading.typed_rows import Field, Loader
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.parsers.numbers import MAX_AMOUNT, Counts
from attribution_pipeline.sources.parsers.path_steps import JOINER, split_paths
from attribution_pipeline.sources.path_tables.outcome_steps import split_outcomes
from attribution_pipeline.sources.tables import PathTable, Reading

AMOUNTS = ("conversions", "revenue", "non_conversions")
_ANY_COUNT = 2
"""The rank of names, such as `count`, that do not say whether the journeys converted."""
_Loaded = tuple[pa.Array | pa.ChunkedArray, dict[str, Floats], Reading]


def read_paths(source: Source) -> tuple[PathTable, Reading]:
    with source.gathering_problems():
        roles = source.columns("path", *AMOUNTS)
        if not (source.steps or "path" in roles):
            raise source.missing("path")
        texts, amounts, reading = _take_from_frame(source, roles) or _load(source, roles)
    is_joined = bool(source.steps) or roles["path"].kind == "list"
    steps = split_paths(texts, source.name, JOINER if is_joined else None)
    columns = [amounts[name] if name in amounts else np.zeros(len(steps)) for name in AMOUNTS]
    reading.revenue_read = float(columns[1].sum()) + sum(amount for _, amount in reading.left_out.values())
    if (is_total := _totals(source, steps, columns)).any():
        typed_rows.leave_out(
            reading, typed_rows.TOTALS, int(is_total.sum()), float(columns[1][is_total].sum())
        )
        steps = _without_unused_names(steps.take(np.flatnonzero(~is_total)))
        columns = [column[~is_total] for column in columns]
    table = _with_outcomes(source, roles, PathTable(steps, *columns))
    if source.steps:
        reading.roles["path"] = f"{source.steps[0].name} to {source.steps[-1].name}"
    reading.has_conversions = bool(table.conversions.any())
    typed_rows.describe(source, reading, reading.description)
    return table, reading


def _with_outcomes(source: Source, roles: Mapping[str, Column], table: PathTable) -> PathTable:
    """Where outcomes are a path's last step or a yes or no, count the journeys that did not convert."""
    counts = table.conversions if "conversions" in roles else np.ones(len(table.steps))
    if outcomes := split_outcomes(table.steps):
        steps, converts = _without_unused_names(outcomes[0]), outcomes[1]
        if "conversions" not in roles or ranks_of(roles["conversions"].name).get("conversions") == _ANY_COUNT:
            return PathTable(steps, counts * converts, table.revenue, counts * ~converts)
        if not counts[~converts].any() and not table.non_conversions[converts].any():
            table = replace(table, steps=steps)
    if "conversions" not in roles:
        raise source.missing("conversions")
    if "non_conversions" not in roles and _has_a_row_per_journey(roles["conversions"], counts):
        return replace(table, non_conversions=1 - counts)
    return table


def _take_from_frame(source: Source, roles: Mapping[str, Column]) -> _Loaded | None:
    """A frame's columns as they are, if none of them needs parsing or checking row by row."""
    if not isinstance(source.sheet, Frame) or source.sheet.title or source.entry.options:
        return None
    paths = [source.sheet.array(column) for column in source.steps or [roles["path"]]]
    amounts = {}
    for name in roles.keys() & AMOUNTS:
        array = source.sheet.array(roles[name])
        is_plain = (
            roles[name].kind in ("integer", "float", "boolean") and parts_per_unit(roles[name].name) == 1
        )
        if array is None or not is_plain:
            return None
        array = array.cast(pa.float64(), safe=False)
        amounts[name] = values = np.asarray(array.fill_null(0) if array.null_count else array)
        if not len(values) or not 0 <= values.min() <= values.max() < MAX_AMOUNT:
            return None
    if any(path is None or pa.types.is_nested(path.type) for path in paths):
        return None
    texts = [path.cast(pa.large_string()) for path in paths if path is not None]
    if source.steps:
        joiner = pa.scalar(JOINER, pa.large_string())
        texts = [pc.binary_join_element_wise(*texts, joiner, null_handling="replace")]
    reading = typed_rows.new_reading(source, roles)
    reading.rows_read = len(texts[0])
    return texts[0], amounts, reading


def _load(source: Source, roles: Mapping[str, Column]) -> _Loaded:
    names = [name for name in AMOUNTS if name in roles]
    steps = {f"step_{place}": column for place, column in enumerate(source.steps)}
    with scratch_database() as db:
        columns = {**roles, **steps, "label": source.header[0]}
        loader = Loader(db, source, "paths", columns, is_temporary=True)
        numbers = loader.numbers(*(roles[name] for name in names), kind=Counts)
        path = _as_text([loader.roles[name] for name in steps or ["path"]])
        label = (
            "NULL::VARCHAR" if source.header[0] == roles.get("path") else cells.text(loader.roles["label"])
        )
        loader.load(
            {"path": f"CASE WHEN trim({path}) <> '' THEN {path} END", "label": label},
            {name: Field(loader.roles[name], numbers, blanks=cells.NO_NUMBER) for name in names},
        )
        if names:
            _set_aside_non_paths(loader, names)
        else:
            loader.set_aside(typed_rows.BLANK, "path IS NULL")
        if "revenue" in roles:
            note_currencies(loader, "revenue")
        loader.reading.description = numbers.note
        amounts = ", ".join(f"coalesce({name}, 0) AS {name}" for name in names)
        table = db.sql(f"SELECT path, {amounts} FROM paths").to_arrow_table()
    return table["path"], {name: table[name].to_numpy() for name in names}, loader.reading


def _set_aside_non_paths(loader: Loader, amounts: list[str]) -> None:
    is_total = f"regexp_matches(label, {literal(cells.TOTALS)})"
    is_bare = " AND ".join(f"{name} IS NULL AND {name}_text IS NULL" for name in amounts)
    is_odd = " OR ".join(f"{name}_text IS NOT NULL OR {name} < 0" for name in amounts)
    if not loader.one("count(*)", f"{is_total} OR {is_bare} OR {is_odd}")[0]:
        return
    loader.set_aside_filler(["path"])
    loader.set_aside(typed_rows.TOTALS, is_total)
    (last,) = loader.one("coalesce(max(rowid), -1)", f"NOT ({is_bare})")
    loader.set_aside(typed_rows.NOTES, f"{is_bare} AND (rowid > {last} OR prefix(path, '#'))")
    loader.reject_unreadable(**{name: (f"{name} < 0", "is negative") for name in amounts})


def _as_text(columns: list[Column]) -> str:
    if len(columns) > 1:
        return f"concat_ws('{JOINER}', {', '.join(cells.text(it, cells.NULLS) for it in columns)})"
    (path,) = columns
    return f"array_to_string({path.sql}, '{JOINER}')" if path.kind == "list" else f"{path.sql}::VARCHAR"


def _has_a_row_per_journey(column: Column, conversions: Floats) -> bool:
    """A column of zeros and ones with a name such as `converted` is each journey's outcome."""
    is_singular = not plain(column.name).endswith(("s", "count")) and "total" not in plain(column.name)
    return is_singular and bool(np.isin(conversions, (0, 1)).all())


def _totals(source: Source, steps: Sequences, amounts: list[Floats]) -> Bools:
    is_unnamed, is_suspect = steps.lengths == 0, _is_only(steps, MAYBE_TOTALS)
    found = unlabelled_totals(is_unnamed, is_suspect, amounts, source.sheet.has_preamble)
    return found | _is_only(steps, cells.TOTALS)


def _is_only(steps: Sequences, pattern: str) -> Bools:
    """Whether each path is one step, with such a name."""
    found = np.zeros(len(steps), bool)
    if labels := [code for code, name in enumerate(steps.names) if re.search(pattern, name)]:
        single = np.flatnonzero(steps.lengths == 1)
        found[single[np.isin(steps.codes[steps.offsets[single]], labels)]] = True
    return found


def _without_unused_names(steps: Sequences) -> Sequences:
    used, codes = np.unique(steps.codes, return_inverse=True)
    return Sequences(steps.offsets, codes.astype(np.int32), [steps.names[code] for code in used])
