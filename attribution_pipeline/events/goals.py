"""Which goal each conversion counts for."""

from collections.abc import Sequence

from attribution_pipeline.core.sql import literal
from attribution_pipeline.events.log import Log
from attribution_pipeline.events.log_files import LogFile, is_refund
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.parsers.cells import among


def is_of_goal(goal: GoalName, settings: Settings) -> str:
    """SQL for whether a row that is marked as a conversion is one of the goal's."""
    if goal is None:
        return "true"
    return f"(goal_event IS NULL OR {among('goal_event', _events_of(goal, settings))})"


def _events_of(goal: str, settings: Settings) -> list[str]:
    """The goal's events, in every spelling that the goals have for them."""
    own = {*map(plain, settings.goals[goal].events)}
    return [it for it in settings.conversion_events or () if plain(it) in own]


def supplying_files(files: Sequence[LogFile], goal: GoalName, settings: Settings) -> Sequence[LogFile]:
    """The goal's order lists, or else the logs. Their days with conversions are the goal's."""
    if goal is None:
        return files
    events = {*_events_of(goal, settings)}
    lists = [
        it for it in files if it.reading.role == "conversions" and events.intersection(it.reading.goal_events)
    ]
    return lists or [it for it in files if it.reading.role == "events"]


def listed_events(files: Sequence[LogFile]) -> list[str]:
    """The goals' events that both a log and an order list have."""
    in_logs, in_lists = (
        {event for file in files if file.reading.role == role for event in file.reading.goal_events}
        for role in ("events", "conversions")
    )
    return sorted(in_logs & in_lists)


def supplied_by_lists(log: Log, files: Sequence[LogFile]) -> Log:
    """An event that order lists have converts only in them, as a purchase does without goals."""
    if not (events := listed_events(files)):
        return log
    logs = [number for number, file in enumerate(files) if file.reading.role == "events"]
    is_listed = f"{among('goal_event', events)} AND list_contains({literal(logs)}::BIGINT[], file)"
    converts = f"if({is_listed}, {is_refund(log.traits.read_columns)}, is_conversion)"
    return log.then(f"SELECT * REPLACE ({converts} AS is_conversion) FROM", "")
