"""Lift tests, each with the spend that its channel had on its days."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline import decisions
from attribution_pipeline.analysis.spend_matching import spend_by_day
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.base import unknown
from attribution_pipeline.sources.tables import REPORTED_SCHEMA

Reported = Sequence[Mapping[str, Any]]
"""Rows of `REPORTED_SCHEMA`."""
_STAND_IN_DAYS = 30


def with_goals(reported: Reported, settings: Settings) -> Reported:
    """Gives each test the goal whose conversions it counted. With goals, a test that has none is an error."""
    names = {channel_key(name): name for name in settings.goals}
    usual = settings.main_goal if settings.plan.goal or len(names) == 1 else None
    tests = [
        {**it, "goal": names.get(channel_key(it["goal"])) if it.get("goal") else usual} for it in reported
    ]
    for test, given in zip(tests, reported, strict=True):
        if names and not test["goal"]:
            remedy = f'Add a column goal, or set plan.goal = "{settings.main_goal}".'
            problem = f"nothing says which goal the test counted. {remedy}"
            if given.get("goal"):
                problem = unknown("goal", given["goal"], [*settings.goals])
            raise InputError(f"{test['file']}, line {test['line']}: {problem}")
    return tests


def by_last_day(reported: Reported) -> dict[date, Reported]:
    """Groups the tests by their last day, which puts both copies of a repeated test in one group."""
    return {
        end: [it for it in reported if it["end"] == end] for end in sorted({it["end"] for it in reported})
    }


def telling_days(tests: Reported, event_days: Sequence[date]) -> list[date]:
    """The days whose touches are used to match the tests' spend to channels.

    They are the tests' own days, or the nearest days with events if the log has none of those.
    """
    first, last = min(it["start"] for it in tests), max(it["end"] for it in tests)
    own = [day for day in event_days if first <= day <= last]
    nearest = sorted(event_days, key=lambda day: max(first - day, day - last, timedelta()))
    return own or sorted(nearest[:_STAND_IN_DAYS])


def with_their_spend(tests: Reported, spend: pa.Table, counts: pa.Table | None) -> pa.Table:
    """The table of tests that end on one day, with their spend. `counts` must cover `telling_days`."""
    if counts is not None:
        days = telling_days(tests, sorted(pc.unique(counts["day"]).to_pylist()))
        counts = counts.filter(pc.is_in(counts["day"], pa.array(days, pa.date32())))
    return decisions.experiments(pa.Table.from_pylist([*tests], REPORTED_SCHEMA), spend_by_day(spend, counts))
