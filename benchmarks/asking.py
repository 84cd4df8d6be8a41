"""How the benchmarks ask the product for a plan."""

import pandas as pd
import pyarrow as pa

from attribution_pipeline import attribute, decisions
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.settings.plan import Plan


def ask(events: pd.DataFrame, spend: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """The plan, indexed by channel."""
    return plan_of(logs_of(events), spend, tests)


def logs_of(events):
    found = attribute(events, models=["last_touch", "time_to_event"], intervals=False)._findings.attribution
    evidence = found.evidence
    return evidence.coverage.window, decisions.Logs(
        *found.totals.credit[:, 0],
        evidence.paths.channels,
        found.touched[0],
        found.estimate("last_touch").credit,
        evidence.timing,
        decisions.orders_per_buyer(evidence.conversions["user_id"]),
    )


def plan_of(found, spend, tests):
    spend = spend.assign(day=pd.to_datetime(spend.date).dt.date, channel_key=spend.channel.map(channel_key))
    rows = [row | {"file": "tests", "line": 0} for row in tests.to_dict("records")]
    tested = decisions.experiments(pa.Table.from_pylist(rows, decisions.REPORTED_SCHEMA), pa.table(spend))
    names = dict(zip(spend.channel_key, spend.channel, strict=True))
    amounts = spend.groupby("channel_key").spend.sum().to_dict()
    effects = decisions.incremental_effects(found[0], amounts, found[1], tested, names.get)
    return decisions.budget_plan(effects, Plan()).to_pandas().set_index("channel")
