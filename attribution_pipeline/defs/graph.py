"""A project's assets in Dagster's terms: their keys, their partitions and their dependencies."""

import warnings
from collections.abc import Sequence
from datetime import timedelta

import dagster as dg

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.defs.resource import AttributionProject
from attribution_pipeline.pipeline.asset import Asset, Dep
from attribution_pipeline.warehouse.project import Project


class Graph:
    def __init__(
        self,
        project: Project,
        key_prefix: Sequence[str] = (),
        upstream: Sequence[dg.AssetKey | dg.AssetsDefinition | str] = (),
    ) -> None:
        self.project, self._prefix = project, tuple(key_prefix)
        self.upstream = [dg.AssetDep(it) for it in upstream]
        self.resource_key = self.name("attribution_project")
        self.resources = {self.resource_key: AttributionProject(folder=str(project.folder))}

    def key(self, asset: Asset | str) -> dg.AssetKey:
        return dg.AssetKey([*self._prefix, asset if isinstance(asset, str) else asset.name])

    def name(self, name: str) -> str:
        return "_".join([*self._prefix, name]).replace("-", "_")

    @cached_property
    def days(self) -> dg.DailyPartitionsDefinition:
        """All assets share these, so that one run can build a range of them."""
        settings = self.project.settings
        end = settings.schedule.end
        return dg.DailyPartitionsDefinition(
            start_date=str(self.project.start),
            end_date=str(end + timedelta(1)) if end else None,
            # The UI plots the 120 days before today, and heeds an offset there but not an end date.
            end_offset=min(0, (end - self.project.yesterday()).days) if end else 0,
            timezone=settings.input.timezone,
        )

    def deps(self, asset: Asset) -> list[dg.AssetDep]:
        own = [
            dg.AssetDep(self.key(dep.asset), partition_mapping=self._mapping(asset, dep))
            for dep in asset.deps_under(self.project.settings)
        ]
        return own + self.upstream * asset.reads_files

    def _mapping(self, asset: Asset, dep: Dep) -> dg.PartitionMapping | None:
        if asset.partitions.is_single or dep.asset.partitions.is_single:
            return None
        start, end = dep.days.offsets(self.project.settings)
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            return dg.TimeWindowPartitionMapping(
                start, end, allow_nonexistent_upstream_partitions=bool(start or end)
            )
