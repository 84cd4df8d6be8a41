"""Which of the goals' events each conversion is."""

import re

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.logs import statuses
from attribution_pipeline.sources.logs.event_names import EventNames
from attribution_pipeline.sources.platforms import words_for
from attribution_pipeline.sources.tables import marks_a_refund


def mark_goal_events(loader: Loader, events: EventNames) -> None:
    """Add the column `goal_event`, and record which of the goals' events each file has."""
    if events.decide_conversions:
        refunds = [it for it in events.meaning("refund") if it in events.meaning("conversion")]
        if refunds and {"conversion_id", "revenue"} <= loader.columns:
            raise InputError(
                f"{loader.source.name}: {refunds[0]!r} is a refund, which comes off its order and "
                "cannot also be a goal. Remove it from [goals]."
            )
        cases = [f"WHEN {events.is_spelled(it)} THEN {literal(it)}" for it in _goals_events(loader)]
        event = f"CASE WHEN is_conversion THEN CASE {' '.join(cases)} END END"
    else:
        is_own = f"is_conversion AND NOT {marks_a_refund(loader.columns)}"
        name = _of_unnamed_rows(loader) if loader.has(is_own) else None
        event = f"CASE WHEN {is_own} THEN {literal(name)}::VARCHAR END"
    loader.add("goal_event", event)
    for reading, found in zip(loader.readings, loader.distinct("goal_event"), strict=True):
        reading.goal_events = found


def _goals_events(loader: Loader) -> tuple[str, ...]:
    return loader.source.settings.conversion_events or ()


def _of_unnamed_rows(loader: Loader) -> str:
    """The goals' event for rows that name none: one that means won for a deal, or a sale for an order."""
    source, names = loader.source, _goals_events(loader)
    if statuses.lists_deals(source, loader.roles):
        fitting = [it for it in names if re.search(statuses.WON, it)]
    else:
        fitting = [it for it in names if re.fullmatch(words_for("conversion"), plain(it))]
    goals = {tuple(it in goal.events for goal in source.settings.goals.values()) for it in fitting}
    if len(goals) != 1:
        raise source.error(
            "its conversions have no event, so nothing says which goal they are",
            f'Give the file a [[sources]] entry with set = {{ event = "{names[-1]}" }}, or with the column, '
            'as in columns = { event = "NAME" }.',
        )
    return fitting[0]
