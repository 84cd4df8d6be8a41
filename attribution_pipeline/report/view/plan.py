"""The budget plan, and the estimates that it rests on."""

import pyarrow as pa

from attribution_pipeline.decisions.tables import TEST
from attribution_pipeline.report.top_channels import Record, TopChannels, is_channel
from attribution_pipeline.report.view.answer import worded_plan
from attribution_pipeline.report.view.blocks import Bar, Bars, Cell, Points, Section, Table, figure
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import percent, rate
from attribution_pipeline.settings.sections import INCREMENTAL

_MOST_BARS = 8


def plan_section(plan: pa.Table, labels: Labels, measure: str) -> Section:
    lede = "The plan rests on what would be lost without each paid channel, by the logs and any lift tests."
    details = Points("plan-details", "", [("", it) for it in worded_plan(plan, measure).details])
    table = plan_table(plan, labels, measure, with_returns=True)
    return Section("plan", "Plan", "Budget plan", lede, [[table], [details]])


def plan_table(plan: pa.Table, labels: Labels, measure: str, with_returns: bool = False) -> Table:
    heading, cell = ("Incremental ROAS", _roas) if measure == "revenue" else ("Incremental CPA", _cpa)
    columns = {
        "Spend": lambda row: figure(row, "spend"),
        "Proposed": lambda row: figure(row, "proposed_spend"),
        "Change": _change,
        f"Incremental {measure}": lambda row: figure(row, f"incremental_{measure}"),
        heading: lambda row: cell(row) if with_returns else Cell(),
        "Rests on": lambda row: Cell("A test" if row["evidence"] == TEST else "Logs"),
        "Test rank": lambda row: Cell(str(row["test_rank"])),
    }
    hint = (
        "The 95% interval is about the true effect, so it is wide until the channel is tested. "
        "Rank 1 is the channel whose effect is least certain."
    )
    label = ("Channel", labels.channel)
    return Table.of("plan-table", plan.to_pylist(), label, columns, hint=hint, worded=["Rests on"])


def incremental_bars(credit: TopChannels, labels: Labels, measure: str) -> Bars | None:
    rows = [*filter(is_channel, credit.ranked(measure, INCREMENTAL))]
    if not (rows and credit.total(measure)):
        return None
    bars = [Bar.of(labels.in_chart(row), row, measure) for row in rows[:_MOST_BARS]]
    hint = "What would be lost without the channel. The line is its 95% interval, which a lift test narrows."
    top = f", top {len(bars)}" * (len(rows) > len(bars))
    return Bars("incremental", f"{measure.capitalize()} that each paid channel adds{top}", bars, hint)


def _roas(row: Record) -> Cell:
    returns = {f"roas{it}": row[f"incremental_revenue{it}"] / row["spend"] for it in ("", "_low", "_high")}
    return figure(returns, "roas", rate)


def _cpa(row: Record) -> Cell:
    middle, fewest, most = (row[f"incremental_conversions{it}"] for it in ("", "_low", "_high"))
    if not middle:
        return Cell()
    dearest = f"to {rate(row['spend'] / fewest)}" if fewest else "or more"
    return Cell(rate(row["spend"] / middle), f"{rate(row['spend'] / most)} {dearest}")


def _change(row: Record) -> Cell:
    change = row["proposed_spend"] / row["spend"] - 1
    if not change:
        return Cell("fixed" if row["fixed"] else "0%")
    return Cell(percent(change, "+"), tone="up" if change > 0 else "down")
