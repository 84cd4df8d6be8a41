"""The page, a CSV file for each table, and the workbook, in one folder."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.threads import both
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.csv_files import write_csv
from attribution_pipeline.report.page import page_of
from attribution_pipeline.report.view.report import Report
from attribution_pipeline.report.workbook import write_workbook

PAGE, WORKBOOK = "report.html", "report.xlsx"
_LIST = ".report-files"
"""This file lists what the last report wrote. Only those files may be replaced or removed."""


def write_report(results: Results, folder: Path, ledger: bool = False) -> Path:
    report, threads = Report(results), results.main.settings.compute.side_by_side
    # Sorting a large input's paths takes as long as all the rest.
    paths, rest = both(
        partial(results.by_goal, readable.paths),
        lambda: (_shared_tables(report), _tables_without_sheets(results, ledger), page_of(report)),
        threads,
    )
    shared, others, page = rest
    shared["paths"] = paths
    files = {f"{name}.csv": table for name, table in (shared | others).items() if table is not None}
    names = {*files, WORKBOOK, PAGE}
    folder.mkdir(parents=True, exist_ok=True)
    earlier = {*(folder / _LIST).read_text("utf-8").split()} if (folder / _LIST).exists() else set()
    if foreign := sorted(name for name in names - earlier - {PAGE} if (folder / name).exists()):
        raise InputError(
            f"The report would replace {', '.join(foreign)} in {folder}, which no earlier report wrote. "
            "Choose another folder, or move what is in the way."
        )
    stale = (earlier - names) & {f"{name}.csv" for name in shared | others}
    with TemporaryDirectory(prefix=".report-", dir=folder) as scratch:
        sheets = {name: table for name, table in shared.items() if table is not None}
        both(
            lambda: [*map(write_csv, files.values(), (Path(scratch, name) for name in files))],
            partial(write_workbook, report, sheets, Path(scratch, WORKBOOK)),
            threads,
        )
        Path(scratch, PAGE).write_bytes(page.encode())
        Path(scratch, _LIST).write_text("\n".join(sorted(names)), "utf-8")
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for name in (_LIST, *files, WORKBOOK, PAGE):
            Path(scratch, name).replace(folder / name)
    return folder / PAGE


def _shared_tables(report: Report) -> dict[str, pa.Table | None]:
    """The tables that get both a CSV file and a sheet. One that does not apply is None."""
    results = report.results
    of_goals = {goal: _tables_of(report.content(goal)) for goal in report.goals}

    def of_every_goal(name: str) -> pa.Table | None:
        return results.by_goal(lambda goal: of_goals[goal][name])

    joined = {name: of_every_goal(name) for name in of_goals[results.main]}
    return {
        "credit": results.credit,
        "budget_plan": report.plan,
        "comparison": results.comparison,
        "segment_credit": results.segment_credit or None,
    } | joined


def _tables_of(content: Content) -> dict[str, pa.Table | None]:
    analysis, has_chain = content.analysis, content.has_chain
    transitions = readable.transitions(analysis).sort_by([("journeys", "descending")]) if has_chain else None
    return {
        "campaigns": content.campaigns,
        "removal_effects": readable.removal_effects(analysis) if has_chain else None,
        "transitions": transitions,
        "sequences": content.sequences,
        "paths": None,  # This holds its place among the sheets.
        "path_lengths": content.path_lengths,
        "time_to_conversion": content.times_to_conversion,
        "channel_roles": content.channel_roles,
        "history": content.history and _latest_first(content.history),
        "order_evaluation": content.evaluation,
        "reconciliation": readable.reconciliation(analysis),
    }


def _tables_without_sheets(results: Results, ledger: bool) -> dict[str, pa.Table | None]:
    """The tables that get only a CSV file, because they are long or private.

    An unreadable cell can be a user id, so its value is written only with `ledger`.
    """
    quarantine = readable.quarantine(results.main).drop_columns([] if ledger else ["value"])
    return {
        "daily_credit": results.daily_credit,
        "quarantine": quarantine if len(quarantine) else None,
        "conversion_credit": results.by_goal(readable.ledger) if ledger else None,
    }


def _latest_first(history: pa.Table) -> pa.Table:
    columns = ["window_start", "window_end", "model", "channel", "conversions", "revenue", "share", "spend"]
    columns += ["roas", "cpa", "exceeds_touched", "days_before_data", "provisional"]
    return history.select(columns).sort_by([("window_end", "descending")])
