"""One pass over a log: sort it, and hand each batch of whole users to some work, once for each goal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import pyarrow as pa

from attribution_pipeline.core.sql import Database, threads_of
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.events.labelling import Labelled
from attribution_pipeline.events.log import Traits
from attribution_pipeline.events.ordering import piles_of_users
from attribution_pipeline.events.screening import Screen, Screened
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

T = TypeVar("T")
Work = Callable[[Screened], T]


@dataclass(frozen=True)
class Pass(Generic[T]):
    settings: Settings
    goals: Sequence[GoalName]
    end: int
    """Only rows before this instant are used."""
    work: Work[T]

    @property
    def for_logins(self) -> Settings:
        return self.settings.for_goal(self.goals[0])

    def run(self, db: Database, labelled: Labelled) -> Iterator[T]:
        """There is at least one result for each goal."""
        screen = Screen(labelled.labels, self.settings, self.goals)

        def of_pile(rows: Callable[[], pa.Table]) -> list[T]:
            return [*map(self.work, screen(rows()))]

        with piles_of_users(db, labelled, self.end, self.settings, self.goals) as piles:
            for results in in_threads(of_pile, piles, threads_of(db)):
                yield from results


def passes(
    traits: Traits, settings: Settings, goals: Sequence[GoalName], end: int, work: Work[T]
) -> list[Pass[T]]:
    """Goals share a pass, unless their own lookbacks make logins reach differently far."""
    alike: dict[float, list[GoalName]] = {}
    for goal in goals:
        alike.setdefault(settings.for_goal(goal).journeys.lookback_days * traits.has_logins, []).append(goal)
    return [Pass(settings, shared, end, work) for shared in alike.values()]
