"""Carries out a plan as one Dagster run."""

import dagster as dg

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.defs.assets import asset_job, build_assets
from attribution_pipeline.defs.location import Location
from attribution_pipeline.pipeline.planning import Plan
from attribution_pipeline.warehouse.files import digest
from attribution_pipeline.warehouse.project import Project, Say

_RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
_PLANNED = "refresh_of"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_plan(
    location: Location, project: Project, plan: Plan, instance: dg.DagsterInstance, echo: Say | None = None
) -> None:
    """The caller holds the project's lock."""
    tags = {_PLANNED: f"{project.folder.name} {digest(project.folder)[:6]}"}
    # No other planned run can be alive under the lock: any that still looks so was killed.
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished, tags=tags)):
        instance.report_run_failed(run, "The process ended before the run did. A later run took over.")

    days, assets = plan.partitions(project.scheduled()), build_assets(location, project, plan, echo)
    job = asset_job(location, assets)
    if len(days) > 1:
        tags |= dict(zip(_RANGE_TAGS, (str(days.first), str(days.last)), strict=True))
    try:
        dg.Definitions(assets=assets, jobs=[job]).resolve_job_def(job.name).execute_in_process(
            _QUIET, instance, partition_key=None if len(days) > 1 else str(days.last), tags=tags
        )
    except dg.Failure as failure:
        raise InputError(str(failure.description)) from None
