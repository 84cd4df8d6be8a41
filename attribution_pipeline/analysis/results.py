"""One window's analyses, side by side for its goals. Goals are never summed."""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import Self

import pyarrow as pa

from attribution_pipeline.analysis.segments import segment_notes
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.settings.base import unknown
from attribution_pipeline.settings.goals import GoalName


class Results:
    def __init__(self, analyses: Iterable[Analysis]) -> None:
        self.analyses: dict[GoalName, Analysis] = {it.goal: it for it in analyses}

    @property
    def main(self) -> Analysis:
        """That of the goal that the plan seeks, or else the last."""
        last = [*self.analyses.values()][-1]
        return self.analyses.get(last.settings.main_goal, last)

    def only(self, goal: GoalName) -> Self:
        """None keeps every goal."""
        if goal is not None and goal not in self.analyses:
            names = [name for name in self.analyses if name]
            raise InputError(
                f"Cannot show an {unknown('goal', goal, names)}"
                if names
                else "There are no [goals] to choose from."
            )
        return self if goal is None else type(self)([self.analyses[goal]])

    def checked(self) -> Self:
        list(in_threads(Analysis.checked, self.analyses.values(), self.main.settings.compute.side_by_side))
        return self

    @cached_property
    def credit(self) -> pa.Table:
        return self._of_every_goal("credit")

    @cached_property
    def segment_credit(self) -> pa.Table:
        return self._of_every_goal("segment_credit")

    @cached_property
    def daily_credit(self) -> pa.Table | None:
        return None if self.main.evidence.conversions is None else self._of_every_goal("daily_credit")

    @cached_property
    def notes(self) -> list[str]:
        """A note names its goal, unless it holds for all."""
        own = {goal: [*it.notes, *segment_notes(it)] for goal, it in self.analyses.items()}
        shared = [note for note in own[self.main.goal] if all(note in it for it in own.values())]
        return shared + [
            f"Goal {goal}: {note}" for goal, notes in own.items() for note in notes if note not in shared
        ]

    def _of_every_goal(self, table: str) -> pa.Table:
        return pa.concat_tables(map(attrgetter(table), self.analyses.values()))
