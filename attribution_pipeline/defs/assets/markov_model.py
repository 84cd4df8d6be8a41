from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.defs.assets.transition_counts import MOVE, transition_counts
from attribution_pipeline.pipeline.asset import Dep, Preview, RowCheck, asset
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOWS
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import each_window
from attribution_pipeline.pipeline.sums import are_equal, sums_by


def rows_sum_to_one(stored: Stored, last: date, rows: pa.Table) -> str | None:
    """The probabilities of the moves out of each state add up to 1."""
    sums = sums_by(rows, "from_state", "probability")
    return next(
        (f"The moves from {state} add up to {it}." for state, it in sums.items() if not are_equal(it, 1)),
        None,
    )


@asset(
    MOVE | dict.fromkeys(("probability", "visits", "mean_revenue"), pa.float64()),
    partitions=WINDOWS,
    code_version=1,
    deps=[Dep(transition_counts, SAME_DAY)],
    checks=[RowCheck(rows_sum_to_one)],
    preview=Preview(["from_state", "to_state"], ["visits", "probability"]),
    is_per_goal=True,
)
def markov_model(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per window and move between two states, with its probability."""
    return each_window(stored, ends, lambda analysis: (analysis.markov_model,))
