"""When the sensor and the schedule ask for a refresh."""

from attribution_pipeline_tests.defs.ui import Daemon, Ui
from attribution_pipeline_tests.projects import add_file, configure, day, events_of


def test_the_sensor_waits_for_quiet_and_asks_once_and_the_schedule_skips_when_current(ui, monkeypatch):
    daemon, events = Daemon(ui, monkeypatch), ui.folder / "events"
    assert {daemon.sensor.default_status.value, daemon.schedule.default_status.value} == {"RUNNING"}
    assert daemon.schedule.execution_timezone == "Europe/Berlin"
    assert (daemon.ticks(3), daemon.scheduled()) == ([0, 0, 0], 0)

    (events / f"{day(0)}.csv").rename(events / "renamed.csv")
    assert (daemon.ticks(3), daemon.scheduled()) == ([0, 1, 0], 1)
    assert ui.refresh().success
    assert (daemon.ticks(3), daemon.scheduled()) == ([0, 0, 0], 0)

    for rows in (10, 20, 30):
        add_file(ui.folder, "growing.csv", events_of(day(1), seed=1, rows=rows))
        assert daemon.ticks(1) == [0]
    assert daemon.ticks(2) == [1, 0]

    add_file(ui.folder, "bad.csv", "u1,d1,2026-03-25 10:00,,1,5,o1\nu1,d1,soon,Email,0,,\n")
    assert daemon.ticks(2) == [0, 1]
    assert not ui.refresh().success
    assert daemon.ticks(3) == [0, 0, 0]


def test_nothing_is_asked_for_until_there_are_files(tmp_path, monkeypatch):
    daemon = Daemon(Ui(configure(tmp_path / "empty")), monkeypatch)
    assert (daemon.ticks(3), daemon.scheduled()) == ([0, 0, 0], 0)
    add_file(tmp_path / "empty", "first.csv", events_of(day(3)))
    assert daemon.ticks(2) == [0, 1]
