"""The settings that say what is computed, when, and where."""

import os
from datetime import date
from math import ceil, inf
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    ByteSize,
    Field,
    NonNegativeFloat,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from attribution_pipeline.settings.base import Section, Texts, unknown
from attribution_pipeline.settings.forgotten import Forgotten
from attribution_pipeline.settings.goals import MAX_GOALS, GoalName, Goals
from attribution_pipeline.settings.inputs import Columns, Input
from attribution_pipeline.settings.plan import Plan
from attribution_pipeline.settings.publish import Publish
from attribution_pipeline.settings.report import Report
from attribution_pipeline.settings.sources import ROLES, Role, SourceEntry

TIME_TO_EVENT, INCREMENTAL = "time_to_event", "incremental"
MODELS = (
    "markov",
    "markov_state_mean",
    "markov_per_journey",
    "first_touch",
    "last_touch",
    "last_non_direct",
    "linear",
    "position_based",
    "time_decay",
    "shapley",
    TIME_TO_EVENT,
    INCREMENTAL,
)
MAX_ORDER = 10


class ChannelRule(Section):
    """Patterns ignore case and match the whole value; `*` stands for any text. All that are set must fit."""

    name: str = Field(min_length=1, description="The channel that matching touches get.")
    channel: Texts = Field((), description="Patterns for the file's own channel.")
    source: Texts = Field((), description="Patterns for the source, or else the referring site.")
    medium: Texts = Field((), description="Patterns for the medium.")
    campaign: Texts = Field((), description="Patterns for the campaign.")

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.channel or self.source or self.medium or self.campaign):
            raise ValueError(f"the rule for {self.name!r} needs a channel, source, medium or campaign.")
        return self


class Channels(Section):
    by: str = Field("channel", description="The level that gets credit: channel, campaign or any column.")
    own_domains: Texts = Field((), description="Your own sites, which are ignored as referrers.")
    payment_domains: Texts | None = Field(
        None, description="Sites that people come back from after paying. Unset: the usual providers."
    )
    rules: tuple[ChannelRule, ...] = Field(
        (), description="Channel rules, tried in order before the default."
    )


class JourneyRules(Section):
    lookback_days: float = Field(
        30, gt=0, le=3650, strict=True, description="How many days before its end a path can start."
    )
    impression_lookback_days: NonNegativeFloat | None = Field(
        None, description="A shorter lookback for impressions; 0 means clicks only."
    )
    after_conversion: Literal["restart", "keep"] = Field(
        "restart", description='"restart", or "keep": earlier touches count for later conversions too.'
    )
    drop_channels: Texts = Field((), description="Channels to drop from paths that have another channel.")
    repeats: Literal["keep", "merge", "first"] = Field(
        "keep", description='"keep", "merge" adjacent repeats, or keep only each channel\'s "first".'
    )
    max_touches: int | None = Field(None, ge=1, strict=True, description="Keep only a path's last touches.")
    unit: str = Field(
        "person",
        min_length=1,
        description='Whose journeys they are: "person", or a column such as "account_id".',
    )

    @property
    def are_of_accounts(self) -> bool:
        return self.unit.lower() not in ("person", "user", "user_id")

    @model_validator(mode="after")
    def _impressions_within_the_lookback(self) -> Self:
        if (self.impression_lookback_days or 0) > self.lookback_days:
            raise ValueError("impression_lookback_days cannot be longer than lookback_days.")
        return self


class Model(Section):
    order: int | Literal["auto"] = Field(1, description=f'Touches per state, 1 to {MAX_ORDER}, or "auto".')
    models: Texts | None = Field(None, description="The models to run. Unset: all that the input allows.")
    intervals: bool = Field(True, description="Give 95% intervals.")
    direct_channels: Texts = Field(
        ("Direct", "(direct)", "(none)", "(direct) / (none)"),
        description="The channels that last_non_direct skips.",
    )
    half_life_days: float = Field(7, gt=0, description="The half-life of time_decay.")
    position_weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = Field(
        (0.4, 0.2, 0.4), description="The first, middle and last weights of position_based."
    )

    def wants(self, model: str) -> bool:
        return model in (self.models or MODELS)

    @property
    def wants_timing(self) -> bool:
        return self.wants(TIME_TO_EVENT) or self.wants(INCREMENTAL)

    @field_validator("order", mode="before")
    @classmethod
    def _supported_order(cls, order: object) -> object:
        if str(order) not in ("auto", *map(str, range(1, MAX_ORDER + 1))):
            raise ValueError(f'must be a whole number from 1 to {MAX_ORDER}, or "auto", not {order!r}.')
        return order

    @field_validator("models")
    @classmethod
    def _known_models(cls, listed: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if listed is None:
            return None
        names = [name.strip() for text in listed for name in text.split(",")]
        for name in names or [""]:
            if name not in MODELS:
                raise ValueError(unknown("model", name, list(MODELS)))
        return tuple(dict.fromkeys(names))

    @field_validator("position_weights", mode="before")
    @classmethod
    def _three_numbers(cls, weights: object) -> object:
        return weights.split(",") if isinstance(weights, str) else weights

    @field_validator("position_weights")
    @classmethod
    def _sum_to_one(cls, weights: tuple[float, float, float]) -> tuple[float, float, float]:
        if abs(sum(weights) - 1) > 1e-6:
            raise ValueError(f"must add up to 1, like [0.4, 0.2, 0.4], not to {sum(weights):g}.")
        return weights


class Schedule(Section):
    window_days: int = Field(30, ge=1, le=3650, strict=True, description="The days in each window.")
    start: date | None = Field(None, description="The first window's last day. Earlier events still count.")
    end: date | None = Field(None, description="The last window's last day. Unset: no end.")
    cron: str = Field("0 6 * * *", description="When the daily refresh runs, in input.timezone.")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError(f"end ({self.end}) is before start ({self.start}).")
        return self


_CORES = os.cpu_count() or 1
_BYTES_PER_EVENT = 500


class Compute(Section):
    memory_limit: str | None = Field(None, description='A size such as "4GB". The rest spills to disk.')
    threads: Annotated[int, Field(ge=1)] | None = Field(None, description="DuckDB's threads. Unset: all.")
    scratch_dir: Path | None = Field(None, description="The temporary folder. Dask workers must share it.")
    dask_scheduler: str | None = Field(None, description="The Dask scheduler's address.")

    @field_validator("memory_limit")
    @classmethod
    def _a_size(cls, size: str | None) -> str | None:
        if size is not None and _size_in_bytes(size) < 200e6:
            raise ValueError(f'must be a size of at least 200MB, such as "4GB", not {size!r}.')
        return size

    @property
    def side_by_side(self) -> int:
        """How many of one window's goals, segments or stages are worked at once."""
        return 1 if self.memory_limit else self.threads or _CORES

    def at_once(self, events: int) -> int:
        """How many of a project's tasks run side by side, if each works on so many events."""
        room = (
            _size_in_bytes(self.memory_limit) // (_BYTES_PER_EVENT * events or 1)
            if self.memory_limit
            else inf
        )
        return max(1, int(min(room, self.threads or _CORES)))

    @property
    def database_bytes(self) -> int | None:
        """DuckDB's part of the limit. The rest is for the batches in hand and the results."""
        return round(0.5 * _size_in_bytes(self.memory_limit)) if self.memory_limit else None


def _size_in_bytes(size: str) -> int:
    """The size in bytes, or zero if the text is not a size."""
    try:
        return TypeAdapter(ByteSize).validate_python(size)
    except ValidationError:
        return 0


class Pages(Section):
    port: int | None = Field(
        None,
        ge=1,
        le=65535,
        description="The page server's port. Unset: derived from the project's path.",
    )
    url: str | None = Field(
        None, description="The page server's address in Dagster's links. Unset: loopback."
    )


class Settings(Section):
    input: Input = Field(default_factory=Input)
    sources: tuple[SourceEntry, ...] = ()
    columns: Columns = Field(default_factory=Columns)
    goals: Goals = Field({}, max_length=MAX_GOALS)
    channels: Channels = Field(default_factory=Channels)
    journeys: JourneyRules = Field(default_factory=JourneyRules)
    model: Model = Field(default_factory=Model)
    report: Report = Field(default_factory=Report)
    plan: Plan = Field(default_factory=Plan)
    schedule: Schedule = Field(default_factory=Schedule)
    publish: Publish = Field(default_factory=Publish)
    compute: Compute = Field(default_factory=Compute)
    pages: Pages = Field(default_factory=Pages)
    _forgotten: Forgotten = PrivateAttr(Forgotten())

    @model_validator(mode="after")
    def _the_plans_goal_exists(self) -> Self:
        if self.goals and self.main_goal not in self.goals:
            raise ValueError(f"plan.goal: {unknown('goal', str(self.main_goal), [*self.goals])}")
        return self

    @property
    def forgotten(self) -> Forgotten:
        """The forgotten ids, from the list beside the settings file."""
        return self._forgotten

    def forgetting(self, forgotten: Forgotten) -> Self:
        settings = self.model_copy()
        settings._forgotten = forgotten
        return settings

    @property
    def entries(self) -> list[SourceEntry]:
        """Every `[[sources]]` entry, then an entry for each of `input.events` and its like."""
        short = [SourceEntry.plain(role, *files) for role in ROLES if (files := getattr(self.input, role))]
        return [*self.sources, *short]

    def name_of(self, entry: SourceEntry) -> str:
        """The file name that stands for a database source. As with a file, it can name a platform."""
        alike = [*dict.fromkeys(it.origin for it in self.sources if it.database and it.path == entry.path)]
        place = alike.index(entry.origin) + 1
        # Names that differ only in a number would be taken for exports of one account.
        return f"database/{entry.path}" + f" {'i' * place}" * (place > 1)

    def has_source(self, role: Role) -> bool:
        return any(entry.kind == role for entry in self.entries)

    def for_source(self, entry: SourceEntry) -> Self:
        """The settings for one source, with the entry's own in place of the general ones."""
        own = {key: it for key in ("table", "date_order", "decimal") if (it := getattr(entry, key))}
        columns = self.columns.model_copy(update=entry.columns.model_dump(exclude_none=True))
        return self.model_copy(update={"input": self.input.model_copy(update=own), "columns": columns})

    @property
    def goal_names(self) -> list[GoalName]:
        return [*self.goals] or [None]

    @property
    def main_goal(self) -> GoalName:
        return (self.plan.goal or self.goal_names[-1]) if self.goals else None

    @property
    def conversion_events(self) -> tuple[str, ...] | None:
        """The events that convert, or None if the usual names apply."""
        of_goals = tuple(dict.fromkeys(event for goal in self.goals.values() for event in goal.events))
        return of_goals or self.input.conversion_events

    def for_goal(self, name: GoalName) -> Self:
        if name is None or (days := self.goals[name].lookback_days) is None:
            return self
        return self.model_copy(update={"journeys": self.journeys.model_copy(update={"lookback_days": days})})

    @property
    def longest_lookback(self) -> int:
        """The longest lookback of any goal, rounded up to whole days."""
        return ceil(max(self.for_goal(name).journeys.lookback_days for name in self.goal_names))
