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
from attribution_pipeline.pipeline.stored_analysis import stored_results, window_before
from attribution_pipeline.report.exports import write_report
from attribution_pipeline.report.inline import answer_summary, credit_charts
from attribution_pipeline.warehouse import pages


def describe_latest(recipes: Recipes, last: date) -> dict[str, Any]:
    goal = recipes.settings.main_goal
    credit, plan = (
        recipes.store.of_goal(goal).read(it.name, [last]) for it in (attribution_report, budget_plan)
    )
    earlier = window_before(recipes, attribution_report, last)
    answer = answer_summary(credit, recipes.coverage(recipes.window(last), goal), earlier, plan, goal)
    tables = {name: it for name, it in describe_window(recipes, last).items() if isinstance(it, str)}
    return answer | tables | credit_charts(credit) | {"file": recipes.store.root / pages.LATEST}


@asset(
    {"page": pa.string()},
    partitions=latest_of(attribution_report),
    meanings={"page": "The page's file, in the warehouse."},
    code_version=2,
    deps=[
        Dep(attribution_report, WINDOWS_SO_FAR),
        Dep(budget_plan, SAME_DAY),
        Dep(markov_model, SAME_DAY),
        Dep(model_evaluation, SAME_DAY),
    ],
    also_depends_on=lambda recipes, last: recipes.inputs.state,  # The page says how each file was read.
    is_intact=lambda recipes, last: pages.is_latest(recipes.store, last),
    describe=describe_latest,
    is_heavy=True,
)
def latest_report(stored: Stored, ends: list[date]) -> Iterator[tuple[pa.Table]]:
    """One row, which names the report page. The exports are written with it."""
    for last in ends:
        pages.publish(stored.store, last, partial(write_report, stored_results(stored, last)))
        pages.mark_latest(stored.store, last)
        yield (pa.table({"page": [pages.LATEST]}),)
