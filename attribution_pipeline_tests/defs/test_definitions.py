"""The assets, checks, schedule and sensor, through Dagster."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from itertools import pairwise

import dagster as dg
import pyarrow.compute as pc
import pytest

from attribution_pipeline.analysis.credit import credit_table
from attribution_pipeline.defs import build_definitions
from attribution_pipeline.markov.chain import Chain, probabilities
from attribution_pipeline_tests.projects import (
    add_file,
    assert_same_tables,
    build,
    command,
    configure,
    day,
    events_of,
    make_project,
    query,
    snapshot,
)

CHAIN = [
    "raw_events",
    "journeys",
    "paths",
    "transition_counts",
    "markov_model",
    "removal_effects",
    "attribution_report",
]


@pytest.fixture
def folder(tmp_path):
    return make_project(tmp_path / "project")


def materialize(folder, first, last, *assets):
    """As the UI does: one run for a range of partitions."""
    job = build_definitions(folder).resolve_job_def("attribution")
    tags = {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}
    selection = [*map(dg.AssetKey, assets)] or None
    return job.execute_in_process(asset_selection=selection, tags=tags, raise_on_error=False)


def failure(run):
    return run.get_step_failure_events()[0].step_failure_data.error.message


def test_loading_the_definitions_reads_no_data_and_reports_need_no_dagster(folder):
    (folder / "events" / "broken.csv").write_bytes(b"\0")
    script = """
import sys
import attribution_pipeline.api, attribution_pipeline.cli, attribution_pipeline.pipeline.reports
assert "dagster" not in sys.modules
from attribution_pipeline.definitions import defs
graph = defs.resolve_asset_graph()
print({key.path[0]: [it.path[0] for it in graph.get(key).parent_keys] for key in graph.get_all_asset_keys()})
"""
    environment = os.environ | {"ATTRIBUTION_PROJECT": str(folder)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.stderr == ""
    parents = json.loads(run.stdout.replace("'", '"'))
    assert all(before in parents[after] for before, after in pairwise(CHAIN))
    assert not (folder / "warehouse").exists()


def test_a_backfill_from_the_ui_equals_a_refresh_and_shows_no_user(folder, tmp_path):
    run = materialize(folder, day(2), day(5))
    assert run.success
    assert {it.check_name: it.passed for it in run.get_asset_check_evaluations()} == {
        "flow_in_equals_flow_out": True,
        "rows_sum_to_one": True,
        "credit_adds_up": True,
        "window_is_covered": False,
    }
    assert build(folder) == {}
    build(clean := make_project(tmp_path / "clean"))
    assert_same_tables(snapshot(folder), snapshot(clean))

    shown = {
        it.materialization.asset_key.path[0]: it.materialization
        for it in run.get_asset_materialization_events()
    }
    latest = query(folder, "FROM attribution_latest WHERE model = 'markov'")
    reports = run.asset_materializations_for_node("attribution_report")
    metadata = next(it.metadata for it in reports if it.partition == str(day(5)))
    assert metadata["conversions"].value == pytest.approx(latest.conversions.sum())
    assert os.path.isfile(metadata["page"].value)  # noqa: PTH113
    assert "data:image/svg" in metadata["chart"].value
    assert "█" * 30 in metadata["bars"].value[:1000]
    assert len(shown) == 11
    logged = str([it.materialization.metadata for it in run.get_asset_materialization_events()])
    assert not any(f"u{n}" in logged.split() for n in range(45))
    assert "device:" not in logged


def test_an_asset_is_built_alone_from_its_stored_inputs(folder):
    build(folder)
    before = snapshot(folder)
    for file in (folder / "events").iterdir():
        file.unlink()
    for asset in ("journeys", "removal_effects"):
        for file in (folder / "warehouse/tables" / asset).glob(f"{day(5)}*"):
            file.unlink()
        assert materialize(folder, day(5), day(5), asset).success
    assert_same_tables(snapshot(folder), before)


def test_missing_or_stale_upstream_days_fail_with_the_days_and_the_remedy(folder):
    assert f"raw_events for {day(3)}" in failure(materialize(folder, day(3), day(3), "journeys"))
    assert materialize(folder, day(2), day(3)).success
    message = failure(materialize(folder, day(2), day(5), "paths"))
    assert f"journeys for {day(4)} to {day(5)}" in message
    assert "attribution refresh" in message
    configure(folder, model={"order": 2})
    assert f"markov_model for {day(3)}" in failure(materialize(folder, day(3), day(3), "removal_effects"))


def spoiled(function, column):
    def call(*arguments):
        table = function(*arguments)
        changed = pc.if_else(
            [row == 0 for row in range(len(table))], pc.multiply(table[column], 2), table[column]
        )
        return table.set_column(table.column_names.index(column), column, changed)

    return call


@pytest.mark.parametrize(
    ("target", "fault", "asset", "check"),
    [
        (
            "markov.chain.Chain.counts",
            spoiled(Chain.counts, "journeys"),
            "transition_counts",
            "flow_in_equals_flow_out",
        ),
        (
            "pipeline.window_assets.probabilities",
            spoiled(probabilities, "probability"),
            "markov_model",
            "rows_sum_to_one",
        ),
        (
            "pipeline.window_assets.credit_table",
            spoiled(credit_table, "revenue"),
            "attribution_report",
            "credit_adds_up",
        ),
    ],
)
def test_a_failed_check_blocks_the_run_and_stores_nothing(folder, monkeypatch, target, fault, asset, check):
    monkeypatch.setattr(f"attribution_pipeline.{target}", fault)
    run = materialize(folder, day(5), day(5))
    assert not run.success
    assert [it.check_name for it in run.get_asset_check_evaluations() if not it.passed] == [check]
    assert query(folder, f"FROM {asset}").empty
    assert query(folder, "FROM attribution_report").empty


def test_the_sensor_waits_for_quiet_asks_once_and_the_schedule_skips_when_current(folder):
    defs, cursor = build_definitions(folder), None
    sensor, schedule = defs.resolve_sensor_def("changed_files"), defs.resolve_schedule_def("daily_refresh")
    assert (sensor.default_status.value, schedule.default_status.value) == ("RUNNING", "RUNNING")
    assert schedule.execution_timezone == "Europe/Berlin"

    def ticks(count):
        nonlocal cursor
        runs = []
        for _ in range(count):
            tick = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor, definitions=defs))
            cursor = tick.cursor
            runs.append(len(tick.run_requests))
        return runs

    def scheduled():
        context = dg.build_schedule_context(scheduled_execution_time=datetime.now(UTC))
        return len(schedule.evaluate_tick(context).run_requests)

    assert (ticks(3), scheduled()) == ([0, 1, 0], 1)
    assert defs.resolve_job_def("refresh_everything").execute_in_process().success
    assert query(folder, "FROM attribution_report").window_end.nunique() == 4
    assert (ticks(2), scheduled()) == ([0, 0], 0)
    (folder / "events" / f"{day(0)}.csv").rename(folder / "events" / "renamed.csv")
    assert ticks(3) == [0, 0, 0]
    for rows in (10, 20, 30):
        add_file(folder, "growing.csv", events_of(day(1), seed=1, rows=rows))
        assert ticks(1) == [0]
    assert ticks(2) == [1, 0]

    add_file(folder, "bad.csv", "u1,d1,2026-03-25 10:00,,1,5,o1\nu1,d1,soon,Email,0,,\n")
    assert ticks(3) == [0, 1, 0]
    assert "bad.csv" in failure(
        defs.resolve_job_def("refresh_everything").execute_in_process(raise_on_error=False)
    )


def test_the_command_backfills_in_one_run_and_says_what_late_data_moved(folder):
    command("backfill", day(3), day(5), folder)
    assert query(folder, "FROM attribution_report").window_end.nunique() == 3
    add_file(folder, "late.csv", f"new,,{day(1)} 10:00,Radio,1,1234.5,x\n")
    said = command("refresh", folder).stderr
    assert f"window ending {day(4)} moved by +1 conversions and +1,234.50 revenue; most for Radio" in said
    assert f"window ending {day(5)} moved" not in said
    assert "up to date" in command("refresh", folder).stderr
    with dg.DagsterInstance.from_config(str(folder / "warehouse/dagster")) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True, True]
        assert not instance.telemetry_enabled
    assert "schedule.start" in command("backfill", day(0), day(5), folder, code=2).stderr


def test_two_projects_merge_beside_a_teams_own_asset(tmp_path):
    us, eu = make_project(tmp_path / "us", 4), configure(tmp_path / "eu")

    @dg.asset
    def export():
        make_project(eu, 5)

    defs = dg.Definitions.merge(
        dg.Definitions(assets=[export]),
        build_definitions(us, key_prefix="us"),
        build_definitions(eu, key_prefix="eu", upstream=[export]),
    )
    dg.Definitions.validate_loadable(defs)
    assert dg.materialize(defs.assets, partition_key=str(day(3))).success
    assert defs.resolve_job_def("eu_refresh_everything").execute_in_process().success
    assert [query(it, "FROM attribution_report").window_end.nunique() for it in (us, eu)] == [1, 3]
