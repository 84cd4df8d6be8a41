"""What each order is worth, and which of its rows is the conversion, for each goal."""

from attribution_pipeline.core.sql import literal, statement
from attribution_pipeline.events import outcomes
from attribution_pipeline.events.goals import is_of_goal
from attribution_pipeline.events.log import ORDER_COLUMNS
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources import tables
from attribution_pipeline.sources.loading.ids import UNIQUE_ID_LENGTH

MOST_BUYERS = 5
"""More users than this do not share one order or one email address: the value is a placeholder."""
_STATUSES = ("PLACED", "REFUNDED", "REFUND", "CANCELLED", "NOT_WON")
_OUTCOMES = ("COPY", "NETTED_REFUND", "STRAY_REFUND", "LINE_ITEM", "REPEATED_ORDER")


def settled_orders(rows: str, settings: Settings) -> str:
    """SQL for the rows that change, with `ORDER_COLUMNS`. A deal's id can be a demo's and a sale's."""
    names = {name: literal(getattr(tables, name)) for name in _STATUSES}
    names |= {name: literal(getattr(outcomes, name)) for name in _OUTCOMES}
    tests = [is_of_goal(goal, settings) for goal in settings.goal_names]
    queries = [
        statement(
            __package__,
            "orders",
            rows=rows,
            is_of_goal=test,
            most_buyers=MOST_BUYERS,
            far=2**64,
            unique_length=UNIQUE_ID_LENGTH,
            amounts_add_up=settings.input.line_items is not False,
            takes_refunds_off=settings.input.refunds == "net",
            **names,
        )
        for test in tests
    ]
    lists = {
        name: f"[{', '.join(f'any_value({name}) FILTER (goal = {it})' for it in range(len(tests)))}]"
        for name in ORDER_COLUMNS
    }
    return statement(
        __package__,
        "orders_by_goal",
        each_goal=" UNION ALL ".join(
            f"SELECT {place} AS goal, * FROM ({it})" for place, it in enumerate(queries)
        ),
        goals_of_row=" + ".join(f"{test}::INTEGER" for test in tests),
        ANOTHER_GOAL=literal(outcomes.ANOTHER_GOAL),
        **lists,
        **names,
    )
