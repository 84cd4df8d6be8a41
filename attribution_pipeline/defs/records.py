"""What Dagster has recorded of the assets, and the events that bring it in line with the warehouse."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import takewhile
from typing import Any

import dagster as dg

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Pipeline

FILES_ARE_READABLE = "files_are_readable"
_DATA, _CODE = "dagster/data_version", "dagster/code_version"
_EVENTS_TO_SEARCH = 20
_MATERIALIZED = dg.DagsterEventType.ASSET_MATERIALIZATION
_WITH_A_STATUS = (_MATERIALIZED, dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED)


class Records:
    """A partition's data version is its stamp, and its code version covers the code and the settings."""

    def __init__(self, instance: dg.DagsterInstance, graph: Graph, pipeline: Pipeline) -> None:
        self._instance, self._graph, self._pipeline = instance, graph, pipeline
        # A step records only its own asset, so what Dagster has of the inputs stays as it is.
        self._input_ids, self._changed_at = cache(self._event_ids), cache(self._find_change)
        self._last_event = cache(self._find_last_event)

    def are_current(self) -> bool:
        return not any(
            self.unrecorded(asset) or self.has_leftovers(asset) or self._has_other_checks(asset)
            for asset in self._pipeline.assets
        )

    def unrecorded(self, asset: Asset) -> list[date]:
        """Current partitions that Dagster would show as missing, failed or out of date."""
        recipes, recorded, statuses = self._pipeline.recipes, self._versions(asset), self._statuses(asset)
        fresh, ids = self.shown(asset, recipes.fresh(asset)), self._event_ids(asset)
        days = [
            day
            for day in fresh
            if recorded.get(_partition(asset, day)) != recipes.stamp(asset, day)
            or statuses.get(str(day)) == "FAILED"
            or (str(day) in ids and self._has_newer_input(asset, day, ids[str(day)]))
        ]
        return fresh if not days and fresh and self._last_run_failed(asset) else days

    def has_leftovers(self, asset: Asset) -> bool:
        """Whether Dagster shows partitions, green or red, that the project no longer has."""
        every = asset.partitions.every(self._pipeline.recipes)
        if asset.partitions.is_single:
            return not every and bool(self._versions(asset))
        shown = {key for key, status in self._statuses(asset).items() if status in ("MATERIALIZED", "FAILED")}
        return bool(shown - {*map(str, every)})

    def wipe(self, asset: Asset) -> None:
        """Dagster cannot forget single partitions. What follows points at its events, and goes too."""
        assets = [it for it in self._pipeline.assets if it is asset or asset in it.ancestors]
        self._instance.wipe_assets([*map(self._graph.key, assets)])

    def shown(self, asset: Asset, days: list[date]) -> list[date]:
        """Days before schedule.start are stored, but are no partitions of Dagster's."""
        return days if asset.partitions.is_single else [day for day in days if str(day) in self._keys]

    def materializations(
        self, asset: Asset, metadata: Mapping[date, Mapping[str, Any]]
    ) -> Iterator[dg.AssetMaterialization]:
        for day, shown in metadata.items():
            recipes = self._pipeline.recipes
            tags = self.tags(
                recipes.stamp(asset, day), recipes.versions.whole(asset), self._graph.deps(asset)
            )
            yield dg.AssetMaterialization(self._graph.key(asset), None, shown, _partition(asset, day), tags)

    @cached_property
    def _keys(self) -> set[str]:
        return set(self._graph.days.get_partition_keys())

    def _has_newer_input(self, asset: Asset, day: date, since: int) -> bool:
        """Dagster knows of more inputs than a partition reads, and calls it unsynced if any has changed."""
        settings = self._pipeline.project.settings
        for dep in asset.deps_under(settings):
            (start, end), ids = dep.days.offsets(settings), self._input_ids(dep.asset)
            keys = (str(day + timedelta(offset)) for offset in range(start, end + 1))
            if any(ids.get(key, 0) > since and self._changed_at(dep.asset, key) > since for key in keys):
                return True
        upstream = self._graph.upstream * asset.reads_files
        return any((self._last_event(it.asset_key)[1] or 0) > since for it in upstream)

    def _event_ids(self, asset: Asset) -> Mapping[str, int]:
        storage = self._instance.event_log_storage
        return storage.get_latest_storage_id_by_partition(self._graph.key(asset), _MATERIALIZED)

    def _find_change(self, asset: Asset, partition: str) -> int:
        """The id of the event since which the partition has had its data version."""
        only = dg.AssetRecordsFilter(self._graph.key(asset), asset_partitions=[partition])
        records = self._instance.fetch_materializations(only, _EVENTS_TO_SEARCH).records
        newest = _version(records[0].event_log_entry)
        return min(
            it.storage_id for it in takewhile(lambda it: _version(it.event_log_entry) == newest, records)
        )

    def shows(self, key: dg.AssetKey, data: str, code: str) -> bool:
        """Whether an asset without partitions was last recorded with these versions."""
        entry = self._instance.get_latest_materialization_event(key)
        tags = (entry and entry.asset_materialization and entry.asset_materialization.tags) or {}
        return (tags.get(_DATA), tags.get(_CODE)) == (data, code)

    def passed(self, key: dg.AssetKey, check: str) -> bool | None:
        """Whether the check last passed, or None if it has no result."""
        record = self._instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(key, check))
        return {"SUCCEEDED": True, "FAILED": False}.get(record.status.name) if record else None

    def tags(self, data: str, code: str, deps: Sequence[dg.AssetDep]) -> dict[str, str]:
        """The tags from which Dagster tells whether the code or an input has changed since."""
        tags = {_DATA: data, _CODE: code, "dagster/data_version_is_user_provided": "true"}
        for dep in deps:
            name, (version, pointer) = dep.asset_key.to_user_string(), self._last_event(dep.asset_key)
            tags[f"dagster/input_data_version/{name}"] = version
            tags[f"dagster/input_event_pointer/{name}"] = str(pointer or "NULL")
        return tags

    def _find_last_event(self, key: dg.AssetKey) -> tuple[str, int | None]:
        """The data version and the id of the asset's last event."""
        latest = self._instance.get_latest_data_version_record(key)
        return (_version(latest.event_log_entry), latest.storage_id) if latest else ("INITIAL", None)

    def _versions(self, asset: Asset) -> dict[str | None, str | None]:
        key = self._graph.key(asset)
        if asset.partitions.is_single:
            entry = self._instance.get_latest_materialization_event(key)
            return {None: _version(entry)} if entry else {}
        tagged = self._instance.event_log_storage.get_latest_tags_by_partition(key, _MATERIALIZED, [_DATA])
        return {partition: it.get(_DATA) for partition, it in tagged.items()}

    def _statuses(self, asset: Asset) -> dict[str, str]:
        if asset.partitions.is_single:
            return {}
        # Each day that is named costs time, and only those that some run planned or built have a status.
        key, storage = self._graph.key(asset), self._instance.event_log_storage
        known = {
            it for kind in _WITH_A_STATUS for it in storage.get_latest_storage_id_by_partition(key, kind)
        }
        statuses = self._instance.get_status_by_partition(key, [*known & self._keys], self._graph.days)
        return {key: status.name for key, status in (statuses or {}).items() if status}

    def _last_run_failed(self, asset: Asset) -> bool:
        """An asset without partitions is red while the last run that planned it is one that failed."""
        if not asset.partitions.is_single:
            return False
        entry = self._instance.get_asset_records([self._graph.key(asset)])[0].asset_entry
        run = self._instance.get_run_by_id(entry.last_run_id) if entry.last_run_id else None
        return bool(
            run
            and run.is_failure
            and entry.last_materialization
            and entry.last_materialization.run_id != run.run_id
        )

    def _has_other_checks(self, asset: Asset) -> bool:
        recipes = self._pipeline.recipes
        expected = {it.test.__name__: not any(it.test(recipes)) for it in asset.cautions}
        expected |= dict.fromkeys(
            [it.test.__name__ for it in asset.checks] + [FILES_ARE_READABLE] * asset.reads_files, True
        )
        return any(self.passed(self._graph.key(asset), name) != it for name, it in expected.items())


def _version(entry: dg.EventLogEntry) -> str:
    event = entry.asset_materialization or entry.asset_observation
    return ((event and event.tags) or {}).get(_DATA, "INITIAL")


def _partition(asset: Asset, day: date) -> str | None:
    return None if asset.partitions.is_single else str(day)
