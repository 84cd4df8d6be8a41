"""The real daemon, with its history in Postgres, as a project runs unattended."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from attribution_pipeline.defs.instance import dagster_home
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.defs.ui import Ui, wait_for
from attribution_pipeline_tests.projects import configure, day, query

STORAGE = "storage:\n  postgres:\n    postgres_url:\n      env: DAGSTER_PG_URL\n"


@pytest.fixture
def postgres_url():
    """Of a server that listens only on a socket in its own folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
    # Not under tmp_path, which no other user may enter, and which is too long for a socket.
    with TemporaryDirectory(dir="/tmp") as home:
        if user:
            shutil.chown(home, user)

        def run(program, *arguments):
            path = Path(initdb).resolve().with_name(program)
            subprocess.run([path, "-D", "data", *arguments], user=user, cwd=home, check=True)

        run("initdb", "--no-sync", "--auth=trust", "--username=dagster", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h '' -k {home}")
        try:
            yield f"postgresql+psycopg2://dagster@/postgres?host={home}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_the_sensor_starts_a_refresh_that_leaves_everything_current(folder, postgres_url, monkeypatch):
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
    monkeypatch.setenv("DAGSTER_PG_URL", postgres_url)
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
