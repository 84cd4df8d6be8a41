"""Event logs -> one window's evidence, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from attribution_pipeline.analysis.evidence import Coverage, Evidence, spellings_of
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.progress import working
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.copies import without_copies
from attribution_pipeline.events.log import Log
from attribution_pipeline.events.log_files import DataDays, LogFile
from attribution_pipeline.events.sampling import Sample
from attribution_pipeline.events.screening import Screened, add_counts
from attribution_pipeline.events.settling import settle
from attribution_pipeline.execution import Engine
from attribution_pipeline.journeys.cutting import Journeys, cut_journeys
from attribution_pipeline.journeys.gaps import gaps_beyond
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.models import time_to_event
from attribution_pipeline.settings import Settings

_SHARES_PER_MERGE = 25_000_000


@dataclass(frozen=True)
class _Part:
    """What is kept of one batch of users."""

    paths: Paths
    counts: pa.Table
    conversions: pa.Table
    gaps: Floats
    sample: Sample
    journeys: Journeys | None


def evidence_of_logs(
    engine: Engine, log: Log, files: Sequence[LogFile], window: Window, keep_journeys: bool
) -> Evidence:
    settings, db = engine.settings, engine.db
    keep_journeys &= not (settings.compute.memory_limit or settings.compute.dask_scheduler)
    paths, counts, conversions, gaps, journeys, sample = [], [], [], [], [], Sample([])
    with working("Building journeys"):
        settlement = settle(db, log, files, settings, engine.scratch / "settled")
        log, copies = without_copies(db, settlement.apply(log), files, settings)
        _, end = window.instants(settings.input.timezone)
        for part in engine.each_batch(log, end, partial(_cut, window, settings, keep_journeys)):
            paths.append(part.paths)
            counts.append(part.counts)
            conversions.append(part.conversions)
            gaps.append(part.gaps)
            journeys += [part.journeys] if part.journeys else []
            sample += part.sample
            # Merging costs as much as all that is held, so it waits until that has doubled.
            sizes = [len(it.shares.path) for it in paths]
            if sum(sizes[1:]) > max(sizes[0], _SHARES_PER_MERGE):
                paths, counts = [Paths.merge(paths).compact()], [add_counts(counts)]
    remarks = settlement.remarks(db)
    engine.close()  # The sorted events are no longer needed, and the timing model can use their memory.
    timing = None
    if settings.model.wants_timing:
        with working("Fitting the timing of orders"):
            timing = time_to_event.fit(sample.timelines(), sample.share, window, settings)
    counted, merged = add_counts(counts), Paths.merge(paths).without_unused_channels()
    return Evidence.of_log(
        files,
        Coverage.of(window, DataDays.of(files), log.traits, settings),
        counted,
        copies,
        paths=merged,
        spellings=spellings_of(counted, window, settings),
        remarks=remarks,
        conversions=pa.concat_tables(conversions),
        gaps=lambda: np.concatenate(gaps),
        timing=timing,
        journeys=(lambda: pa.concat_tables(part.table() for part in journeys)) if keep_journeys else None,
    )


def _cut(window: Window, settings: Settings, keep_journeys: bool, events: Screened) -> _Part:
    journeys = cut_journeys(events, settings.journeys, window.first, by_day=False)
    timed = settings.model.wants_timing
    return _Part(
        journeys.paths(),
        events.counts,
        journeys.table(only_converted=True),
        gaps_beyond(settings.journeys.lookback_days, window.first, events),
        events.sample(time_to_event.first_instant(window, settings)) if timed else Sample([]),
        journeys if keep_journeys else None,
    )
