"""A project that reads from a database and publishes to it, as the command and the daemon run it."""

import os
from time import time

import dagster as dg

from attribution_pipeline.defs import build_definitions
from attribution_pipeline.defs.watching import ask_sources, changes_in
from attribution_pipeline.warehouse.mirror import Mirror
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.defs.ui import Daemon, Ui
from attribution_pipeline_tests.projects import command, day, files_with, query, read
from attribution_pipeline_tests.remote.shop import EVENTS, fill_postgres, fill_sqlite, project_on, write_csv
from attribution_pipeline_tests.servers import run_sql

WINDOWS = "SELECT count(DISTINCT window_end) FROM attribution.attribution_report"


def test_a_failed_publish_fails_alone_and_the_sensor_asks_the_database_once_an_hour(
    tmp_path, database, relay, monkeypatch
):
    fill_postgres(database, range(3))
    url = os.environ["SHOP_DB"]
    folder = project_on(tmp_path / "shop", EVENTS | {"database": url}, publish={"to": url})
    run_sql(database, "CREATE SCHEMA attribution", "CREATE TABLE attribution.daily_credit ()")
    failed = command("refresh", folder, code=2)
    assert "was not made by publishing" in failed.stderr
    assert query(folder, "FROM attribution_latest").window_end.nunique() == 1
    ui = Ui(folder)
    assert "was not made by publishing" in ui.check("published_tables", "tables_are_published")
    assert ui.amiss([day(2)]).keys() == {"published_tables"}

    run_sql(database, "DROP TABLE attribution.daily_credit")
    assert ui.materialize(day(2), day(2), "published_tables").success
    assert (run_sql(database, WINDOWS), ui.check("published_tables", "tables_are_published")) == ([(1,)], "")
    assert "Everything is up to date" in command("refresh", folder).stderr

    daemon, later = Daemon(ui, monkeypatch), time() + 3600
    daemon.ticks(2)
    fill_postgres(database, [3])
    connections = relay.connections
    assert (daemon.ticks(3), daemon.scheduled(), relay.connections) == ([0, 0, 0], 1, connections)
    with monkeypatch.context() as patch:
        patch.setattr("attribution_pipeline.defs.watching.time", lambda: later)
        assert daemon.ticks(1) == [0]
        connections = relay.connections
        assert (daemon.ticks(3), relay.connections) == ([1, 0, 0], connections)
    monkeypatch.setattr("attribution_pipeline.warehouse.mirror.time", lambda: later + 1)
    assert ui.refresh().success
    assert (run_sql(database, WINDOWS), daemon.ticks(3), ui.amiss([day(2), day(3)])) == (
        [(2,)],
        [0, 0, 0],
        {},
    )
    assert (
        "sesame"
        not in failed.output
        + build_definitions(folder)
        .resolve_assets_def("published_tables")
        .descriptions_by_key[dg.AssetKey("published_tables")]
    )
    assert files_with(folder, "sesame") == ["attribution.toml"]
    ui.instance.dispose()


def test_the_sensor_sees_changes_in_a_bucket_and_in_other_databases(tmp_path, bucket, monkeypatch):
    def changed():
        mirror = Mirror(Project.open(tmp_path))
        return len(changes_in(mirror, ask_sources(mirror, {})))

    write_csv(bucket / "a.csv", [0])
    fill_sqlite(tmp_path / "shop.db", range(1, 4))
    sqlite = EVENTS | {"database": "sqlite:///shop.db", "recent_days": 2}
    read(project_on(tmp_path, {"kind": "events", "files": str(bucket)}, sqlite))
    monkeypatch.setattr("attribution_pipeline.defs.watching.time", lambda: time() + 3600)
    assert changed() == 0
    write_csv(bucket / "b.csv", [5])
    assert changed() == 1
    fill_sqlite(tmp_path / "shop.db", [4])
    assert changed() == 2
    read(tmp_path)
    assert changed() == 0


def test_a_project_that_publishes_nothing_has_no_such_asset(tmp_path):
    definitions = build_definitions(project_on(tmp_path))
    assert dg.AssetKey("published_tables") not in definitions.resolve_all_asset_keys()
    assert not [it for it in definitions.resolve_job_def("refresh_everything").nodes if "publish" in it.name]
