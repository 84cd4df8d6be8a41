"""The summary that a notebook shows for a result."""

from attribution_pipeline.analysis.results import Results
from attribution_pipeline.report.grid import footnotes, grid
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.view.channels import brief_table
from attribution_pipeline.report.view.report import Report, title_of
from attribution_pipeline.report.wording import clipped


def as_html(results: Results) -> str:
    report = Report(results)
    tables = {title_of(analysis): brief_table(TopChannels(analysis.credit)) for analysis in report.goals}
    return render(
        "notebook.html",
        answer=report.answer(report.goals[0]),
        grids=[(title, grid(table)) for title, table in tables.items()],
        notes=[*footnotes([*tables.values()]), *map(clipped, results.notes)],
    )
