"""One window's analyses, side by side for its goals. Goals are never summed."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.comparison import Comparison
from attribution_pipeline.analysis.evidence import Coverage
from attribution_pipeline.analysis.segments import history_note, segment_notes
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.goal_column import of_goal, with_goal
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.threads import all_in_threads
from attribution_pipeline.settings.base import unknown
from attribution_pipeline.settings.goals import GoalName


class Earlier(NamedTuple):
    """Every goal's credit in the window to compare with."""

    credit: pa.Table
    segment_credit: pa.Table
    coverages: Mapping[GoalName, Coverage | None]


class Results:
    def __init__(
        self, analyses: Iterable[Analysis], earlier: Callable[[], Earlier | None] = lambda: None
    ) -> None:
        """`earlier` is called only when a comparison is wanted."""
        self.analyses: dict[GoalName, Analysis] = {it.goal: it for it in analyses}
        self._earlier = cache(earlier)

    @property
    def main(self) -> Analysis:
        """The analysis of the plan's goal, or else of the last goal."""
        last = [*self.analyses.values()][-1]
        return self.analyses.get(last.settings.main_goal, last)

    def only(self, goal: GoalName) -> Self:
        """The results of one goal. With None, those of every goal."""
        if goal is not None and goal not in self.analyses:
            names = [name for name in self.analyses if name]
            raise InputError(
                f"Cannot show an {unknown('goal', goal, names)}"
                if names
                else "There are no [goals] to choose from."
            )
        return self if goal is None else type(self)([self.analyses[goal]], self._earlier)

    def checked(self) -> Self:
        """Works out every goal's credit and segments side by side, and checks that the credit adds up."""
        threads = self.main.settings.compute.side_by_side
        all_in_threads(lambda analysis: analysis.checked().segments, self.analyses.values(), threads)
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

    def compared(self, analysis: Analysis) -> Comparison | None:
        """One goal, or one of its segments, against the same in the earlier window."""
        if not (earlier := self._earlier()):
            return None
        rows = earlier.credit
        if segment := analysis.evidence.segment:
            rows = earlier.segment_credit
            for column, name in zip(("segment_by", "segment"), segment, strict=True):
                alike = [
                    it for it in pc.unique(rows[column]).to_pylist() if channel_key(it) == channel_key(name)
                ]
                rows = rows.filter(pc.is_in(rows[column], pa.array(alike, pa.string())))
        coverages = analysis.evidence.coverage, earlier.coverages[analysis.goal]
        return Comparison.of(analysis.credit, of_goal(rows, analysis.goal), *coverages)

    @cached_property
    def comparison(self) -> pa.Table | None:
        return self.by_goal(lambda it: found.table if (found := self.compared(it)) else None)

    def by_goal(self, table: Callable[[Analysis], pa.Table | None]) -> pa.Table | None:
        """The goals' tables as one, with a column `goal` if there are goals. None if none has the table."""
        found = ((goal, table(it)) for goal, it in self.analyses.items())
        parts = [rows if goal is None else with_goal(rows, goal) for goal, rows in found if rows is not None]
        return pa.concat_tables(parts, promote_options="default") if parts else None

    @cached_property
    def notes(self) -> list[str]:
        """A note names its goal, unless it holds for all."""
        own = {goal: [*it.notes, *segment_notes(it)] for goal, it in self.analyses.items()}
        shared = [note for note in own[self.main.goal] if all(note in it for it in own.values())]
        shared += history_note(self.analyses.values())
        return shared + [
            f"Goal {goal}: {note}" for goal, notes in own.items() for note in notes if note not in shared
        ]

    def _of_every_goal(self, table: str) -> pa.Table:
        return pa.concat_tables(map(attrgetter(table), self.analyses.values()))
