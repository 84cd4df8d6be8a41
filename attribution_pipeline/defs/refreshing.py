"""The job that reads the files and builds whatever is missing or stale, in one run with a step per asset.

Which partitions those are shows only once the files are read, so this is no asset job: those need a range.
"""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from typing import Any

import dagster as dg
from pydantic import Field

from attribution_pipeline.core.window import Window
from attribution_pipeline.defs import publishing
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.records import Records
from attribution_pipeline.defs.steps import CheckResult, reading_files, run_step
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Pipeline, Scope
from attribution_pipeline.warehouse.versions import PresentFiles

JOB, FIRST_STEP = "refresh_everything", "plan_and_refresh"


class RefreshOptions(dg.Config):
    accept_removals: bool = Field(default=False, description="Let rows that no file holds any more go.")
    rebuild: bool = Field(default=False, description="Build partitions even if they are current.")
    fetch: bool = Field(default=True, description="First fetch what is new in buckets and databases.")
    first: str | None = Field(
        default=None, description="With `last`: only the windows that end on these days."
    )
    last: str | None = None

    def scope(self) -> Scope:
        if not (self.first and self.last):
            return Scope(rebuild=self.rebuild)
        return Scope(
            Window(date.fromisoformat(self.first), date.fromisoformat(self.last)).days(), self.rebuild
        )


def waits_for(pipeline: Pipeline) -> str | None:
    """What a new project still needs before it can be built. Waiting is not a failure."""
    project = pipeline.project
    if not len(scheduled := project.scheduled()):
        return f"No window has ended yet: schedule.start is {scheduled.first}. Set an earlier day."
    return None if pipeline.recipes.inputs.files or PresentFiles(project).has_events else project.no_events


def needs_a_run(instance: dg.DagsterInstance, graph: Graph, pipeline: Pipeline, scope: Scope) -> bool:
    is_current = not pipeline.has_work(scope) and Records(instance, graph, pipeline).are_current()
    return not is_current or publishing.is_due(instance, graph, pipeline)


def refresh_job(graph: Graph) -> dg.JobDefinition:
    @dg.op(
        name=graph.name(FIRST_STEP),
        required_resource_keys={graph.resource_key},
        out=dg.Out(dg.Nothing, is_required=False),
    )
    def read_files(context: dg.OpExecutionContext, config: RefreshOptions) -> Iterator[Any]:
        """Reads the files that are new or changed."""
        pipeline, waiting = _pipeline(context, graph), list[str]()

        def read() -> None:
            if lacking := waits_for(pipeline):
                waiting.append(lacking)
                return
            if config.fetch:
                pipeline.fetch(context.log.info, afresh=config.rebuild)
            pipeline.read_files(config.accept_removals, afresh=config.rebuild)

        yield from _as_events(graph, ASSETS[0], reading_files(context, read))
        if waiting:
            context.log.info(waiting[0])
        else:
            yield dg.Output(None)

    @dg.job(
        name=graph.name(JOB),
        description="Reads new and changed files, then builds all that is missing or stale.",
        resource_defs=graph.resources,
        executor_def=dg.in_process_executor,
    )
    def refresh_everything() -> None:
        # In a row, since a step can only work out what to do from what the steps before it have stored.
        done = read_files()
        for asset in ASSETS:
            done = _step(graph, asset)(done)
        if graph.project.settings.publish.to:
            _publishing_step(graph)(done)

    return refresh_everything


def _step(graph: Graph, asset: Asset) -> dg.OpDefinition:
    @dg.op(
        name=graph.name(f"refresh_{asset.name}"),
        description=asset.table.description,
        required_resource_keys={graph.resource_key},
        ins={"after": dg.In(dg.Nothing)},
        out=dg.Out(dg.Nothing),
    )
    def refresh(context: dg.OpExecutionContext) -> Iterator[Any]:
        # The options are read from the run, so that any step can be executed again on its own.
        ops: Any = context.run_config.get("ops", {})
        config = ops.get(graph.name(FIRST_STEP), {}).get("config", {})
        scope = RefreshOptions(**config).scope()
        events = run_step(context, graph, _pipeline(context, graph), asset, scope, mends_records=True)
        yield from _as_events(graph, asset, events)
        yield dg.Output(None)

    return refresh


def _publishing_step(graph: Graph) -> dg.OpDefinition:
    @dg.op(
        name=graph.name(f"refresh_{publishing.NAME}"),
        required_resource_keys={graph.resource_key},
        ins={"after": dg.In(dg.Nothing)},
        out={},
    )
    def publish(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Replaces the days that have changed where `[publish]` says."""
        events = publishing.publish_step(context, graph, _pipeline(context, graph))
        yield from _as_events(graph, publishing.NAME, events)

    return publish


def _pipeline(context: dg.OpExecutionContext, graph: Graph) -> Pipeline:
    pipeline: Pipeline = getattr(context.resources, graph.resource_key)
    return pipeline


def _as_events(graph: Graph, asset: Asset | str, events: Iterable[object]) -> Iterator[object]:
    evaluation = partial(dg.AssetCheckEvaluation, graph.key(asset))
    return (evaluation(**it.arguments()) if isinstance(it, CheckResult) else it for it in events)
