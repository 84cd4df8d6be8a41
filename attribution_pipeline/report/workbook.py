"""The report as a formatted workbook, in which text is never a formula or a link."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook

from attribution_pipeline.report.view.report import Report, title_of
from attribution_pipeline.report.wording import EXCEEDS, label, meaning_of_credit

MOST_ROWS, _MOST_CELLS = 10_000, 200_000
_LONGEST_TEXT = 32_767
_HEADER = {"bold": True, "font_color": "#ffffff", "bg_color": "#1c2530", "text_wrap": True, "valign": "top"}
_CHANNEL_COLUMNS = (
    *("goal", "channel", "conversions", "conversions_low", "conversions_high", "share"),
    "conversions_vs_last_touch",
    *("revenue", "revenue_low", "revenue_high", "revenue_vs_last_touch", "spend", "roas", "cpa"),
    *("verdict", "exceeds_touched", "caution"),
)


def write_workbook(report: Report, tables: Mapping[str, pa.Table], path: Path) -> None:
    sheets = {"channels": _channels(report), **tables}
    cut = [
        f"{_title(name)} holds the first {_rows_that_fit(table):,} of {len(table):,} rows. "
        f"{name if name in tables else 'credit'}.csv has them all."
        for name, table in sheets.items()
        if len(table) > _rows_that_fit(table)
    ]
    with Workbook(path, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Summary")
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, 120)
        heading, body = book.add_format({"bold": True, "font_size": 13}), book.add_format({"text_wrap": True})
        row = 0
        for title, lines in _summary(report, cut):
            for place, line in enumerate([title, *lines] if lines else []):
                _write_text(sheet, row + place, 0, line, body if place else heading)
            row += len(lines) + 2 if lines else 0
        for name, table in sheets.items():
            _write_table(book, _title(name), table.slice(0, _rows_that_fit(table)))


def _channels(report: Report) -> pa.Table:
    """Each goal's headline model, without the columns that do not apply."""
    credits = [report.content(goal).credit for goal in report.goals]
    rows = pa.concat_tables(credit.table(credit.headline) for credit in credits)
    has_revenue = any(credit.total("revenue") for credit in credits)
    names = [it for it in _CHANNEL_COLUMNS if has_revenue or not it.startswith(("revenue", "roas"))]
    return rows.select([it for it in names if it == "channel" or rows[it].null_count < len(rows)])


def _summary(report: Report, cut: list[str]) -> Iterator[tuple[str, list[str]]]:
    main, *others = report.goals
    yield "Attribution report", [*filter(None, [str(report.credit.window or ""), title_of(main)])]
    yield from report.answer(main).parts
    for goal in others:
        yield f"What happened, {title_of(goal)}", report.answer(goal).happened
    yield "Notes", report.results.notes
    guide = [f"Channels shows the {label(report.credit.headline)} model. Credit shows every model."]
    guide += [meaning_of_credit(report.credit.headline), "Low and high are the ends of a 95% interval."]
    yield "The sheets", [*guide, f"Exceeds touched: {EXCEEDS}", *cut]
    yield "Settings", [f"{name} = {value}" for name, value in report.content(main).settings.items()]


def _rows_that_fit(table: pa.Table) -> int:
    """The most rows to write. It is far below a sheet's limit, so that the workbook stays quick to open."""
    return min(MOST_ROWS, _MOST_CELLS // int(table.num_columns))


def _write_table(book: Workbook, title: str, table: pa.Table) -> None:
    sheet, header = book.add_worksheet(title), book.add_format(_HEADER)
    sheet.set_row(0, 32)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.num_columns - 1)
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        is_text = column.type in (pa.string(), pa.large_string())
        longest = (pc.max(pc.utf8_length(column)).as_py() or 0) if is_text else 0
        sheet.set_column(place, place, min(max(longest + 2, 16), 70))
        sheet.write_string(0, place, _title(name), header)
        style = book.add_format({"num_format": "@" if is_text else _number_format(name, column)})
        # `write` would work out the type again for each cell.
        write = sheet.write_number if pa.types.is_floating(column.type) else sheet.write
        for row, value in enumerate(column.to_pylist(), 1):
            if is_text and value:
                _write_text(sheet, row, place, value, style)
            elif value is not None:
                write(row, place, value, style)


def _write_text(sheet: Any, row: int, column: int, text: str, style: object) -> None:
    text = text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _number_format(name: str, column: pa.ChunkedArray) -> str:
    if pa.types.is_date(column.type):
        return "yyyy-mm-dd"
    if name in ("share", "probability") or "removal_effect" in name:
        return "0.0%"
    if name.endswith(("log_loss", "roc_auc")):
        return "0.0000"
    whole = not pa.types.is_floating(column.type) or pc.all(pc.equal(pc.floor(column), column)).as_py()
    return "#,##0" if whole else "#,##0.00"


def _title(name: str) -> str:
    title = name.replace("_", " ").capitalize()
    return title.replace("Roas", "ROAS").replace("Cpa", "CPA").replace("Roc auc", "ROC AUC")
