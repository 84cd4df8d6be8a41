"""One asset's step of a run, whether Materialize or a refresh started it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import dagster as dg

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.text import printable
from attribution_pipeline.defs.graph import Graph
from attribution_pipeline.defs.metadata import metadata_of
from attribution_pipeline.defs.records import FILES_ARE_READABLE, Records
from attribution_pipeline.defs.resource import InputFailure, failing_clearly
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Pipeline, Scope
from attribution_pipeline.report.inline import URL

_LISTED_PROBLEMS = 20
# An output with this key lets the steps after it run, but records nothing. Dagster would otherwise record
# every partition of the run, built or not, and all with one data version.
ALREADY_RECORDED = {"__source_asset_observation__": True}
Context = dg.OpExecutionContext | dg.AssetExecutionContext


class CheckResult(NamedTuple):
    name: str
    problems: Sequence[str]
    is_blocking: bool

    def arguments(self) -> dict[str, Any]:
        listed = (
            {"problems": _for_logs("\n".join(self.problems[-_LISTED_PROBLEMS:]))} if self.problems else {}
        )
        severity = dg.AssetCheckSeverity.ERROR if self.is_blocking else dg.AssetCheckSeverity.WARN
        return {
            "check_name": self.name,
            "passed": not self.problems,
            "severity": severity,
            "metadata": listed | {"found": len(self.problems)},
        }


def as_event(key: dg.AssetKey, event: object) -> object:
    """A check's result in the form that an asset's function must yield. Other events pass through."""
    if not isinstance(event, CheckResult):
        return event
    if event.is_blocking and event.problems:
        # A result would be tied to the partition's old materialization, and the UI would then hide it.
        return dg.AssetCheckEvaluation(key, **event.arguments())
    return dg.AssetCheckResult(**event.arguments())


def reading_files(context: Context, read: Callable[[], None]) -> Iterator[CheckResult]:
    """A bad file blocks every refresh, so it shows on the asset as well as on the run."""
    try:
        with failing_clearly(context.retry_number):
            read()
    except InputFailure as failure:
        if not failure.allow_retries:  # A lost connection says nothing of the files.
            yield CheckResult(FILES_ARE_READABLE, [str(failure.description)], is_blocking=True)
        raise


def run_step(
    context: Context, graph: Graph, pipeline: Pipeline, asset: Asset, scope: Scope, mends_records: bool
) -> Iterator[dg.AssetMaterialization | CheckResult]:
    """A refresh also `mends_records` that a killed run, a failed one or an upgrade has left wrong."""
    records = Records(context.instance, graph, pipeline)

    def say(line: str) -> None:
        context.log.info(_for_logs(line))

    with failing_clearly(context.retry_number):
        outcome = pipeline.build(asset, pipeline.step(asset, scope), say)
        if not outcome.failed:
            if mends_records and records.has_leftovers(asset):
                records.wipe(asset)
            days = sorted(
                {
                    *records.shown(asset, outcome.step.days),
                    *(records.unrecorded(asset) if mends_records else ()),
                }
            )
            metadata = metadata_of(pipeline.recipes, asset, days, outcome)
    if not outcome.failed:
        yield from records.materializations(asset, metadata)
        for line in outcome.news(asset):
            say(line)
    yield from [CheckResult(FILES_ARE_READABLE, [], is_blocking=True)] * asset.reads_files
    for name in (check.test.__name__ for check in asset.checks):
        yield CheckResult(name, [outcome.failed[name]] if name in outcome.failed else [], is_blocking=True)
    for caution in asset.cautions:
        yield (
            result := CheckResult(caution.test.__name__, [*caution.test(pipeline.recipes)], is_blocking=False)
        )
        if result.problems:
            context.log.warning(_for_logs(" ".join(result.problems[-3:])))
    for problem in outcome.failed.values():
        raise InputFailure(InputError(f"{asset.name} failed a check and was not stored. {problem}"))


def _for_logs(text: str) -> str:
    return printable(URL.sub("(url)", text), lines=True)
