"""How the benchmarks ask the product for a plan."""

import pandas as pd

from attribution_pipeline import attribute


def ask(events: pd.DataFrame, spend: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """The plan, indexed by channel."""
    return attribute(events, spend=spend, experiments=tests if len(tests) else None).plan.set_index("channel")
