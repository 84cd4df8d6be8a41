from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.core.names import CONVERSION, NULL, START
from attribution_pipeline.defs.assets.model_evaluation import model_evaluation
from attribution_pipeline.defs.assets.paths import paths
from attribution_pipeline.pipeline.asset import Dep, Preview, RowCheck, asset
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOWS
from attribution_pipeline.pipeline.running_counts import running_counts
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.sums import are_equal, sums_by
from attribution_pipeline.warehouse.store import Table

MOVE = {"order": pa.int32(), "from_state": pa.string(), "to_state": pa.string()}
_AMOUNTS = {"journeys": pa.float64(), "revenue": pa.float64()}
GROUP_COUNTS = Table(
    "group_counts",
    "One row per window, move and group of users. The Markov models' intervals come from these.",
    WINDOWS.columns(
        pa.schema({"from_state": pa.string(), "to_state": pa.string(), "user_group": pa.int8()} | _AMOUNTS)
    ),
)


def flow_in_equals_flow_out(stored: Stored, last: date, rows: pa.Table) -> str | None:
    """As many journeys leave each state as enter it, and as many end as start."""
    into, out_of = (sums_by(rows, side, "journeys") for side in ("to_state", "from_state"))
    into[START] = into.pop(CONVERSION, 0) + into.pop(NULL, 0)
    for state in into.keys() | out_of.keys():
        if not are_equal(into.get(state, 0), out_of.get(state, 0)):
            return f"{into.get(state, 0):g} journeys enter {state} and {out_of.get(state, 0):g} leave it."
    return None


@asset(
    MOVE | _AMOUNTS,
    partitions=WINDOWS,
    code_version=2,
    deps=[
        Dep(paths, SAME_DAY),
        Dep(model_evaluation, SAME_DAY, when=lambda settings: settings.model.order == "auto"),
    ],
    settings=["model.order"],
    companions=[GROUP_COUNTS],
    checks=[RowCheck(flow_in_equals_flow_out)],
    preview=Preview(["from_state", "to_state"], ["journeys"]),
    is_heavy=True,
    is_per_goal=True,
)
def transition_counts(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """One row per window and move between two states, with the number of times that journeys made it."""
    return running_counts(stored, ends)
