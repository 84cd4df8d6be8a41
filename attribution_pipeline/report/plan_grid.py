"""The budget plan as plain cells and sentences, for the terminal, the page and Dagster."""

from collections.abc import Callable

import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.report.grid import GridColumn
from attribution_pipeline.report.top_channels import Row
from attribution_pipeline.report.wording import MISSING, amount, clipped, percent

_MOST_ROWS = 15


def plan_columns(plan: pa.Table) -> list[GridColumn]:
    """The channels with the most spend. The first column has their names."""
    cells: dict[str, Callable[[Row], str]] = {
        "Channel": lambda row: clipped(row["channel"]),
        "Spend": lambda row: amount(row["spend"]),
        "Proposed": lambda row: amount(row["proposed_spend"]),
        "Change": _change,
        "Incremental conversions": lambda row: amount(row["incremental_conversions"]),
        "95% interval": lambda row: "-".join(
            amount(row[f"incremental_conversions_{it}"]) for it in ("low", "high")
        ),
        "Rests on": lambda row: row["evidence"],
        "Test rank": lambda row: str(row["test_rank"]),
    }
    rows = plan[:_MOST_ROWS].to_pylist()
    return [GridColumn(title, [*map(cell, rows)]) for title, cell in cells.items()]


def plan_advice(plan: pa.Table) -> list[str]:
    names = pa.array(map(clipped, plan["channel"].to_pylist()), pa.string())
    return decisions.advice(plan.set_column(0, "channel", names))


def _change(row: Row) -> str:
    change = row["proposed_spend"] / row["spend"] - 1
    return percent(change, "+") if change else "fixed" if row["fixed"] else MISSING
