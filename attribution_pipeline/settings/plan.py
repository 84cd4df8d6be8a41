"""The settings that say how far a budget plan may go."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from attribution_pipeline.core.names import channel_key
from attribution_pipeline.settings.base import Section, Texts


def _fraction(value: object) -> object:
    if isinstance(value, str) and value.strip().endswith("%"):
        try:
            return float(value.strip()[:-1]) / 100
        except ValueError:
            raise ValueError(f'must be a share, such as 0.2 or "20%", not {value!r}.') from None
    return value


Change = Annotated[float, BeforeValidator(_fraction)]


class Plan(Section):
    """Changes are shares of present spend, written as 0.2 or "20%"."""

    max_change: Change = Field(0.2, description="How far a channel's spend may rise or fall.")
    total_change: Change = Field(0, description="How far to raise the total; below zero, to cut it.")
    fixed: Texts = Field((), description="Channels whose spend must stay as it is.")
    bounds: dict[str, tuple[Change, Change]] = Field(
        {}, description="A channel's own lowest and highest change, in place of max_change."
    )
    maximize: Literal["conversions", "revenue"] = Field(
        "conversions", description='What the plan maximizes: "conversions" or "revenue".'
    )
    goal: str | None = Field(None, description="The goal to plan for. Unset: the last of [goals].")

    def limits(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest change of each channel key that has its own."""
        own = {channel_key(name): bounds for name, bounds in self.bounds.items()}
        return own | {channel_key(name): (0, 0) for name in self.fixed}

    @model_validator(mode="after")
    def _possible_changes(self) -> Self:
        if not 0 <= self.max_change <= 1:
            raise ValueError(
                f'max_change must be from 0 to 1, such as 0.2 or "20%", not {self.max_change:g}.'
            )
        if self.total_change <= -1:
            raise ValueError(
                f'total_change must be above -1, such as -0.1 or "-10%", not {self.total_change:g}.'
            )
        fixed = {*map(channel_key, self.fixed)}
        for name, (lowest, highest) in self.bounds.items():
            if not -1 <= lowest <= highest:
                raise ValueError(
                    f"the bounds of {name!r} must be a lowest change of -1 or more and then a highest, "
                    "such as [-0.5, 0.1]."
                )
            if channel_key(name) in fixed:
                raise ValueError(f"{name!r} is fixed and also has bounds. Remove one of them.")
        return self
