"""A log too large to sort at once gives what a small one does."""

import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests.projects import make_project


def test_piles_on_disk_and_merges_change_nothing(tmp_path, monkeypatch):
    events = make_project(tmp_path) / "events"
    whole = attribute(events, 2).credit
    monkeypatch.setattr("attribution_pipeline.events.ordering._MOST_ROWS_IN_MEMORY", 50)
    monkeypatch.setattr("attribution_pipeline.events.ordering.ROWS_PER_BATCH", 40)
    monkeypatch.setattr("attribution_pipeline.oneoff.event_logs._SHARES_PER_MERGE", 5)
    pd.testing.assert_frame_equal(attribute(events, 2).credit, whole, rtol=1e-9, atol=1e-9)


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
