"""A row with a wrong date is named, and makes no windows that stay."""

import tomllib

import pytest

from attribution_pipeline_tests.crashes import kill_at
from attribution_pipeline_tests.projects import (
    QUICK,
    add_file,
    assert_same_tables,
    build,
    command,
    day,
    make_project,
    query,
    snapshot,
)


def window_ends(folder):
    return sorted(set(query(folder, "FROM attribution_report").window_end.dt.date))


@pytest.mark.parametrize("how", ["backfill", "kill"])
def test_windows_go_with_the_stray_file_that_made_them(tmp_path, how):
    build(folder := make_project(tmp_path, **QUICK))
    before = snapshot(folder)
    add_file(folder, "stray.csv", f"x,,{day(12)} 10:00,Email,0,,\n")
    build(folder)
    assert window_ends(folder)[-1] == day(12)
    (folder / "events/stray.csv").unlink()
    if how == "backfill":
        command("backfill", day(3), day(3), folder, "--accept-removals")
        assert window_ends(folder)[-1] == day(5)
    else:
        kill_at("retired/paths", "refresh", folder, "--accept-removals")
    build(folder)
    assert_same_tables(snapshot(folder), before)


def test_a_row_of_1970_is_named_and_schedules_nothing(tmp_path):
    logs, folder = make_project(tmp_path / "logs"), tmp_path / "project"
    add_file(logs, "clock.csv", "x,,1970-01-02 10:00,Email,0,,\n")
    named = "clock.csv has 1 row on 1970-01-02"
    options = ["--set", "schedule.window_days=4", "--set", "input.timezone=Europe/Berlin"]
    assert named in command("init", folder, "--from", logs / "events", *options).stderr
    settings = folder / "attribution.toml"
    assert tomllib.loads(settings.read_text())["schedule"]["start"] == day(3)
    assert named in command("refresh", folder).stderr
    assert window_ends(folder) == [day(3), day(4), day(5)]
    settings.write_text(settings.read_text().replace(f"start = {day(3)}", "start = 1970-01-02"))
    build(folder)
    assert window_ends(folder) == [*map(day, range(6))]
    assert query(folder, "FROM attribution_report").days_before_data.max() == 3
    report = command("report", folder)
    assert named in report.stderr
    assert f"{day(0)} to {day(5)}" in report.stdout


def test_a_new_projects_settings_give_a_report_before_there_is_spend(tmp_path):
    command("init", folder := tmp_path / "project")
    add_file(folder, "log.csv", f"x,,{day(0)} 10:00,Email,0,,\nx,,{day(0)} 11:00,,1,5,o1\n")
    assert "Email" in command("report", "--config", folder / "attribution.toml").stdout
