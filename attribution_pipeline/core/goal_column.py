"""The goal as a column, which tables that hold several goals' rows have."""

import pyarrow as pa
import pyarrow.compute as pc

GOAL = pa.field("goal", pa.string())


def of_goal(rows: pa.Table, goal: str | None) -> pa.Table:
    """One goal's rows, or every row if the goal is None."""
    return rows if goal is None else rows.filter(pc.equal(rows[GOAL.name], goal))


def with_goal(rows: pa.Table, goal: str | None) -> pa.Table:
    if GOAL.name in rows.column_names:
        return rows
    return rows.append_column(GOAL, pa.repeat(pa.scalar(goal, GOAL.type), len(rows)))
