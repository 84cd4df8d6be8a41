"""A log too large to sort at once gives what a small one does."""

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.core.arrays import sort_order
from attribution_pipeline.settings.sections import Compute
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests.projects import assert_same_tables, build, make_project, rebuilt, snapshot


def test_piles_on_disk_and_merges_change_nothing(tmp_path, monkeypatch):
    events = make_project(tmp_path) / "events"
    whole = attribute(events, 2).credit
    monkeypatch.setattr("attribution_pipeline.events.ordering._MOST_ROWS_IN_MEMORY", 50)
    monkeypatch.setattr("attribution_pipeline.events.ordering.ROWS_PER_BATCH", 40)
    monkeypatch.setattr("attribution_pipeline.oneoff.event_logs._SHARES_PER_MERGE", 5)
    pd.testing.assert_frame_equal(attribute(events, 2).credit, whole, rtol=1e-9, atol=1e-9)


def test_a_project_is_the_same_with_small_piles_on_disk(tmp_path, monkeypatch):
    build(folder := make_project(tmp_path / "project"))
    monkeypatch.setattr("attribution_pipeline.events.ordering._MOST_ROWS_IN_MEMORY", 50)
    monkeypatch.setattr("attribution_pipeline.events.ordering.ROWS_PER_BATCH", 40)
    monkeypatch.setattr("attribution_pipeline.pipeline.daily_journeys._ROWS_PER_RUN", 100)
    monkeypatch.setattr("attribution_pipeline.pipeline.windows._ROWS_PER_BATCH", 50)
    assert_same_tables(rebuilt(folder), snapshot(folder))


@pytest.mark.parametrize("size", [0, 1, 2, 1024, 1025])
@pytest.mark.parametrize("bits", [1, 20, 53, 54, 55, 63])
def test_sort_order_is_a_stable_sort_however_wide_the_keys(size, bits):
    rng = np.random.default_rng(size + bits)
    first, second = rng.choice(rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), 50), (2, size))
    assert sort_order(first, sort_order(second)).tolist() == np.lexsort([second, first]).tolist()
    some = rng.permutation(size)[: size // 2]
    assert sort_order(first, some).tolist() == sorted(some.tolist(), key=first.__getitem__)


def test_a_memory_limit_allows_as_many_tasks_as_fit():
    limited = Compute(memory_limit="1GB", threads=4)
    assert [limited.at_once(events) for events in (0, 10**5, 10**6, 10**8)] == [4, 4, 2, 1]
    assert Compute(threads=4).at_once(10**8) == 4


def test_a_sample_of_users_is_scaled_up_whatever_the_batches(monkeypatch):
    def timing():
        return attribute(events, models="time_to_event").credit.set_index("channel").conversions

    events = simulate(users=20_000).events
    whole = timing()
    monkeypatch.setattr("attribution_pipeline.events.sampling.MAX_EVENTS", 100_000)
    sampled = timing()
    assert sampled["Paid Search"] != whole["Paid Search"]
    assert sampled["Paid Search"] == pytest.approx(whole["Paid Search"], rel=0.15)
    monkeypatch.setattr("attribution_pipeline.events.ordering.ROWS_PER_BATCH", 10_000)
    pd.testing.assert_series_equal(timing(), sampled, rtol=1e-9)
