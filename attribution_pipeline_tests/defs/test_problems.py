"""Bad input and failures show on the asset and the run, and quote no row."""

import dagster as dg
import pyarrow.compute as pc
import pytest

from attribution_pipeline.analysis.credit import credit_table
from attribution_pipeline.markov.chain import Chain, probabilities
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline_tests.defs.ui import NAMES, Ui, failure
from attribution_pipeline_tests.projects import add_file, build, command, configure, day, query

# The user's id is in the wrong column too, where an error would quote it.
BAD_ROWS = f"u1,d1,{day(3)} 10:00,Email,0,,\nsecret-ann,d1,secret-ann,Email,0,,\n"


def logged(ui):
    return "".join(dg.serialize_value(entry) for entry in ui.last_log())


def test_a_bad_file_shows_on_the_asset_and_the_run_without_its_values(ui):
    add_file(ui.folder, "bad.csv", BAD_ROWS)
    assert "secret-ann" in command("refresh", ui.folder, code=2).stderr
    assert "bad.csv, line 3" in ui.check("raw_events", "files_are_readable")
    assert "bad.csv, line 3" in logged(ui)
    assert "secret-ann" not in logged(ui)
    for run in (ui.refresh, lambda: ui.materialize(day(3), day(3), "raw_events")):
        assert "bad.csv, line 3" in failure(run())
        assert "bad.csv, line 3" in ui.check("raw_events", "files_are_readable")
        assert "secret-ann" not in logged(ui)


def test_a_bugs_message_reaches_the_terminal_but_not_dagsters_log(ui, monkeypatch):
    user = "-".join(["secret", "ann"])

    def broken_reader(*arguments, **options):
        raise KeyError(user)

    monkeypatch.setattr(Pipeline, "read_files", broken_reader)
    add_file(ui.folder, "again.csv", f"new,,{day(5)} 10:00,Radio,0,,\n")
    assert user in command("refresh", ui.folder, code=2).stderr
    assert "KeyError" in logged(ui)
    assert "broken_reader" in logged(ui)
    assert user not in logged(ui)


def test_quarantined_rows_and_unreported_days_warn_for_as_long_as_they_last(ui):
    add_file(ui.folder, "bad.csv", BAD_ROWS)
    configure(
        ui.folder, input={"spend": ["spend.csv"], "on_bad_rows": "quarantine"}, schedule={"end": day(4)}
    )
    assert ui.refresh().success
    for check, text in [("every_row_is_read", "bad.csv: 1 quarantined"), ("every_day_is_reported", "after")]:
        assert text in ui.check("raw_events", check)
        assert any(text in it.user_message for it in ui.last_log() if not it.is_dagster_event)
    assert "secret-ann" not in logged(ui)

    warning = ui.check("attribution_report", "window_is_covered")
    assert str(day(2)) in warning
    assert ui.materialize(day(4), day(4), "attribution_report").success
    assert ui.check("attribution_report", "window_is_covered") == warning


def test_a_project_without_files_waits(tmp_path):
    ui = Ui(configure(tmp_path / "empty"))
    assert ui.refresh().success
    assert any("Put exports there" in it.user_message for it in ui.last_log())
    assert ui.partitions("raw_events") == []


@pytest.mark.parametrize("losses", [1, 3])
def test_a_lost_connection_is_tried_again_and_called_one(ui, monkeypatch, losses):
    read_files, errors = Pipeline.read_files, [ConnectionResetError("reset by peer")] * losses

    def flaky(*arguments, **options):
        if errors:
            raise errors.pop()
        read_files(*arguments, **options)

    monkeypatch.setattr(Pipeline, "read_files", flaky)
    monkeypatch.setattr("attribution_pipeline.defs.resource._SECONDS_TO_WAIT", 0)
    add_file(ui.folder, "again.csv", f"new,,{day(5)} 10:00,Radio,0,,\n")
    command("refresh", ui.folder, code=0 if losses == 1 else 2)
    assert errors == []
    assert "A connection was lost" in logged(ui)
    assert "disk space" not in logged(ui)
    assert ui.check("raw_events", "files_are_readable") == ""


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
        ("Chain.counts", spoiled(Chain.counts, "journeys"), "transition_counts", "flow_in_equals_flow_out"),
        ("probabilities", spoiled(probabilities, "probability"), "markov_model", "rows_sum_to_one"),
        ("credit_table", spoiled(credit_table, "revenue"), "attribution_report", "credit_adds_up"),
    ],
)
def test_a_failed_check_blocks_the_run_and_stores_nothing(ui, monkeypatch, target, fault, asset, check):
    build(ui.folder)
    before = query(ui.folder, f"FROM {asset}")
    monkeypatch.setattr(f"attribution_pipeline.analysis.stages.{target}", fault)
    run = ui.materialize(day(5), day(5), *NAMES[NAMES.index(asset) :])
    assert "failed a check and was not stored" in failure(run)
    assert str(day(5)) in ui.check(asset, check)
    recorded = {it.asset_key.path[0] for it in run.get_asset_materialization_events()}
    assert not recorded & {asset, "attribution_report", "latest_report"}
    assert query(ui.folder, f"FROM {asset}").equals(before)
