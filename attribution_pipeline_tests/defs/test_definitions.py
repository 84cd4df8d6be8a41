"""The ways to load a project into Dagster."""

import json
import os
import subprocess
import sys
from itertools import pairwise

import dagster as dg
from dagster.components.testing import create_defs_folder_sandbox

from attribution_pipeline.defs import build_definitions
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.component import AttributionComponent
from attribution_pipeline_tests.defs.ui import NAMES, Ui
from attribution_pipeline_tests.projects import configure, day, make_project, query

CHAIN = [
    "raw_events",
    "journeys",
    "paths",
    "transition_counts",
    "markov_model",
    "removal_effects",
    "attribution_report",
]


def test_loading_the_definitions_reads_no_data_and_reports_need_no_dagster(folder):
    (folder / "events" / "broken.csv").write_bytes(b"\0")
    script = """
import sys
import attribution_pipeline.api, attribution_pipeline.cli, attribution_pipeline.pipeline.reports
assert "dagster" not in sys.modules
from attribution_pipeline.definitions import defs
graph = defs.resolve_asset_graph()
print({key.path[0]: [it.path[0] for it in graph.get(key).parent_keys] for key in graph.get_all_asset_keys()})
"""
    environment = os.environ | {"ATTRIBUTION_PROJECT": str(folder)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.stderr == ""
    parents = json.loads(run.stdout.replace("'", '"'))
    assert all(before in parents[after] for before, after in pairwise(CHAIN))
    assert not (folder / "warehouse").exists()


def test_the_component_is_loaded_from_yaml():
    with create_defs_folder_sandbox() as sandbox:
        make_project(sandbox.project_root / "shop")
        yaml = {
            "type": "attribution_pipeline.defs.component.AttributionComponent",
            "attributes": {"project": "shop", "key_prefix": "shop", "upstream": ["exports/events"]},
        }
        path = sandbox.scaffold_component(AttributionComponent, defs_yaml_contents=yaml)
        with sandbox.load_component_and_build_defs(defs_path=path) as (_, defs):
            graph = defs.resolve_asset_graph()
            assert graph.materializable_asset_keys == {dg.AssetKey(["shop", name]) for name in NAMES}
            assert graph.get(dg.AssetKey(["shop", "raw_events"])).parent_keys == {
                dg.AssetKey(["exports", "events"])
            }
            assert defs.resolve_sensor_def("shop_changed_files").job_name == "shop_refresh_everything"


def test_two_projects_merge_beside_a_teams_own_asset(tmp_path):
    us, eu = make_project(tmp_path / "us", 4), configure(tmp_path / "eu")

    @dg.asset
    def export():
        make_project(eu, 5)

    defs = dg.Definitions.merge(
        dg.Definitions(assets=[export]),
        build_definitions(us, key_prefix="us"),
        build_definitions(eu, key_prefix="eu", upstream=[export]),
    )
    dg.Definitions.validate_loadable(defs)
    instance = dg.DagsterInstance.ephemeral()
    assert dg.materialize(defs.assets, partition_key=str(day(3)), instance=instance).success
    assert defs.resolve_job_def("eu_refresh_everything").execute_in_process(instance=instance).success
    reports = [dg.AssetKey([prefix, "attribution_report"]) for prefix in ("us", "eu")]
    assert [len(instance.get_materialized_partitions(key)) for key in reports] == [1, 3]
    assert [query(it, "FROM attribution_report").window_end.nunique() for it in (us, eu)] == [1, 3]

    assert dg.materialize([export], instance=instance).success
    again = defs.resolve_job_def("eu_refresh_everything").execute_in_process(instance=instance)
    recorded = {it.asset_key.path[1] for it in again.get_asset_materialization_events()}
    assert recorded == {asset.name for asset in ASSETS if asset.reads_files}


def test_plots_reach_the_windows_of_a_project_that_ended_long_ago(folder):
    plotted = """{ assetNodeOrError(assetKey: {path: ["attribution_report"]}) { ... on AssetNode {
      partitionKeys partitionKeyConnection(limit: 120, ascending: false) { results }
    } } }"""
    with Ui(configure(folder, schedule={"end": day(5)})).reloaded() as ask:
        node = ask(plotted)["assetNodeOrError"]
    assert node["partitionKeys"] == [str(day(number)) for number in range(2, 6)]
    assert {*node["partitionKeys"]} <= {*node["partitionKeyConnection"]["results"]}
