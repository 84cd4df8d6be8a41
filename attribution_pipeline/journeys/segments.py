"""Which segment each journey is in, for each of the segment columns."""

import json
from collections.abc import Sequence

import numpy as np

from attribution_pipeline.core.arrays import Bools, Ints, renumber
from attribution_pipeline.core.names import NEW, NO_SEGMENT, RETURNING
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.screening import Screened
from attribution_pipeline.sources.tables import SEGMENT_SEPARATOR


def segments_of(
    events: Screened, columns: Sequence[str], traits: Traits, first: Ints, end: Ints
) -> tuple[Ints, list[str]]:
    """Each journey's place in a list of JSON objects. A journey has the entries from `first` to `end`."""
    segment: Ints = np.zeros(len(end), np.int64)
    objects = [dict[str, str]()]
    for place, column in enumerate(columns):
        is_read = column in traits.segment_columns
        code, values = _read(events, place, first, end) if is_read else _new_or_returning(events, end)
        pairs, segment = renumber(segment * len(values) + code, len(objects) * len(values))
        objects = [objects[it // len(values)] | {column: values[it % len(values)]} for it in pairs.tolist()]
    return segment, [json.dumps(it, ensure_ascii=False) for it in objects]


def _read(events: Screened, place: int, first: Ints, end: Ints) -> tuple[Ints, list[str]]:
    """The value on the journey's conversion, else on its latest touch that has one."""
    cells = events.batch.segment_values
    written = [
        (it.split(SEGMENT_SEPARATOR)[place:] or [""])[0] or NO_SEGMENT for it in cells.dictionary.to_pylist()
    ]
    values = list(dict.fromkeys([NO_SEGMENT, *written]))
    code_of = {value: code for code, value in enumerate(values)}
    code = np.array([code_of[it] for it in written], np.int32)[cells.indices.to_numpy()[events.row]]
    own = code[end]
    if own.all():
        return own, values
    latest = _latest((code > 0) & (events.timelines.channel >= 0))[end]
    return np.where((own == 0) & (latest >= first), code[latest], own), values


def _new_or_returning(events: Screened, end: Ints) -> tuple[Ints, list[str]]:
    timelines = events.timelines
    earlier = np.append(-1, _latest(timelines.converts))[end]
    returns = (earlier >= 0) & (timelines.user[earlier] == timelines.user[end])
    return (1 + returns) * events.batch.is_known[events.row[end]], [NO_SEGMENT, NEW, RETURNING]


def _latest(chosen: Bools) -> Ints:
    """For each entry, the last chosen one up to it, or -1."""
    return np.maximum.accumulate(np.where(chosen, np.arange(len(chosen)), -1))
