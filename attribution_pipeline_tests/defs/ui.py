"""Asks a project's Dagster instance what the UI asks it, and does what its buttons do."""

import sqlite3
from contextlib import contextmanager
from datetime import UTC, datetime
from time import sleep
from uuid import uuid4

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster_graphql.test.utils import execute_dagster_graphql
from sqlalchemy import Engine, event

from attribution_pipeline.defs import build_definitions
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.instance import open_instance
from attribution_pipeline.warehouse.project import Project

NAMES = [asset.name for asset in ASSETS]
_STATUSES = """{ assetNodes {
  assetKey { path } isPartitioned staleStatus partitionStats { numFailed numMaterializing }
} }"""
_PARTITIONS = """query($keys: [AssetKeyInput!]!, $days: [String!]) {
  assetNodes(assetKeys: $keys) { assetKey { path } staleStatusByPartition(partitions: $days) }
}"""
_LATEST_RUNS = """query($keys: [AssetKeyInput!]!) { assetsLatestInfo(assetKeys: $keys) {
  assetKey { path } latestRun { id status } latestMaterialization { runId }
} }"""


class Ui:
    def __init__(self, folder):
        self.folder, self.instance = folder, open_instance(Project.open(folder))

    @contextmanager
    def reloaded(self):
        """Yields a function that sends a GraphQL query. Python would not load a file of one name twice."""
        file = self.folder.parent / f"definitions_{uuid4().hex}.py"
        file.write_text(
            f"from attribution_pipeline.defs import *\ndefs = build_definitions({str(self.folder)!r})"
        )
        origin = InProcessCodeLocationOrigin(
            LoadableTargetOrigin(python_file=str(file), attribute="defs"), location_name="attribution"
        )
        with WorkspaceProcessContext(self.instance, InProcessWorkspaceLoadTarget(origin)) as workspace:
            error = workspace.create_request_context().get_code_location_error("attribution")
            assert not error, error.to_string()
            yield asker(workspace)

    def amiss(self, days):
        """The assets that do not read as current on these days, and what they read as."""
        with self.reloaded() as ask:
            nodes = ask(_STATUSES)["assetNodes"]
            daily = [it["assetKey"] for it in nodes if it["isPartitioned"]]
            statuses = ask(_PARTITIONS, keys=daily, days=[*map(str, days)])["assetNodes"]
            infos = ask(_LATEST_RUNS, keys=[it["assetKey"] for it in nodes])["assetsLatestInfo"]
        found, latest = {}, {it["assetKey"]["path"][0]: it for it in infos}
        by_day = {it["assetKey"]["path"][0]: it["staleStatusByPartition"] for it in statuses}
        for node in nodes:
            name = node["assetKey"]["path"][0]
            if node["isPartitioned"]:
                words = {*by_day[name]}
                words |= {word for word, count in node["partitionStats"].items() if count}
            else:
                run, last = latest[name]["latestRun"], latest[name]["latestMaterialization"]
                is_red = run and run["status"] == "FAILURE" and run["id"] != (last or {}).get("runId")
                words = {node["staleStatus"], *["numFailed"] * bool(is_red)}
            if words := words - {"FRESH"}:
                found[name] = words
        return found

    def materialize(self, first, last, *assets):
        """One run for a range of partitions."""
        job = build_definitions(self.folder).resolve_job_def("attribution")
        tags = {
            "dagster/asset_partition_range_start": str(first),
            "dagster/asset_partition_range_end": str(last),
        }
        return job.execute_in_process(
            instance=self.instance,
            asset_selection=[*map(dg.AssetKey, assets)] or None,
            tags=tags,
            raise_on_error=False,
        )

    def refresh(self):
        job = build_definitions(self.folder).resolve_job_def("refresh_everything")
        return job.execute_in_process(instance=self.instance, raise_on_error=False)

    def partitions(self, name):
        return sorted(self.instance.get_materialized_partitions(dg.AssetKey(name)))

    def metadata(self, name, day=None):
        only = dg.AssetRecordsFilter(dg.AssetKey(name), asset_partitions=day and [str(day)])
        shown = self.instance.fetch_materializations(only, 1).records[0].asset_materialization.metadata
        return {label: it.value for label, it in shown.items()}

    def check(self, asset, name):
        """What the check last found. That is nothing if it passed."""
        key = dg.AssetCheckKey(dg.AssetKey(asset), name)
        evaluation = self.instance.get_latest_asset_check_evaluation_record(key).evaluation
        if target := evaluation.target_materialization_data:  # The UI hides a result for an older one.
            assert target.run_id == self.instance.get_latest_materialization_event(key.asset_key).run_id
        assert evaluation.passed == ("problems" not in evaluation.metadata)
        return "" if evaluation.passed else evaluation.metadata["problems"].value

    def last_log(self):
        return self.instance.all_logs(self.instance.get_runs(limit=1)[0].run_id)


def asker(workspace):
    def ask(query, **variables):
        answer = execute_dagster_graphql(workspace.create_request_context(), query, variables)
        assert not answer.errors
        return answer.data

    return ask


def failure(run):
    return run.get_step_failure_events()[0].step_failure_data.error.message


def wait_for(condition):
    """The limit only keeps a broken test from hanging."""
    for _ in range(3000):
        if found := condition():
            return found
        sleep(0.1)
    raise TimeoutError


class Daemon:
    """Counts the runs that are asked for, and starts none."""

    def __init__(self, ui, monkeypatch):
        # Files that have lain still for long need no second look, and a slow machine must not get there.
        monkeypatch.setattr("attribution_pipeline.defs.automation.time", lambda: 0)
        self.defs, self.instance, self.cursor = build_definitions(ui.folder), ui.instance, None
        self.sensor = self.defs.resolve_sensor_def("changed_files")
        self.schedule = self.defs.resolve_schedule_def("daily_refresh")

    def ticks(self, count):
        runs = []
        for _ in range(count):
            # A context that is left open keeps Dagster pointing at this instance in later tests.
            with dg.build_sensor_context(self.instance, self.cursor, definitions=self.defs) as context:
                tick = self.sensor.evaluate_tick(context)
            self.cursor = tick.cursor
            runs.append(len(tick.run_requests))
        return runs

    def scheduled(self):
        with dg.build_schedule_context(self.instance, datetime.now(UTC)) as context:
            return len(self.schedule.evaluate_tick(context).run_requests)


@event.listens_for(Engine, "connect")
def skip_waiting_for_the_disk(connection, record):
    """Dagster opens, syncs and closes a database for each event, which is much of these tests' time."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")
