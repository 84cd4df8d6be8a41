"""Settings that name a column, an event or a value that no file has. They are likely misspelled."""

import json
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.limits import refuse_too_many_segments
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.inputs import Columns
from attribution_pipeline.settings.report import CUSTOMER
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.tables import FILTERED, Reading

_LISTED = 20


def unmet_settings(readings: Sequence[Reading], settings: Settings) -> Iterator[InputError]:
    yield from _unknown_columns(readings, settings.columns)
    for entry in {it.options: it for it in settings.sources if it.options}.values():
        own = [it for it in readings if it.options == entry.options]
        yield from _unknown_columns(own, entry.columns)
        if 0 < sum(it.left_out.get(FILTERED, (0, 0))[0] for it in own) == sum(it.rows_read for it in own):
            wanted = json.dumps(entry.where, ensure_ascii=False)
            yield InputError(f"{own[0].name}: no row has the values of where = {wanted}. Correct them.")
    if logs := [it for it in readings if it.columns]:
        yield from _unknown_goals(logs, settings)
        yield from _unknown_segments(logs, settings)
        if settings.journeys.are_of_accounts and not any("account_id" in it.roles for it in readings):
            yield InputError(
                f"journeys.unit is {settings.journeys.unit!r}, but no log, order list or map of "
                f"identities has such a column with values. {_hint(settings.journeys.unit, logs)}"
            )


def _unknown_columns(readings: Sequence[Reading], columns: Columns) -> Iterator[InputError]:
    """A `[columns]` setting is an error only if no file has such a column."""
    present = {
        plain(part) for it in readings for name in it.header for part in (name, name.rpartition(".")[2])
    }
    for role, names in columns:
        found = [it for it in readings if role in it.roles and it.header]
        if names and any(names) and found and not present.intersection(map(plain, names)):
            yield InputError(
                f"columns.{role} is {' or '.join(map(repr, names))}, but no file has such a column; "
                f"{found[0].name} has {found[0].roles[role]!r}. Correct the setting, or remove it."
            )


def _unknown_goals(logs: Sequence[Reading], settings: Settings) -> Iterator[InputError]:
    # A source that is set to an event may have no rows yet.
    constants = [it for entry in settings.sources for name, it in entry.set.items() if plain(name) == "event"]
    found = {*map(plain, constants), *(plain(event) for it in logs for event in it.goal_events)}
    others = list(
        dict.fromkeys(name for it in logs for name in (*it.conversion_events, *it.other_events) if name)
    )
    for name, goal in settings.goals.items():
        if not found.intersection(map(plain, goal.events)):
            listed = ", ".join(map(repr, get_close_matches(goal.events[0], others, _LISTED, 0)))
            yield InputError(
                f"No row has an event of the goal {name}: {', '.join(map(repr, goal.events))}. "
                f"{f'The events are {listed}' if others else 'No file has a column of events'}. "
                "Correct the goal, "
                f'or give a file\'s rows that event with set = {{ event = "{goal.events[0]}" }} '
                "in [[sources]].",
                [listed] * (len(others) > _LISTED),  # A column that was taken for events can hold anything.
            )


def _unknown_segments(logs: Sequence[Reading], settings: Settings) -> Iterator[InputError]:
    for name in settings.report.segments:
        refuse_too_many_segments(name, len({value for it in logs for value in it.segments.get(name, ())}))
        if name.casefold() != CUSTOMER and not any(it.segments.get(name) for it in logs):
            yield InputError(
                f"No log or order list has a column {name!r} with values to segment by. {_hint(name, logs)}"
            )


def _hint(name: str, readings: Sequence[Reading]) -> str:
    names = list(dict.fromkeys(column for it in readings for column in it.header if column != name))
    return f"The nearest are {', '.join(map(repr, get_close_matches(name, names, 5, 0)))}."
