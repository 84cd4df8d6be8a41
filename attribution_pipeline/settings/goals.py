"""The kinds of conversion that are worked out side by side."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from attribution_pipeline.settings.base import Section, Texts

MAX_GOALS = 20
GoalName = str | None
"""None names the one kind of conversion that there is without `[goals]`."""


class Goal(Section):
    events: Texts = Field(min_length=1, description="The events that count as the goal.")
    lookback_days: float | None = Field(
        None, gt=0, le=3650, strict=True, description="Its own lookback. Unset: `journeys.lookback_days`."
    )


Goals = dict[
    Annotated[str, Field(min_length=1)],
    Annotated[Goal, BeforeValidator(lambda it: it if isinstance(it, dict | Goal) else {"events": it})],
]
