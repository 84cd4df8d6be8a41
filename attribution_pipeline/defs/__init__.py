"""The Dagster definitions. Only this package and `definitions` import Dagster."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import dagster as dg

__all__ = ["build_definitions"]


def build_definitions(
    project: str | Path,
    key_prefix: str | Sequence[str] = (),
    upstream: "Sequence[dg.AssetKey | dg.AssetsDefinition | str]" = (),
) -> "dg.Definitions":
    """One project's assets, checks, jobs, schedule and sensor. Reads its settings, and no data.

    A `key_prefix` also goes before the names of the jobs, the schedule and the sensor, so that several
    projects can be merged. `upstream` are your own assets that the input files come from.
    """
    # Imported here, so that the list of assets can be read without Dagster.
    import dagster as dg

    from attribution_pipeline.defs.automation import daily_schedule, file_sensor
    from attribution_pipeline.defs.graph import Graph
    from attribution_pipeline.defs.materializing import asset_definitions, asset_job
    from attribution_pipeline.defs.refreshing import refresh_job
    from attribution_pipeline.warehouse.project import Project

    graph = Graph(
        Project.open(project), [key_prefix] if isinstance(key_prefix, str) else key_prefix, upstream
    )
    assets, refresh = asset_definitions(graph), refresh_job(graph)
    return dg.Definitions(
        assets=assets,
        jobs=[asset_job(graph, assets), refresh],
        schedules=[daily_schedule(graph, refresh)],
        sensors=[file_sensor(graph, refresh)],
    )
