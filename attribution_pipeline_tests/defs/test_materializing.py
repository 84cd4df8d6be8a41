"""The assets, as Materialize builds them."""

import shutil

import dagster as dg
import pytest

from attribution_pipeline.defs import build_definitions
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline_tests.defs.ui import NAMES, Ui, failure
from attribution_pipeline_tests.projects import (
    assert_same_tables,
    build,
    configure,
    day,
    make_project,
    query,
    snapshot,
)


def test_a_backfill_equals_a_refresh_shows_every_window_and_no_user(folder, tmp_path):
    ui, ends = Ui(folder), [*map(day, range(2, 6))]
    run = ui.materialize(ends[0], ends[-1])
    assert run.success
    checks = {it.check_name: it.passed for it in run.get_asset_check_evaluations()}
    assert checks.keys() >= {it.test.__name__ for asset in ASSETS for it in (*asset.checks, *asset.cautions)}
    assert [name for name, passed in checks.items() if not passed] == ["window_is_covered"]
    assert ui.amiss(ends) == {}
    assert build(folder) == {}
    build(clean := make_project(tmp_path / "clean"))
    assert_same_tables(snapshot(folder), snapshot(clean))

    for last in ends:
        shown = ui.metadata("attribution_report", last)
        credit = query(folder, f"FROM attribution_report WHERE model = 'markov' AND window_end = '{last}'")
        assert shown["conversions"] == pytest.approx(credit.conversions.sum())
        assert "| Search |" in shown["credit"]
        assert shown["page"].endswith(f"/{last}")
    assert "data:image/svg" in ui.metadata("latest_report")["chart"]
    logged = str([it.materialization.metadata for it in run.get_asset_materialization_events()])
    assert not any(f"u{n}" in logged.split() for n in range(45))
    assert "device:" not in logged


def test_each_asset_is_built_alone_from_its_stored_inputs(folder):
    build(folder)
    before = snapshot(folder)
    tags = {
        "dagster/asset_partition_range_start": str(day(2)),
        "dagster/asset_partition_range_end": str(day(5)),
    }
    for name, asset in zip(NAMES, build_definitions(folder).assets, strict=True):
        shutil.rmtree(folder / "warehouse/tables" / name)
        run = dg.materialize([asset], tags=tags)
        assert {it.asset_key.path[0] for it in run.get_asset_materialization_events()} == {name}
    assert_same_tables(snapshot(folder), before)


def test_missing_or_stale_upstream_days_fail_with_the_days_and_the_remedy(folder):
    ui = Ui(folder)
    build(folder, ends=[day(2), day(3)])
    message = failure(ui.materialize(day(2), day(5), "paths"))
    assert f"journeys for {day(4)} to {day(5)}" in message
    assert "attribution refresh" in message
    configure(folder, model={"order": 2})
    assert f"markov_model for {day(3)}" in failure(ui.materialize(day(3), day(3), "removal_effects"))
