"""Helpers for the tables of experiments, effects and the plan."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.names import channel_key

TEST, LOGS = "test", "logs"
_MOST_LISTED = 10


def numbers(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, pa.float64())


def with_bounds(*names: str) -> list[str]:
    return [name + side for name in names for side in ("", "_low", "_high")]


def floats(table: pa.Table, name: str) -> Floats:
    return np.array(table[name].to_pylist(), float)


def table_of(columns: Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pydict({name: columns[name] for name in schema.names}, schema)


def not_in_spend(name: str, channels: Iterable[str]) -> str:
    """A message that no spend has this channel name, with the name that may have been meant."""
    known = {channel_key(channel): channel for channel in sorted({*channels})}
    problem = f"{name!r} is not a channel with spend."
    if nearest := get_close_matches(channel_key(name), known, n=1):
        return f"{problem} Did you mean {known[nearest[0]]!r}?"
    names = ", ".join([*known.values()][:_MOST_LISTED]) + ", ..." * (len(known) > _MOST_LISTED)
    return f"{problem} Add its spend, or choose from: {names}." if known else f"{problem} Add its spend."
