"""The page, a CSV file for each table, and the workbook, in one folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.csv_files import write_csv
from attribution_pipeline.report.page import page_of
from attribution_pipeline.report.workbook import write_workbook

PAGE, WORKBOOK = "report.html", "report.xlsx"
_LIST = ".report-files"
"""Names the files that the last report wrote: only those may be replaced or removed."""


def write_report(analysis: Analysis, folder: Path, ledger: bool = False) -> Path:
    content = Content(analysis)
    shared, private = _shared_tables(content), _private_tables(analysis, ledger)
    files = {f"{name}.csv": table for name, table in (shared | private).items() if table is not None}
    names = {*files, WORKBOOK, PAGE}
    folder.mkdir(parents=True, exist_ok=True)
    earlier = {*(folder / _LIST).read_text("utf-8").split()} if (folder / _LIST).exists() else set()
    if foreign := sorted(name for name in names - earlier - {PAGE} if (folder / name).exists()):
        raise InputError(
            f"The report would replace {', '.join(foreign)} in {folder}, which no earlier report wrote. "
            "Choose another folder, or move what is in the way."
        )
    stale = (earlier - names) & {f"{name}.csv" for name in shared | private}
    with TemporaryDirectory(prefix=".report-", dir=folder) as scratch:
        for name, table in files.items():
            write_csv(table, Path(scratch, name))
        sheets = {name: table for name, table in shared.items() if table is not None}
        write_workbook(content, sheets, Path(scratch, WORKBOOK))
        Path(scratch, PAGE).write_bytes(page_of(content).encode())
        Path(scratch, _LIST).write_text("\n".join(sorted(names)), "utf-8")
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for name in (_LIST, *files, WORKBOOK, PAGE):
            Path(scratch, name).replace(folder / name)
    return folder / PAGE


def _shared_tables(content: Content) -> dict[str, pa.Table | None]:
    analysis, trend, has_chain = content.analysis, content.trend, content.has_chain
    return {
        "credit": analysis.credit,
        "budget_plan": content.plan,
        "removal_effects": readable.removal_effects(analysis) if has_chain else None,
        "transitions": readable.transitions(analysis).sort_by([("journeys", "descending")])
        if has_chain
        else None,
        "sequences": content.sequences,
        "paths": readable.paths(analysis),
        "path_lengths": content.path_lengths,
        "time_to_conversion": content.times_to_conversion,
        "channel_roles": content.channel_roles,
        "history": _latest_first(trend.history) if trend and len(trend.history) else None,
        "order_evaluation": content.evaluation,
        "reconciliation": readable.reconciliation(analysis),
    }


def _private_tables(analysis: Analysis, ledger: bool) -> dict[str, pa.Table | None]:
    """Kept out of the workbook. An unreadable value can be a user id, so it is given only with the ledger."""
    quarantine = readable.quarantine(analysis).drop_columns([] if ledger else ["value"])
    return {
        "quarantine": quarantine if len(quarantine) else None,
        "conversion_credit": readable.ledger(analysis) if ledger else None,
    }


def _latest_first(history: pa.Table) -> pa.Table:
    columns = ["window_start", "window_end", "model", "channel", "conversions", "revenue", "share", "spend"]
    columns += ["roas", "cpa", "exceeds_touched", "days_before_data", "provisional"]
    return history.select(columns).sort_by([("window_end", "descending")])
