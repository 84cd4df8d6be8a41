"""The summary that a notebook shows for a result."""

from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.grid import channel_columns, footnotes
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.summary import totals_line
from attribution_pipeline.report.top_channels import TopChannels


def as_html(analysis: Analysis) -> str:
    board = TopChannels(analysis.credit)
    notes = [*footnotes(board, board.rows), *analysis.notes]
    columns = channel_columns(board)
    return render("notebook.html", board=board, totals=totals_line(board), columns=columns, notes=notes)
