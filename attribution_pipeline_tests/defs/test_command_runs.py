"""The runs that `attribution refresh` and `backfill` start."""

from threading import Event

import dagster as dg
import pytest
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget

from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline_tests.defs.ui import NAMES, Ui, asker, wait_for
from attribution_pipeline_tests.projects import add_file, command, day, query

LATE_ROW = f"new,,{day(1)} 10:00,Radio,1,1234.5,x\n"
RUNS_TAB = """{ pipelineOrError(params: {
  pipelineName: "refresh_everything", repositoryName: "__repository__", repositoryLocationName: "attribution"
}) { ... on Pipeline { runs { id hasReExecutePermission repositoryOrigin { repositoryLocationName } } } } }"""
RE_EXECUTE = """mutation($id: String!) {
  launchRunReexecution(reexecutionParams: {parentRunId: $id, strategy: ALL_STEPS}) {
    ... on LaunchRunSuccess { run { id } } ... on PythonError { message }
} }"""
TERMINATE = "mutation($id: String!) { terminateRun(runId: $id) { __typename } }"


def test_a_backfill_is_one_run_with_a_step_per_asset_and_late_data_says_what_moved(folder):
    command("backfill", day(3), day(5), folder)
    assert query(folder, "FROM attribution_report").window_end.nunique() == 3
    add_file(folder, "late.csv", LATE_ROW)
    said = command("refresh", folder).stderr
    assert f"window ending {day(4)} moved by +1 conversions and +1,234.50 revenue; most for Radio" in said
    assert f"window ending {day(5)} moved by +1" not in said
    assert "up to date" in command("refresh", folder).stderr
    assert "schedule.start" in command("backfill", day(0), day(5), folder, code=2).stderr

    ui = Ui(folder)
    assert [run.is_success for run in ui.instance.get_runs()] == [True, True]
    steps = [it.step_key for it in ui.last_log() if it.dagster_event_type == dg.DagsterEventType.STEP_SUCCESS]
    assert steps[1:] == [f"refresh_{name}" for name in NAMES]
    assert not ui.instance.telemetry_enabled


def test_the_ui_lists_a_commands_run_under_its_job_and_executes_it_again(ui, monkeypatch):
    monkeypatch.setenv("ATTRIBUTION_PROJECT", str(ui.folder))
    add_file(ui.folder, "late.csv", LATE_ROW)
    target = WorkspaceFileTarget([str(ui.folder / "warehouse/dagster/workspace.yaml")])
    with WorkspaceProcessContext(ui.instance, target) as workspace:
        ask = asker(workspace)
        (run,) = ask(RUNS_TAB)["pipelineOrError"]["runs"]
        assert run["repositoryOrigin"] == {"repositoryLocationName": "attribution"}
        again = ask(RE_EXECUTE, id=run["id"])["launchRunReexecution"]["run"]["id"]
        if ui.instance.get_run_by_id(again).status == dg.DagsterRunStatus.QUEUED:  # As the daemon would.
            ui.instance.launch_run(again, workspace.create_request_context())
        wait_for(lambda: ui.instance.get_run_by_id(again).is_finished)
    assert ui.instance.get_run_by_id(again).is_success
    assert "Radio" in {*query(ui.folder, "FROM attribution_report").channel}


def test_terminate_stops_a_commands_run_and_the_next_refresh_finishes_the_work(ui, monkeypatch):
    add_file(ui.folder, "late.csv", LATE_ROW)
    with ui.reloaded() as ask, monkeypatch.context() as patch:

        def terminate_and_hang(*arguments):
            answer = ask(TERMINATE, id=ui.instance.get_runs(limit=1)[0].run_id)
            assert answer["terminateRun"]["__typename"] == "TerminateRunSuccess"
            for _ in range(1200):
                Event().wait(0.1)
            pytest.fail("The run was not stopped.")

        patch.setattr(Pipeline, "build", terminate_and_hang)
        assert "Aborted" in command("refresh", ui.folder, code=1).stderr
    assert ui.instance.get_runs(limit=1)[0].status == dg.DagsterRunStatus.CANCELED
    command("refresh", ui.folder)
    assert ui.amiss(map(day, range(2, 6))) == {}
