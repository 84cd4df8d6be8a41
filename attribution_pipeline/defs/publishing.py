"""The asset that keeps copies of tables where `[publish]` says. A project without that has no such asset.

It stores nothing in the warehouse, and is not among `ASSETS`: what is stale is asked of the destination.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dagster as dg

from attribution_pipeline.core.addresses import without_password
from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.errors import InputError, explaining_resources
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.records import Records
from attribution_pipeline.defs.resource import InputFailure
from attribution_pipeline.defs.steps import ALREADY_RECORDED, CheckResult, Context, as_event
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.publishing.destinations import destination, publish
from attribution_pipeline.publishing.tables import (
    Publication,
    check_names,
    publications,
    stored_as,
)
from attribution_pipeline.settings.publish import Publish

NAME, CHECK = "published_tables", "tables_are_published"


def published_asset(graph: Graph) -> dg.AssetsDefinition:
    settings, key = graph.project.settings.publish, graph.key(NAME)

    @dg.asset(
        key=key,
        description=f"Copies of {', '.join(settings.tables)}, at `{without_password(str(settings.to))}`.",
        deps=_deps(graph, settings),
        code_version=_code_version(settings),
        resource_defs=graph.resources,
        group_name=graph.name("attribution"),
        check_specs=[
            dg.AssetCheckSpec(CHECK, asset=key, description="The last publish succeeded.", blocking=True)
        ],
    )
    def published_tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
        events = publish_step(context, graph, getattr(context.resources, graph.resource_key))
        yield from map(partial(as_event, key), events)
        yield dg.MaterializeResult(metadata=ALREADY_RECORDED)

    return published_tables


def publish_step(
    context: Context, graph: Graph, pipeline: Pipeline
) -> Iterator[dg.AssetMaterialization | CheckResult]:
    project, failure = pipeline.project, None
    if not project.settings.publish.to:
        return  # The setting went after the definitions were loaded.
    try:
        with explaining_resources():
            published = _published(pipeline)
            changes = publish(project, published)
    except InputError as error:
        failure = InputFailure(
            InputError(
                f"{error} The warehouse is not affected, and the next refresh publishes.", error.quoted
            )
        )
    if failure:
        yield CheckResult(CHECK, [str(failure.description)], is_blocking=True)
        raise failure
    news = ", ".join(f"{len(days):,} day{'s' * (len(days) != 1)} of {name}" for name, days in changes.items())
    if news:
        context.log.info(f"{NAME}: published {news}")
    metadata = {"to": str(destination(project)), "changed": news or "nothing"}
    rows = {f"rows of {it.name}": sum(day.rows for day in it.days.values()) for it in published}
    tags = Records(context.instance, graph, pipeline).tags(
        _data_version(pipeline),
        _code_version(project.settings.publish),
        _deps(graph, project.settings.publish),
    )
    yield dg.AssetMaterialization(graph.key(NAME), metadata=metadata | rows, tags=tags)
    yield CheckResult(CHECK, [], is_blocking=True)


def is_due(instance: dg.DagsterInstance, graph: Graph, pipeline: Pipeline) -> bool:
    """Whether the destination, or what Dagster shows of it, is behind."""
    if not (settings := pipeline.project.settings.publish).to:
        return False
    records, key = Records(instance, graph, pipeline), graph.key(NAME)
    try:
        is_shown = records.shows(key, _data_version(pipeline), _code_version(settings)) and records.passed(
            key, CHECK
        )
        return not is_shown or bool(publish(pipeline.project, _published(pipeline), dry_run=True))
    except InputError:
        return True  # The run will fail with the cause.


def _published(pipeline: Pipeline) -> list[Publication]:
    latest = pipeline.recipes.latest(pipeline.store.partitions("attribution_report"))
    return publications(pipeline.project.settings.publish.tables, pipeline.store, latest)


def _deps(graph: Graph, settings: Publish) -> list[dg.AssetDep]:
    owners = {table.name: asset for asset in ASSETS for table in asset.tables}
    check_names(settings.tables, [*owners])
    return [
        dg.AssetDep(graph.key(it))
        for it in dict.fromkeys(owners[stored_as(name)] for name in settings.tables)
    ]


def _data_version(pipeline: Pipeline) -> str:
    stored = (pipeline.store.partitions(stored_as(name)) for name in pipeline.project.settings.publish.tables)
    return digest([sorted(it["stamp"] for it in partitions.values()) for partitions in stored])


def _code_version(settings: Publish) -> str:
    return digest(without_password(str(settings.to)), settings.schema_name, settings.tables)[:8]
