"""How a window that was already published changes when it is built again."""

from collections import defaultdict
from math import isclose

import pyarrow as pa

_MEASURES = ("conversions", "revenue", "spend")


def credit_movement(old: pa.Table, new: pa.Table) -> str | None:
    """The change in the window's totals and the largest one in a channel, or nothing if all stands."""
    models = [it for it in old["model"].unique().to_pylist() if it in new["model"].unique().to_pylist()]
    changes, names = defaultdict[tuple[str, str, str], float](float), {}
    for sign, table in ((-1, old), (1, new)):
        for row in table.select(["model", "channel", "channel_key", *_MEASURES]).to_pylist():
            names[row["channel_key"]] = row["channel"]
            for measure in _MEASURES if row["model"] in models else ():
                changes[row["model"], measure, row["channel_key"]] += sign * (row[measure] or 0)
    moved = [key for key, change in changes.items() if not isclose(change, 0, abs_tol=1e-6)]
    if not moved:
        return None
    model, measure, channel = most = min(
        moved, key=lambda it: (models.index(it[0]), _MEASURES.index(it[1]), -abs(changes[it]), it)
    )
    conversions, revenue, spend = (
        round(sum(change for key, change in changes.items() if key[:2] == (model, it)), 2) or 0
        for it in _MEASURES
    )
    spent = f", and its spend by {spend:+,.2f}" * bool(spend)
    return (
        f"moved by {conversions:+,.0f} conversions and {revenue:+,.2f} revenue{spent}; "
        f"most for {names[channel]} ({changes[most]:+,.2f} {measure}{f' in {model}' * (measure != 'spend')})."
    )
