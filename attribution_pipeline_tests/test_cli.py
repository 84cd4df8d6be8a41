"""The commands as a newcomer meets them."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import pytest

from attribution_pipeline.settings import Settings, load_settings
from attribution_pipeline.settings.template import fields
from attribution_pipeline_tests.projects import build, command, query

LOG = "Cookie,when,Channel,Revenue\na,2026-01-01 09:00,Search,\na,2026-01-03 09:00,Email,20\n"
PATHS = "path,conversions\nA > B,1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(LOG.replace("when", "time"))
    Path("paths.csv").write_text(PATHS)
    return tmp_path


def test_help_loads_no_numerical_library():
    script = "import sys, attribution_pipeline.cli; print({'numpy', 'pydantic', 'duckdb'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_report_writes_no_file_unless_asked(folder):
    assert "Search" in command("report", "log.csv").stdout
    assert sorted(path.name for path in folder.iterdir()) == ["log.csv", "paths.csv"]


@pytest.mark.parametrize(
    ("arguments", "mentions"),
    [
        ("report", "Name an event log"),
        ("report nothing.csv", "nothing.csv does not exist"),
        ("report *.xlsx", "No data file matches"),
        ("report log.csv paths.csv", "paths.csv is a path table"),
        ("report paths.csv --from 2026-01-01", "no dates"),
        ("report paths.csv --models time_decay", "time of each touch"),
        ("report log.csv --from 2026-02-01", "2026-01-01 to 2026-01-03"),
        ("report log.csv --from 2026-01-03 --to 2026-01-02", "before its first"),
        ("report log.csv --to yesterday", "YYYY-MM-DD"),
        ("report log.csv --to 9999-12-31", "1970 and 2100"),
        ("report log.csv --set journeys.lookback_days=true", "valid number"),
        ("report log.csv --set model.position_weights=40,20,40", "[0.4, 0.2, 0.4]"),
        ("report log.csv --order 0", "1 to 10"),
        ("report log.csv --models markof", "Did you mean 'markov'"),
        ("report log.csv --without Emial", "Did you mean 'Email'"),
        ("report log.csv --set journeys.lookback=3", "Did you mean 'lookback_days'"),
        ("report log.csv --set journeys.lookback_days=-1", "greater than 0"),
        ("report log.csv --set input.timezone=Mars", "unknown time zone"),
        ("report log.csv --config nothing.toml", "nothing.toml"),
        ("report log.csv --out log.csv/report", "log.csv"),
        ("refresh", "attribution init"),
        ("init shop --from paths.csv", "path table"),
    ],
)
def test_a_mistake_gets_one_message(arguments, mentions):
    run = command(*arguments.split(), code=2)
    assert mentions in run.stderr
    assert run.stdout == ""


def test_options_override_set_which_overrides_the_file():
    Path("settings.toml").write_text('[model]\norder = 3\nmodels = ["markov"]\n')
    report = ["report", "log.csv", "--format", "json", "--config", "settings.toml"]
    for options, order in (
        ([], 3),
        (["--set", "model.order=2"], 2),
        (["--order", 1, "--set", "model.order=2"], 1),
    ):
        assert {row["order"] for row in json.loads(command(*report, *options).stdout)} == {order}


def test_init_keeps_what_it_was_told_and_never_overwrites(folder):
    Path("odd.csv").write_text(LOG)
    command("init", "shop", "--from", "odd.csv", "--set", "columns.timestamp=when")
    settings = load_settings(Path("shop/attribution.toml"))
    assert (settings.columns.timestamp, settings.schedule.start) == (("when",), date(2026, 1, 3))
    assert 'device_id = "Cookie"' in Path("shop/attribution.toml").read_text()
    assert "warehouse/" in Path("shop/.gitignore").read_text()
    build(moved := Path("shop").rename(folder / "moved"))
    assert (
        query(moved, "SELECT sum(revenue) AS total FROM attribution_latest WHERE model = 'linear'").total[0]
        == 20
    )
    assert "already exists" in command("init", "moved", "--sample", code=2).stderr


def test_every_setting_in_a_new_project_can_be_uncommented():
    command("init", "shop")
    text = re.sub(r"^# (\w+ = )", r"\1", Path("shop/attribution.toml").read_text(), flags=re.MULTILINE)
    values = tomllib.loads(text)
    assert {(section, key) for section in values for key in values[section]} == {it[:2] for it in fields()}
    values["schedule"].pop("end")
    assert Settings.model_validate(values).journeys.max_touches == 10
    assert "Put exports there" in command("refresh", "shop", code=2).stderr


def test_the_checkouts_sample_is_small_and_builds(folder):
    sample = shutil.copytree(
        Path(__file__).parent.parent / "data", folder / "data", ignore=shutil.ignore_patterns("warehouse")
    )
    assert sum(path.stat().st_size for path in sample.rglob("*.csv")) < 2_000_000
    credit = json.loads(command("backfill", "2026-03-01", "2026-03-01", "--format", "json").stdout)
    display = next(row for row in credit if (row["model"], row["channel"]) == ("markov", "Display"))
    assert display["verdict"] == "timing suggests less"
    assert display["roas"] == pytest.approx(display["revenue"] / display["spend"])
