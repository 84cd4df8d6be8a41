"""A warehouse of an earlier format opens whole. That release wrote the fixtures: never rebuild one."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.core.sql import OFFLINE
from attribution_pipeline.warehouse.migrations import FORMAT
from attribution_pipeline_tests.crashes import kill_at, runs_of
from attribution_pipeline_tests.projects import assert_same_tables, build, command, query, snapshot

HERE = Path(__file__).parent
# Conversions, revenue and spend under the linear model, over all six days.
CREDIT = {"Email": [9, 129, 21], "Search": [3, 105, 12]}


def unpack(folder):
    """Rolling events, orders and spend. Day 1 is held only as typed rows, and day 3 only by kept copies."""
    shutil.unpack_archive(HERE / "format_1_rolling.zip", folder)
    with duckdb.connect(folder / "warehouse/attribution.duckdb", config=OFFLINE) as db:
        db.execute((folder / "views.sql").read_text().replace("PROJECT", folder.as_posix()))
        db.execute("CREATE TABLE budget AS SELECT 42 AS amount; CREATE VIEW mine AS FROM attribution_latest")
    return folder


def figures(credit):
    rows = credit[credit.model == "linear"].set_index("channel")[["conversions", "revenue", "spend"]]
    return rows.round(6).T.to_dict("list")


def assert_whole(folder):
    assert json.loads((folder / "warehouse/format.json").read_text()) == {"format": FORMAT}
    assert figures(query(folder, "FROM mine")) == CREDIT
    assert query(folder, "FROM budget").amount.tolist() == [42]
    assert query(folder, "FROM quarantine").value.tolist() == ["soon"]


@pytest.fixture(scope="module")
def rebuild(tmp_path_factory):
    folder = unpack(tmp_path_factory.mktemp("rebuilt"))
    build(folder, rebuild=True)
    return snapshot(folder)


def test_it_is_reported_on_before_a_refresh_and_equals_a_rebuild_after_one(tmp_path, rebuild):
    folder = unpack(tmp_path / "project")
    assert "An earlier release built these" in command("report", folder).stderr
    assert figures(attribute(folder).credit) == CREDIT
    assert_whole(folder)
    assert (folder / "warehouse").stat().st_mode & 0o777 == 0o700
    command("refresh", folder)
    assert_whole(folder)
    assert_same_tables(snapshot(folder), rebuild)
    assert [run.is_success for run in runs_of(folder)] == [True]
    assert (folder / "warehouse/dagster/dagster.yaml").read_text().count("run_launcher:") == 1
    assert "Everything is up to date" in command("refresh", folder).stderr


@pytest.mark.parametrize(
    "point",
    [
        "tables/input_files/record.json",
        "files/*.parquet",
        "tables/raw_events",
        "retired/channel_spend",
        "tables/event_counts",
        "format.json",
        "catalog.json",
    ],
)
def test_a_killed_migration_is_finished_by_the_next_command(tmp_path, rebuild, point):
    folder = unpack(tmp_path / "project")
    kill_at(point, "report", folder)
    assert figures(attribute(folder, models="linear").credit) == CREDIT
    build(folder)
    assert_whole(folder)
    assert_same_tables(snapshot(folder), rebuild)


def test_a_version_that_the_old_release_copied_but_never_recorded_is_kept(tmp_path):
    folder = unpack(tmp_path / "project")
    (copy := folder / "warehouse/history" / ("0" * 32)).mkdir()
    (copy / "export.csv").write_text("date,channel,spend\n2026-01-07,Email,7\n")
    cached = {"name": "spend/export.csv", "role": "spend", "content": copy.name}
    (folder / "warehouse/files/unrecorded.json").write_text(json.dumps(cached))
    build(folder)
    assert query(folder, "FROM channel_spend WHERE day = '2026-01-07'").spend.tolist() == [7]


def test_the_guard_knows_what_the_old_release_stored(tmp_path):
    folder = unpack(tmp_path / "project")
    settings = folder / "attribution.toml"
    settings.write_text(settings.read_text().replace("keep_history = true", ""))
    message = command("refresh", folder, code=2).stderr
    for role in ("events", "orders", "spend"):
        assert any("2026-01-01" in line and f"{role}/export.csv" in line for line in message.splitlines())
    assert_whole(folder)


def test_a_log_with_its_own_conversions_opens_whole(tmp_path):
    """Its first day is held only by a kept version of a file."""
    folder = shutil.copytree(HERE / "format_1", tmp_path / "project")
    credit = json.loads(command("report", folder, "--models", "linear", "--format", "json").stdout)
    expected = {"Email": 1.5, "Search": 0.5}
    assert {row["channel"]: row["conversions"] for row in credit} == expected
    for options in ([], ["--rebuild"]):
        command("refresh", folder, *options)
        assert len(query(folder, "FROM raw_events")) == 6
        latest = query(folder, "FROM attribution_latest WHERE model = 'linear'")
        assert dict(zip(latest.channel, latest.conversions, strict=True)) == expected
