"""The summary that a notebook shows for a result."""

from attribution_pipeline.analysis.results import Results
from attribution_pipeline.report.grid import footnotes, grid
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.view.channels import brief_table
from attribution_pipeline.report.view.report import Report
from attribution_pipeline.report.wording import clipped


def as_html(results: Results) -> str:
    report = Report(results)
    tables = {scope.title: brief_table(TopChannels(scope.analysis.credit)) for scope in report.goals}
    return render(
        "notebook.html",
        answer=report.answer(report.goals[0]),
        grids=[(title, grid(table)) for title, table in tables.items()],
        notes=[*footnotes([*tables.values()]), *map(clipped, results.notes)],
    )
