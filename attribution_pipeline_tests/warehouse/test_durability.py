"""Crashes, full disks, other runs and other readers cost nothing."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pandas as pd
import pytest

from attribution_pipeline.core.sql import OFFLINE
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.warehouse.migrations import FORMAT
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.crashes import kill_at, runs_of, start
from attribution_pipeline_tests.projects import (
    add_file,
    are_equal,
    assert_same_tables,
    build,
    command,
    day,
    events_of,
    make_project,
    query,
    snapshot,
)

MOMENTS = 8
POINTS = [
    "RUN_START",
    "files/*.json",
    "tables/input_files/record.json",
    "tables/raw_events",
    "tables/journeys",
    "tables/attribution_report",
    "drafts/paths/manifest.json",
    "reports/latest.html",
    "RUN_SUCCESS",
]


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """A project with late files still to read, its tables before and after them, and how long they take."""
    folder = make_project(tmp_path_factory.mktemp("before"), 4, model={"models": ["markov", "linear"]})
    command("refresh", folder)
    before = snapshot(folder)
    add_file(folder, "late.csv", events_of(day(1), seed=1) + events_of(day(4)))
    done = shutil.copytree(folder, tmp_path_factory.mktemp("after") / "project")
    process = start("refresh", done)
    started = time.monotonic()
    process.join()
    seconds = time.monotonic() - started
    return folder, before, snapshot(done), seconds


@pytest.fixture
def folder(stages, tmp_path):
    copy = shutil.copytree(stages[0], tmp_path / "project")
    with Pipeline(Project.open(copy), ASSETS).writing(print):  # Points the views at the copy.
        return copy


def assert_each_table_is_old_or_new(folder, before, after):
    now = snapshot(folder)
    allowed = {name: [before[name], after[name]] for name in now}
    if are_equal(now["journeys"], after["journeys"]):
        # Until paths is swapped too, its view has the old newest window, and sums the others from journeys.
        old, new = before["paths"], after["paths"]
        newest = old.window_end.max()
        between = [new[new.window_end < newest], old[old.window_end == newest]]
        allowed["paths"].append(pd.concat(between, ignore_index=True))
    for name, frame in now.items():
        assert any(are_equal(frame, it) for it in allowed[name]), name


def assert_recovers(stages, folder):
    _, before, after, _ = stages
    if all((folder / "warehouse/tables" / name).exists() for name in before):
        assert_each_table_is_old_or_new(folder, before, after)
    command("refresh", folder)
    assert_same_tables(snapshot(folder), after)
    pages = folder / "warehouse/reports"
    assert (pages / "latest.html").read_bytes() == (pages / f"{day(4)}/report.html").read_bytes()
    assert all(run.is_finished for run in runs_of(folder))
    assert not [*folder.glob("warehouse/*/**/draft-*"), *folder.glob("warehouse/drafts/*")]


@pytest.mark.parametrize("moment", range(MOMENTS))
def test_a_killed_refresh_leaves_whole_tables_and_the_next_one_finishes(stages, folder, moment):
    process = start("refresh", folder)
    time.sleep(stages[3] * (moment + random.Random(moment).random()) / MOMENTS)
    process.kill()
    process.join()
    assert_recovers(stages, folder)


@pytest.mark.parametrize("point", POINTS)
def test_so_does_one_killed_at_a_chosen_point(stages, folder, point):
    kill_at(point, "refresh", folder)
    assert not runs_of(folder)[0].is_finished
    assert_recovers(stages, folder)


@pytest.mark.parametrize("point", ["files/*.json", "tables/journeys"])
def test_ctrl_c_prints_no_traceback_and_ends_the_run(stages, folder, point):
    script = (
        "import signal; from attribution_pipeline.__main__ import run;"
        "from attribution_pipeline_tests.crashes import signal_at;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"signal_at({point!r}, signal.SIGINT); run()"
    )
    run = subprocess.run([sys.executable, "-c", script, "refresh", folder], capture_output=True, text=True)
    assert (run.returncode, run.stderr.split()[-1]) == (1, "Aborted!")
    assert "Traceback" not in run.stderr
    assert runs_of(folder)[0].is_finished
    assert_recovers(stages, folder)


def test_a_swap_that_was_cut_short_is_undone(stages, folder):
    (folder / "events/late.csv").unlink()
    (folder / "warehouse/retired").mkdir(exist_ok=True)
    (folder / "warehouse/tables/raw_events").rename(folder / "warehouse/retired/raw_events")
    assert build(folder) == {}
    assert_same_tables(snapshot(folder), stages[1])


@pytest.mark.parametrize("room", [1_000, 5_000, 100_000])
def test_a_disk_that_takes_no_more_loses_nothing(stages, folder, room):
    def limit_file_sizes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    refresh = [sys.executable, "-B", "-m", "attribution_pipeline", "refresh", folder]
    run = subprocess.run(refresh, preexec_fn=limit_file_sizes, capture_output=True, text=True)
    assert run.returncode == 2, run.stderr
    assert "disk space" in run.stderr
    assert_each_table_is_old_or_new(folder, *stages[1:3])
    command("refresh", folder)
    assert_same_tables(snapshot(folder), stages[2])


def test_two_refreshes_at_once_do_the_work_once(stages, folder):
    processes = [start("refresh", folder), start("refresh", folder)]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert_same_tables(snapshot(folder), stages[2])
    assert len(runs_of(folder)) == 2


def test_an_open_catalog_sees_the_refresh_and_keeps_its_own_tables(stages, folder):
    with duckdb.connect(folder / "warehouse/attribution.duckdb", config=OFFLINE) as analyst:
        analyst.execute("CREATE TABLE budget AS SELECT 42 AS amount")
        process = start("refresh", folder)
        process.join()
        assert process.exitcode == 0
        assert analyst.sql("SELECT max(window_end) FROM attribution_latest").fetchall() == [(day(4),)]
    moved = folder.rename(folder.with_name("moved [it's] *"))
    with duckdb.connect(moved / "warehouse/attribution.duckdb", config=OFFLINE):
        process = start("refresh", moved)
        process.join()
        assert process.exitcode == 0
    command("refresh", moved)
    assert_same_tables(snapshot(moved), stages[2])
    assert query(moved, "FROM budget").amount.tolist() == [42]


def test_a_newer_format_is_refused_untouched(folder):
    (folder / "warehouse/format.json").write_text(f'{{"format": {FORMAT + 1}}}')
    listing = sorted(os.walk(folder))
    for name in ("refresh", "report"):
        assert "newer release" in command(name, folder, code=2).stderr
    assert sorted(os.walk(folder)) == listing
