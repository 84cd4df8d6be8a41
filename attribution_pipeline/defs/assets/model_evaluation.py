from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from attribution_pipeline.defs.assets.paths import paths
from attribution_pipeline.models.evaluation import EVALUATION_SCHEMA
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOWS
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import each_window


@asset(
    EVALUATION_SCHEMA,
    partitions=WINDOWS,
    code_version=2,
    deps=[Dep(paths, SAME_DAY)],
    preview=Preview(["model", "order", "states", "log_loss", "roc_auc", "top_decile_lift", "chosen"]),
    is_per_goal=True,
)
def model_evaluation(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per window and Markov order or baseline: how well it predicts held-out journeys."""
    return each_window(stored, ends, lambda analysis: analysis.evaluation)
