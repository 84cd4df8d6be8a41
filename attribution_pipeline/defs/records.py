"""What Dagster has recorded of the assets, and the events that bring it in line with the warehouse."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import dagster as dg

from attribution_pipeline.core.window import Window
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.resource import OpenProject
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.partitions import between

FILES_ARE_READABLE = "files_are_readable"
_DATA, _CODE = "dagster/data_version", "dagster/code_version"


class Records:
    """A partition's data version is its stamp, and its code version covers the code and the settings."""

    def __init__(self, instance: dg.DagsterInstance, graph: Graph, project: OpenProject) -> None:
        self._instance, self._graph = instance, graph
        self._project, self._pipeline = project, project.pipeline

    def are_current(self) -> bool:
        return not any(
            self.unrecorded(asset) or self.has_leftovers(asset) or self._has_other_checks(asset)
            for asset in self._pipeline.assets
        )

    def unrecorded(self, asset: Asset) -> list[date]:
        """Current partitions that Dagster would show as missing, failed or out of date."""
        recipes, recorded, statuses = self._pipeline.recipes, self._versions(asset), self._statuses(asset)
        return [
            day
            for day in self.shown(asset, recipes.fresh(asset))
            if recorded.get(_partition(asset, day)) != recipes.stamp(asset, day)
            or statuses.get(str(day)) == "FAILED"
            or self._follows_a_new_version(asset, day)
        ] or [
            day for day in recipes.fresh(asset) if asset.partitions.is_single and self._last_run_failed(asset)
        ]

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
        if not metadata:
            return
        recorded, provenance = self._versions(asset), self._provenance(asset)
        for day, shown in metadata.items():
            partition, tags = _partition(asset, day), self._own_tags(asset, day)
            if recorded.get(partition) != tags[_DATA]:
                self._project.new_versions.setdefault(asset, set()).add(day)
            yield dg.AssetMaterialization(self._graph.key(asset), None, shown, partition, tags | provenance)

    @cached_property
    def _keys(self) -> set[str]:
        return set(self._graph.days.get_partition_keys())

    def _own_tags(self, asset: Asset, day: date) -> dict[str, str]:
        recipes = self._pipeline.recipes
        return {_DATA: recipes.stamp(asset, day), _CODE: recipes.versions.whole(asset)}

    def _provenance(self, asset: Asset) -> dict[str, str]:
        """The tags from which Dagster tells whether an input has changed since."""
        tags = {"dagster/data_version_is_user_provided": "true"}
        for dep in self._graph.deps(asset):
            latest = self._instance.get_latest_data_version_record(dep.asset_key)
            event = latest and (latest.asset_materialization or latest.asset_observation)
            name = dep.asset_key.to_user_string()
            tags[f"dagster/input_data_version/{name}"] = (
                (event.tags or {}).get(_DATA, "INITIAL") if event else "INITIAL"
            )
            tags[f"dagster/input_event_pointer/{name}"] = str(latest.storage_id) if latest else "NULL"
        return tags

    def _versions(self, asset: Asset) -> dict[str | None, str | None]:
        key = self._graph.key(asset)
        if asset.partitions.is_single:
            entry = self._instance.get_latest_materialization_event(key)
            tags = (entry.asset_materialization.tags or {}) if entry and entry.asset_materialization else None
            return {} if tags is None else {None: tags.get(_DATA)}
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION
        tagged = self._instance.event_log_storage.get_latest_tags_by_partition(key, kind, [_DATA])
        return {partition: it.get(_DATA) for partition, it in tagged.items()}

    def _statuses(self, asset: Asset) -> dict[str, str]:
        if asset.partitions.is_single:
            return {}
        statuses = self._instance.get_status_by_partition(
            self._graph.key(asset), [*self._keys], self._graph.days
        )
        return {key: status.name for key, status in (statuses or {}).items() if status}

    def _last_run_failed(self, asset: Asset) -> bool:
        """An asset without partitions is red while the last run that planned it is one that failed."""
        entry = self._instance.get_asset_records([self._graph.key(asset)])[0].asset_entry
        run = self._instance.get_run_by_id(entry.last_run_id) if entry.last_run_id else None
        return bool(
            run
            and run.is_failure
            and entry.last_materialization
            and entry.last_materialization.run_id != run.run_id
        )

    def _follows_a_new_version(self, asset: Asset, day: date) -> bool:
        """Dagster takes a partition that it learns of late for a change, which what follows has not seen."""
        settings = self._pipeline.project.settings
        for dep in asset.deps_under(settings) if not asset.partitions.is_single else ():
            start, end = dep.days.offsets(settings)
            new = sorted(self._project.new_versions.get(dep.asset, ()))
            if new and (
                dep.asset.partitions.is_single
                or between(new, Window(day + timedelta(start), day + timedelta(end)))
            ):
                return True
        return False

    def _has_other_checks(self, asset: Asset) -> bool:
        recipes = self._pipeline.recipes
        expected = {it.test.__name__: not any(it.test(recipes)) for it in asset.cautions}
        expected |= dict.fromkeys(
            [it.test.__name__ for it in asset.checks] + [FILES_ARE_READABLE] * asset.reads_files, True
        )
        for name, passed in expected.items():
            record = self._instance.get_latest_asset_check_evaluation_record(
                dg.AssetCheckKey(self._graph.key(asset), name)
            )
            if not (record and record.status.name == ("SUCCEEDED" if passed else "FAILED")):
                return True
        return False


def _partition(asset: Asset, day: date) -> str | None:
    return None if asset.partitions.is_single else str(day)
