"""The timing model of each of a project's windows. Neighbours share one pass over the events."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.window import Window
from attribution_pipeline.events.sampling import MAX_EVENTS, Sample
from attribution_pipeline.events.screening import Screened
from attribution_pipeline.models import time_to_event
from attribution_pipeline.pipeline.stored import Stored


class SharedSample(NamedTuple):
    windows: list[Window]
    load: Callable[[], Sample]


def shared_samples(stored: Stored, windows: list[Window]) -> list[SharedSample]:
    settings, samples = stored.settings, []
    for block in stored.blocks(windows, stored.raw_days, MAX_EVENTS):
        span = Window(block[0].first, block[-1].last)
        work = partial(Screened.sample, since=time_to_event.first_instant(span, settings))
        _, end = span.instants(settings.input.timezone)
        samples.append(SharedSample(block, stored.engine.total(stored.log(span), stored.goal, end, work)))
    return samples


def timings(stored: Stored, samples: list[SharedSample], windows: list[Window]) -> Iterator[pa.Table]:
    for shared in samples:
        if own := [window for window in shared.windows if window in windows]:
            yield from stored.each(partial(time_to_event.fit, shared.load(), settings=stored.settings), own)
