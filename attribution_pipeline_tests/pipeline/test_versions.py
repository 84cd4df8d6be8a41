"""A release that changes results reaches what is stored, and rebuilds no more than that."""

import json
import shutil

import pytest

from attribution_pipeline import sources
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.warehouse import project
from attribution_pipeline_tests.projects import (
    assert_same_tables,
    build,
    from_here_on,
    make_project,
    query,
    rebuilt,
    snapshot,
)
from attribution_pipeline_tests.recorded_results import (
    RECORD,
    record,
    results_of,
    unversioned_changes,
    write_project,
)


def test_results_change_only_with_a_version(tmp_path):
    recorded, results = json.loads(RECORD.read_text()), results_of(write_project(tmp_path))
    assert unversioned_changes(recorded, results) == []
    assert results == recorded, "Run python -m attribution_pipeline_tests.recorded_results"
    assert query(tmp_path, "FROM time_to_event").conversions.max() > 0


def test_other_rows_are_recorded_only_under_another_version(tmp_path):
    def results(version, rows):
        return {"paths": {"version": version, "inputs": "same", "rows": rows}}

    record(results("1", "old"), file := tmp_path / "record.json")
    with pytest.raises(SystemExit, match=r"paths gives other rows.*code_version"):
        record(results("1", "new"), file)
    assert json.loads(file.read_text()) == results("1", "old")
    record(results("2", "new"), file)
    assert json.loads(file.read_text()) == results("2", "new")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    build(folder := make_project(tmp_path_factory.mktemp("built"), 3))
    return folder


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


@pytest.mark.parametrize("name", ["channel_spend", "journeys", "markov_model"])
def test_a_raised_code_version_rebuilds_the_asset_and_what_follows(folder, monkeypatch, name):
    asset = next(it for it in ASSETS if it.name == name)
    monkeypatch.setitem(vars(asset), "code_version", asset.code_version + 1)
    monkeypatch.setattr(sources, "open_source", None)
    assert set(build(folder)) == from_here_on(name)
    assert build(folder) == {}


def test_a_raised_reader_version_reads_every_file_again(folder, monkeypatch):
    for module in ("warehouse.project", "pipeline.recipes"):
        monkeypatch.setattr(f"attribution_pipeline.{module}.READER_VERSION", project.READER_VERSION + 1)
    opened, open_source = set(), sources.open_source
    monkeypatch.setattr(
        sources, "open_source", lambda path, *rest: opened.add(path) or open_source(path, *rest)
    )
    assert set(build(folder)) == from_here_on(*(it.name for it in ASSETS if it.reads_files))
    assert opened == {*(folder / "events").iterdir()}
    assert build(folder) == {}


def test_a_changed_default_rebuilds_what_uses_it(folder, monkeypatch):
    def with_new_default(*arguments):
        settings = load(*arguments)
        assert "order" not in settings.model.model_fields_set
        model = settings.model.model_construct(set(), **vars(settings.model) | {"order": 2})
        return settings.model_copy(update={"model": model})

    load = project.load_settings
    monkeypatch.setattr(project, "load_settings", with_new_default)
    assert set(build(folder)) == from_here_on("transition_counts")
    assert set(query(folder, "FROM markov_model").order) == {2}
    assert_same_tables(snapshot(folder), rebuilt(folder))
