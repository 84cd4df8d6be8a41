"""A real scheduler and two workers on loopback give what one process gives."""

import os
import signal
import socket

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from attribution_pipeline import InputError, attribute
from attribution_pipeline.execution.cluster import Cluster
from attribution_pipeline.warehouse.store import Store
from attribution_pipeline_tests.projects import (
    QUICK,
    add_file,
    assert_same_tables,
    command,
    configure,
    day,
    events_of,
    make_project,
    snapshot,
)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


@pytest.fixture
def events(tmp_path):
    make_project(tmp_path)
    add_file(tmp_path, "again.csv", events_of(day(2)) + events_of(day(3), seed=1))
    return tmp_path / "events"


def credit(data, scheduler=None):
    return attribute(
        data, 2, settings={"compute.dask_scheduler": scheduler, "journeys.lookback_days": 2}
    ).credit


def test_files_and_frames_give_the_same_credit(cluster, events):
    without_logins = pd.concat(map(pd.read_csv, sorted(events.iterdir()))).drop(columns="device_id")
    for data in (events, without_logins):
        pd.testing.assert_frame_equal(
            credit(data, cluster.scheduler_address), credit(data), rtol=1e-9, atol=1e-9
        )


def test_so_do_goals_segments_and_accounts(cluster, events):
    log = pd.concat(map(pd.read_csv, sorted(events.iterdir()))).drop(columns="device_id")
    log["event"] = log.pop("conversion").map({0: "visit", 1: "small"}).mask(log.revenue > 100, "large")
    log["account_id"] = log.user_id.str[-1]
    goals, settings = {"small": "small", "large": "large"}, {"journeys.unit": "account_id"}
    spread, local = (
        attribute(log, goals=goals, segments="customer", settings=settings | {"compute.dask_scheduler": it})
        for it in (cluster.scheduler_address, None)
    )
    pd.testing.assert_frame_equal(spread.segment_credit, local.segment_credit, rtol=1e-9, atol=1e-9)


def test_a_refresh_gives_the_same_though_only_workers_handle_rows(cluster, tmp_path, monkeypatch):
    expected = command("refresh", local := make_project(tmp_path / "local")).stdout
    spread = make_project(tmp_path / "spread", compute={"dask_scheduler": cluster.scheduler_address})
    read = []
    for method in ("read", "relation"):
        monkeypatch.setattr(Store, method, recording(getattr(Store, method), read))
    monkeypatch.setattr("attribution_pipeline.events.batches.piles_of_users", None)
    monkeypatch.setattr("attribution_pipeline.pipeline.daily_events._each_day", None)
    assert command("refresh", spread).stdout == expected
    assert_same_tables(snapshot(spread), snapshot(local))
    assert "markov_model" in read
    assert not {"raw_events", "journeys", "paths", "conversion_credit"} & {*read}


def recording(method, names):
    return lambda store, name, *rest: names.append(name) or method(store, name, *rest)


def test_a_refresh_with_nothing_to_do_needs_no_cluster(tmp_path, monkeypatch):
    monkeypatch.setattr("attribution_pipeline.execution.cluster._SECONDS_TO_CONNECT", 0.2)
    expected = command("refresh", folder := make_project(tmp_path, days=3, **QUICK)).stdout
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        configure(folder, **QUICK, compute={"dask_scheduler": f"tcp://127.0.0.1:{closed.getsockname()[1]}"})
        assert command("refresh", folder).stdout == expected


def test_a_worker_killed_midway_changes_nothing(cluster, events, monkeypatch):
    with Client(cluster, set_as_default=False) as client:
        victim = next(iter(client.run(os.getpid).values()))
    run, killed = Cluster.run, []

    def run_and_kill(self, tasks, description):
        for result in run(self, tasks, description):
            if description == "Joining devices" and not killed:
                killed.append(os.kill(victim, signal.SIGKILL))
            yield result

    monkeypatch.setattr(Cluster, "run", run_and_kill)
    pd.testing.assert_frame_equal(
        credit(events, cluster.scheduler_address), credit(events), rtol=1e-9, atol=1e-9
    )
    assert killed


def test_every_bad_file_is_named_from_a_worker(cluster, events):
    for name in ("bad.csv", "worse.csv"):
        add_file(events.parent, name, events_of(day(1), rows=3) + "u,d,soon,Email,0,,\n")
    with pytest.raises(InputError, match=r"(?s)bad\.csv.*soon.*worse\.csv"):
        credit(events, cluster.scheduler_address)


def test_an_unreachable_scheduler_is_a_clear_error(events, monkeypatch):
    monkeypatch.setattr("attribution_pipeline.execution.cluster._SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"No Dask scheduler answers.*compute\.dask_scheduler"):
            credit(events, f"tcp://127.0.0.1:{closed.getsockname()[1]}")
