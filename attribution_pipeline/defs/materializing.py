"""A Dagster asset for each of ours. Materialize builds the partitions that its run names."""

import warnings
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain
from typing import Any

import dagster as dg

from attribution_pipeline.core.window import describe_days
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.metadata import column_schema
from attribution_pipeline.defs.publishing import published_asset
from attribution_pipeline.defs.records import FILES_ARE_READABLE
from attribution_pipeline.defs.steps import ALREADY_RECORDED, as_event, reading_files, run_step
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Pipeline, Scope
from attribution_pipeline.pipeline.recipes import Versions


def asset_definitions(graph: Graph) -> list[dg.AssetsDefinition]:
    versions = Versions(graph.project)
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):  # On backfill_policy.
        stored = [_definition(graph, asset, versions.whole(asset)) for asset in ASSETS]
        return [*stored, published_asset(graph)] if graph.project.settings.publish.to else stored


def asset_job(graph: Graph, assets: Sequence[dg.AssetsDefinition]) -> Any:
    return dg.define_asset_job(
        graph.name("attribution"),
        selection=assets,
        description="Builds the windows that end on the chosen days, in one run.",
        executor_def=dg.in_process_executor,
    )


def _definition(graph: Graph, asset: Asset, code_version: str) -> dg.AssetsDefinition:
    key, is_single = graph.key(asset), asset.partitions.is_single
    checks = [
        (FILES_ARE_READABLE, "Every input file can be read, and none loses stored rows.", True)
    ] * asset.reads_files
    checks += [(it.test.__name__, str(it.test.__doc__), True) for it in asset.checks]
    checks += [(it.test.__name__, str(it.test.__doc__), False) for it in asset.cautions]
    # Without partitions it is the answer, which a list of columns would push off the first screen.
    link = f"\n\n**[Open the newest window's page]({graph.project.pages_url}/)**" * is_single
    columns = {} if is_single else {"dagster/column_schema": column_schema(asset.table)}

    @dg.asset(
        key=key,
        description=f"{asset.table.description} {asset.partitions.description}{link}",
        deps=graph.deps(asset),
        code_version=code_version,
        partitions_def=None if is_single else graph.days,
        backfill_policy=dg.BackfillPolicy.single_run(),
        resource_defs=graph.resources,
        group_name=graph.name("attribution"),
        kinds={"duckdb"},
        metadata=columns | {"dagster/table_name": asset.name},
        check_specs=[
            dg.AssetCheckSpec(name, asset=key, description=text, blocking=blocks)
            for name, text, blocks in checks
        ],
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        pipeline: Pipeline = getattr(context.resources, graph.resource_key)
        days = [] if is_single else [*map(date.fromisoformat, context.partition_keys)]

        def read() -> None:
            pipeline.fetch(context.log.info, run=context.run.run_id)
            pipeline.read_files()

        reading = reading_files(context, read) if asset.reads_files else ()
        # A backfill counts as failed if an asset records nothing, so the single partition is always built.
        scope = Scope(days, rebuild=is_single, forced=days)
        for event in chain(reading, run_step(context, graph, pipeline, asset, scope, mends_records=False)):
            yield as_event(key, event)
        if beyond := sorted({*days} - {*pipeline.recipes.ends}):
            context.log.warning(
                f"No window ends on {describe_days(beyond)}, since the events do not reach there."
            )
        if is_single and not pipeline.recipes.fresh(asset):
            context.log.warning(f"{asset.name} stays as it is, since the newest window needs a refresh.")
        yield dg.MaterializeResult(metadata=ALREADY_RECORDED)

    return materialize
