"""Event logs -> one window's evidence for each goal, in one pass."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from attribution_pipeline.analysis.evidence import Coverage, Evidence, spellings_of
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.progress import working
from attribution_pipeline.core.threads import all_in_threads, both
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.copies import without_copies
from attribution_pipeline.events.goals import supplying_files
from attribution_pipeline.events.log import Log, Traits
from attribution_pipeline.events.log_files import DataDays, LogFile
from attribution_pipeline.events.sampling import Sample
from attribution_pipeline.events.screening import Screened, add_counts
from attribution_pipeline.events.settling import Settlement
from attribution_pipeline.execution import Engine
from attribution_pipeline.journeys.cutting import Journeys, cut_journeys
from attribution_pipeline.journeys.gaps import gaps_beyond
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.models import time_to_event
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

_SHARES_PER_MERGE = 25_000_000


@dataclass
class _Kept:
    """What is kept of one goal's batches of users."""

    paths: list[Paths] = field(default_factory=list)
    counts: list[pa.Table] = field(default_factory=list)
    conversions: list[pa.Table] = field(default_factory=list)
    gaps: list[Floats] = field(default_factory=list)
    journeys: list[Journeys] = field(default_factory=list)
    sample: Sample = field(default_factory=lambda: Sample([]))

    def add(self, other: Self) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)
        # Merging costs as much as all that is held, so it waits until that has doubled.
        sizes = [len(it.shares.path) for it in self.paths]
        if sum(sizes[1:]) > max(sizes[0], _SHARES_PER_MERGE):
            self.paths, self.counts = [Paths.merge(self.paths).compact()], [add_counts(self.counts)]


def evidence_of_logs(
    engine: Engine, log: Log, settlement: Settlement[LogFile], window: Window, keep_journeys: bool
) -> list[Evidence]:
    settings, files = engine.settings, settlement.files
    keep_journeys &= not (settings.compute.memory_limit or settings.compute.dask_scheduler)
    kept = {goal: _Kept() for goal in settings.goal_names}
    with working("Building journeys"):
        log, copies = without_copies(engine.db, settlement.apply(log), files, settings)
        _, end = window.instants(settings.input.timezone)
        work = partial(_cut, window, settings, log.traits, keep_journeys)
        for goal, part in engine.each_batch(log, settings.goal_names, end, work):
            kept[goal].add(part)
    engine.close()  # The sorted events are no longer needed, and the timing model can use their memory.

    def evidence(goal: GoalName) -> Evidence:
        own, rules = kept.pop(goal), settings.for_goal(goal)
        counts, gaps, journeys = add_counts(own.counts), own.gaps, own.journeys

        def fit() -> pa.Table | None:
            return time_to_event.fit(own.sample, window, rules) if settings.model.wants_timing else None

        timing, paths = both(fit, partial(Paths.merge, own.paths), settings.compute.side_by_side)
        return Evidence.of_log(
            files,
            Coverage.of(
                window, DataDays.of(files, supplying_files(files, goal, settings)), log.traits, rules
            ),
            counts,
            copies,
            paths=paths.without_unused_channels(),
            spellings=spellings_of(counts, window, rules),
            remarks=settlement.remarks,
            conversions=pa.concat_tables(own.conversions),
            gaps=lambda: np.concatenate(gaps),
            timing=timing,
            journeys=(lambda: pa.concat_tables(it.table() for it in journeys)) if keep_journeys else None,
            goal=goal,
        )

    with working("Fitting the timing of orders"):
        return all_in_threads(evidence, settings.goal_names, settings.compute.side_by_side)


def _cut(
    window: Window, settings: Settings, traits: Traits, keep_journeys: bool, events: Screened
) -> tuple[GoalName, _Kept]:
    journeys, rules = (
        cut_journeys(events, settings, traits, window.first, by_day=False),
        settings.for_goal(events.goal),
    )
    return events.goal, _Kept(
        [journeys.paths()],
        [events.counts],
        [journeys.converting().table()],
        [gaps_beyond(rules.journeys.lookback_days, window.first, events)],
        [journeys] * keep_journeys,
        events.sample(time_to_event.first_instant(window, rules))
        if settings.model.wants_timing
        else Sample([]),
    )
