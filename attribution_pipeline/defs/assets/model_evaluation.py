from collections.abc import Iterator
from datetime import date
from operator import attrgetter

import pyarrow as pa

from attribution_pipeline.defs.assets.paths import paths
from attribution_pipeline.models.evaluation import EVALUATION_SCHEMA
from attribution_pipeline.pipeline.asset import Dep, Preview, asset
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOWS
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import each_window


def is_scored(recipes: Recipes, last: date) -> bool:
    """Scoring is the slowest stage, so at a fixed order only the newest window is scored, for its page."""
    return recipes.settings.model.order == "auto" or last == recipes.newest


def describe_scores(recipes: Recipes, last: date) -> dict[str, str]:
    return (
        {}
        if is_scored(recipes, last)
        else {"not scored": 'Earlier windows are scored only if model.order is "auto".'}
    )


@asset(
    EVALUATION_SCHEMA,
    partitions=WINDOWS,
    code_version=3,
    deps=[Dep(paths, SAME_DAY)],
    also_depends_on=is_scored,
    describe=describe_scores,
    preview=Preview(["model", "order", "states", "log_loss", "roc_auc", "top_decile_lift", "chosen"]),
    is_heavy=True,
    is_per_goal=True,
)
def model_evaluation(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row per scored window and order or baseline: how well it predicts held-out journeys."""
    scored = [last for last in ends if is_scored(stored.recipes, last)]
    scores = dict(
        zip(scored, each_window(stored, scored, attrgetter("evaluation"), with_paths=True), strict=True)
    )
    return ((scores.get(last, EVALUATION_SCHEMA.empty_table()),) for last in ends)
