from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa

from attribution_pipeline.defs.assets.attribution_report import attribution_report, describe_window
from attribution_pipeline.defs.assets.budget_plan import budget_plan
from attribution_pipeline.defs.assets.markov_model import markov_model
from attribution_pipeline.defs.assets.model_evaluation import model_evaluation
from attribution_pipeline.pipeline.asset import Dep, asset
from attribution_pipeline.pipeline.partitions import SAME_DAY, WINDOWS_SO_FAR, latest_of
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import stored_results
from attribution_pipeline.report.exports import write_report
from attribution_pipeline.report.inline import credit_charts
from attribution_pipeline.warehouse import pages


def describe_latest(recipes: Recipes, last: date) -> dict[str, Any]:
    credit = recipes.store.of_goal(recipes.settings.main_goal).read(attribution_report.name, [last])
    shown = describe_window(recipes, last)
    table = {name: shown[name] for name in ("credit", "page") if name in shown}
    return table | credit_charts(credit) | {"file": recipes.store.root / pages.LATEST}


@asset(
    {"page": pa.string()},
    partitions=latest_of(attribution_report),
    meanings={"page": "The page's file, in the warehouse."},
    code_version=1,
    deps=[
        Dep(attribution_report, WINDOWS_SO_FAR),
        Dep(budget_plan, SAME_DAY),
        Dep(markov_model, SAME_DAY),
        Dep(model_evaluation, SAME_DAY),
    ],
    also_depends_on=lambda recipes, last: recipes.inputs.state,  # The page says how each file was read.
    is_intact=lambda recipes, last: pages.is_latest(recipes.store, last),
    describe=describe_latest,
)
def latest_report(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """The answer: one row, for the page and the exports of the newest window."""
    for last in ends:
        pages.publish(stored.store, last, partial(write_report, stored_results(stored, last).main))
        pages.mark_latest(stored.store, last)
        yield (pa.table({"page": [pages.LATEST]}),)
