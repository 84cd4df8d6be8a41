"""Path tables or event logs, with their spend, as the evidence for one window."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import chain
from typing import TypeVar, cast

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline import decisions, sources
from attribution_pipeline.analysis.evidence import Evidence
from attribution_pipeline.analysis.lift_tests import by_last_day, with_their_spend
from attribution_pipeline.analysis.reconciliation import LEFT_OUT, USED, Line, reconcile
from attribution_pipeline.analysis.spend_matching import dated_span
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.errors import InputError, each_despite_problems
from attribution_pipeline.core.progress import track
from attribution_pipeline.core.sql import scratch_database
from attribution_pipeline.core.window import choose_window
from attribution_pipeline.events.grouping import apply_rules
from attribution_pipeline.events.log_files import data_window, log_inputs
from attribution_pipeline.events.recency import Export
from attribution_pipeline.events.restating import SpendFile, combine_spend
from attribution_pipeline.events.spend import CHANNEL_SPEND_SCHEMA, channel_spend
from attribution_pipeline.execution import open_engine
from attribution_pipeline.journeys.paths import paths_of_tables
from attribution_pipeline.oneoff.event_logs import evidence_of_logs
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.finding import Role
from attribution_pipeline.sources.tables import PathTable

T = TypeVar("T")


@dataclass(frozen=True)
class Inputs:
    data: Mapping[Role, Sequence[object]]
    """Each item is a file's path or a frame."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each other file in their folders is not read."""


def analyse(
    inputs: Inputs, settings: Settings, first: date | None, last: date | None, keep_journeys: bool
) -> Analysis:
    opened, spend = sources.open_source(inputs.data["events"][0], settings), list[SpendFile]()

    def read_spend() -> None:
        spend.extend(
            each_despite_problems(partial(_read_spend, data, settings) for data in inputs.data["spend"])
        )

    if opened.is_path_table:
        if first or last or inputs.data["conversions"] or settings.channels.by != "channel":
            raise InputError(
                f"{opened.name} is a path table, which has no dates, users or other columns: "
                "--from, --to, --conversions and --by need an event log."
            )
        others = (sources.open_source(data, settings) for data in track(inputs.data["events"][1:], "Reading"))
        evidence = _despite(read_spend, partial(_of_path_tables, chain([opened], others), settings))
        sources.check_together([*evidence.readings, *(it.reading for it in spend)], settings)
    else:
        logs = (
            inputs.data["events"] if settings.compute.dask_scheduler else [opened, *inputs.data["events"][1:]]
        )
        with open_engine(settings) as engine:
            log, files = _despite(
                read_spend, partial(engine.read, log_inputs(logs, inputs.data["conversions"]))
            )
            sources.check_together([it.reading for it in files] + [it.reading for it in spend], settings)
            evidence = evidence_of_logs(
                engine, log, files, choose_window(data_window(files), first, last), keep_journeys
            )
    if spend or inputs.data["experiments"]:
        evidence = _with_spend(evidence, spend, inputs.data["experiments"], settings)
    return Analysis(replace(evidence, skipped=inputs.skipped), settings).checked()


def _despite(other: Callable[[], None], step: Callable[[], T]) -> T:
    """The step's result, or the problems of both."""
    return cast(T, each_despite_problems([step, other])[0])


def _read_spend(data: object, settings: Settings) -> SpendFile:
    with scratch_database() as db:
        rows, reading = sources.read_spend(db, sources.open_source(data, settings, "spend"))
    days = pc.min_max(rows["day"]).as_py()
    return SpendFile(rows, reading, Export(reading.name, days["min"], days["max"]))


def _of_path_tables(opened: Iterator[sources.Source], settings: Settings) -> Evidence:
    tables, readings = [], []
    for source in opened:
        if not source.is_path_table:
            raise InputError(
                f"{source.name} is an event log among path tables. Report on one kind at a time."
            )
        table, reading = sources.read_paths(source)
        tables.append(_renamed(table, settings) if settings.channels.rules else table)
        readings.append(reading)
    paths, spellings = paths_of_tables(tables, settings.journeys)
    stray = sum(table.revenue.sum(where=table.conversions == 0) for table in tables)
    lines = [
        Line(USED, "path", len(paths.steps), float(paths.revenue.sum())),
        Line(LEFT_OUT, "revenue on a path with no conversions", 0, float(stray)),
    ]
    return Evidence(paths, spellings, readings, reconcile(readings, lines))


def _renamed(table: PathTable, settings: Settings) -> PathTable:
    with scratch_database() as db:
        names = apply_rules(db, table.steps.names, settings.channels)
    return replace(table, steps=table.steps.renamed(names))


def _with_spend(
    evidence: Evidence, files: Sequence[SpendFile], experiments: Sequence[object], settings: Settings
) -> Evidence:
    rows, remarks = CHANNEL_SPEND_SCHEMA.empty_table(), list[str]()
    with scratch_database() as db:
        if files:
            combined, remarks = combine_spend(db, files, settings)
            has_sources = any("is_visit" in reading.columns for reading in evidence.readings)
            rows = channel_spend(db, combined, settings.channels, has_sources)
        lists = [
            sources.read_experiments(db, sources.open_source(it, settings, "experiments"))
            for it in experiments
        ]
    readings = [file.reading for file in files] + [reading for _, reading in lists]
    evidence = evidence.with_spend(rows, dated_span(rows), readings, remarks)
    names = [*pc.unique(rows["channel"]).to_pylist(), *evidence.spellings.values()]
    decisions.check_plan_channels(settings.plan, names)
    reported = by_last_day([test for listed, _ in lists for test in listed.to_pylist()])
    tests = [with_their_spend(it, rows, evidence.counts) for it in reported.values()]
    return replace(evidence, tests=pa.concat_tables(tests) if tests else None)
