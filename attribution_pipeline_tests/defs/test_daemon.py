"""The real daemon, with its history in Postgres, as a project runs unattended."""

import subprocess
import sys

from attribution_pipeline.defs.instance import dagster_home
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.defs.ui import Ui, wait_for
from attribution_pipeline_tests.projects import configure, day, query

STORAGE = "storage:\n  postgres:\n    postgres_url:\n      env: DAGSTER_PG_URL\n"


def test_the_sensor_starts_a_refresh_that_leaves_everything_current(folder, database, monkeypatch):
    # The schedule must not fall due meanwhile, and the sensor must not wait for a second look.
    configure(folder, schedule={"cron": "0 0 29 2 *"})
    home = dagster_home(Project.open(folder))
    with (home / "dagster.yaml").open("a") as settings:
        settings.write(STORAGE)
    (home / "eager.py").write_text(
        "from attribution_pipeline.defs import automation\n"
        "automation._SECONDS_AT_REST = 0\n"
        "from attribution_pipeline.definitions import defs\n"
    )
    monkeypatch.setenv("DAGSTER_PG_URL", database.replace("://", "+psycopg2://"))
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    monkeypatch.setenv("ATTRIBUTION_PROJECT", str(folder))
    ui = Ui(folder)
    start = [sys.executable, "-c", "from dagster._daemon.cli import main; main()", "run", "-f", "eager.py"]
    with ui.instance, subprocess.Popen(start, cwd=home) as daemon:
        try:
            wait_for(lambda: daemon.poll() or any(run.is_finished for run in ui.instance.get_runs()))
        finally:
            daemon.terminate()
        (run,) = ui.instance.get_runs()
        assert (run.is_success, run.tags["dagster/sensor_name"]) == (True, "changed_files")
        assert type(ui.instance.event_log_storage).__name__ == "PostgresEventLogStorage"
        assert ui.amiss(map(day, range(2, 6))) == {}
    assert query(folder, "FROM attribution_report").window_end.nunique() == 4
