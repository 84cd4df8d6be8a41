from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from attribution_pipeline.core.window import Window
from attribution_pipeline.decisions import EXPERIMENTS_SCHEMA, Logs, incremental_effects

JUNE = Window(date(2026, 6, 1), date(2026, 6, 30))


@pytest.fixture(scope="session")
def effects_of():
    """Effects from each channel's spend and last-touch credit, with orders worth 50 unless `values` say.

    A test is (channel, effect, error), on the window's spend, and may add how many days earlier it ran.
    """

    def effects(spend, credit, tests=(), total=10_000, window=JUNE, values=50, **logs):
        rows = [
            {"channel_key": key, "incremental_conversions": effect, "standard_error": error}
            | {"start": JUNE.first - timedelta(sum(age)), "end": JUNE.last - timedelta(sum(age))}
            | {"spend": spend.get(key, 1)}
            for key, effect, error, *age in tests
        ]
        credited = np.array([*credit.values()], float)
        last_touch = np.array([credited, credited * values])
        found = Logs(total, 50 * total, [*credit], np.minimum(2 * credited, total), last_touch, **logs)
        return incremental_effects(window, spend, found, pa.Table.from_pylist(rows, EXPERIMENTS_SCHEMA))

    return effects
