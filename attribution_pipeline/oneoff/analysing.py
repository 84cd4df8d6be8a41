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
from attribution_pipeline.analysis.lift_tests import by_last_day, with_goals, with_their_spend
from attribution_pipeline.analysis.reconciliation import LEFT_OUT, USED, Line, reconcile
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.spend_matching import dated_span
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.errors import InputError, each_despite_problems
from attribution_pipeline.core.goal_column import of_goal
from attribution_pipeline.core.progress import track, working
from attribution_pipeline.core.sql import scratch_database
from attribution_pipeline.core.text import listed
from attribution_pipeline.core.window import choose_window
from attribution_pipeline.events.exchange import Exchange
from attribution_pipeline.events.grouping import apply_rules
from attribution_pipeline.events.log_files import LOG_ROLES, data_window, log_inputs
from attribution_pipeline.events.recency import Export
from attribution_pipeline.events.restating import combine_spend
from attribution_pipeline.events.settling import settle
from attribution_pipeline.events.small_files import SmallFile, of_role
from attribution_pipeline.events.spend import CHANNEL_SPEND_SCHEMA, channel_spend
from attribution_pipeline.execution import open_engine
from attribution_pipeline.journeys.paths import paths_of_tables
from attribution_pipeline.oneoff.event_logs import evidence_of_logs
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import Role
from attribution_pipeline.sources.finding import SourceData
from attribution_pipeline.sources.tables import PathTable

T = TypeVar("T")


@dataclass(frozen=True)
class Inputs:
    items: Sequence[SourceData]
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each other file in their folders is not read."""

    def of(self, *roles: Role) -> list[SourceData]:
        return [it for it in self.items if it.entry.kind in roles]


def analyse(
    inputs: Inputs, settings: Settings, first: date | None, last: date | None, keep_journeys: bool
) -> Results:
    (data, entry), *others = inputs.of("events")
    opened, small = sources.open_source(data, settings, entry), list[SmallFile]()

    def read_small_files() -> None:
        items = (it for it in inputs.items if it.entry.kind not in LOG_ROLES)
        small.extend(each_despite_problems(partial(_read_small, it, settings) for it in items))

    if opened.is_path_table:
        _refuse_what_needs_events(opened.name, inputs, settings, bool(first or last))
        rest = (
            sources.open_source(it.data, settings, it.entry) for it in track(others, "Reading", len(others))
        )
        evidence = [_despite(read_small_files, partial(_of_path_tables, chain([opened], rest), settings))]
        sources.check_together([*evidence[0].readings, *(it.reading for it in small)], settings)
        exchange = None
    else:
        items = [SourceData(data if settings.compute.dask_scheduler else opened, entry), *others]
        logs = log_inputs([*items, *inputs.of("conversions")], settings)
        with open_engine(settings) as engine:
            log, files = _despite(read_small_files, partial(engine.read, logs))
            readings = [it.reading for it in files] + [it.reading for it in small]
            sources.check_together(readings, settings)
            window = choose_window(data_window(files), first, last)
            exchange = Exchange.of(small, readings, settings)
            with working("Settling orders and ids"):
                settlement = settle(
                    engine.db, log, files, small, exchange, settings, engine.scratch / "settled", window
                )
            evidence = evidence_of_logs(engine, log, settlement, window, keep_journeys)
    if small:
        evidence = _with_spend(evidence, small, exchange, settings)
    analyses = (Analysis(replace(it, skipped=inputs.skipped), settings.for_goal(it.goal)) for it in evidence)
    return Results(analyses).checked()


def _refuse_what_needs_events(name: str, inputs: Inputs, settings: Settings, has_days: bool) -> None:
    asked = {
        "--from and --to": has_days,
        "--conversions": inputs.of("conversions"),
        "--identities": inputs.of("identities"),
        "--rates": inputs.of("rates"),
        "--by": settings.channels.by != "channel",
        "--segment": settings.report.segments,
        "[goals]": settings.goals,
        "journeys.unit": settings.journeys.are_of_accounts,
    }
    if found := [option for option, is_asked in asked.items() if is_asked]:
        raise InputError(
            f"{name} is a path table, which has no dates, users or events. "
            f"Leave out {listed(found)}, or give an event log."
        )


def _despite(other: Callable[[], None], step: Callable[[], T]) -> T:
    """Runs both and returns the step's result. If either meets bad input, one error has all problems."""
    return cast(T, each_despite_problems([step, other])[0])


def _read_small(item: SourceData, settings: Settings) -> SmallFile:
    with scratch_database() as db:
        rows, reading = sources.read_table(db, sources.open_source(item.data, settings, item.entry))
    days = pc.min_max(rows["day"]).as_py() if reading.role == "spend" else {}
    return SmallFile(rows, reading, Export(reading.name, days.get("min"), days.get("max")))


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
    stray = sum((table.revenue * (table.conversions == 0)).sum() for table in tables)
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
    of_goals: Sequence[Evidence], files: Sequence[SmallFile], exchange: Exchange | None, settings: Settings
) -> list[Evidence]:
    rows, remarks, first = CHANNEL_SPEND_SCHEMA.empty_table(), list[str](), of_goals[0]
    if spend := of_role(files, "spend"):
        with scratch_database() as db:
            combined, remarks = combine_spend(db, spend, exchange, settings)
            has_sources = any("is_visit" in reading.columns for reading in first.readings)
            rows = channel_spend(db, combined, settings.channels, has_sources)
    decisions.check_plan_channels(
        settings.plan, [*pc.unique(rows["channel"]).to_pylist(), *first.spellings.values()]
    )
    reported = with_goals(
        [test for it in of_role(files, "experiments") for test in it.rows.to_pylist()], settings
    )
    tests = [with_their_spend(it, rows, first.counts) for it in by_last_day(reported).values()]
    return [
        replace(
            it.with_spend(rows, dated_span(rows), [file.reading for file in files], remarks),
            tests=of_goal(pa.concat_tables(tests), it.goal) if tests else None,
        )
        for it in of_goals
    ]
