"""The report as one HTML page that needs no network.

A view is the report for one goal, segment and measure. The first view is written as HTML, or only its answer
if the page would grow too large. The others are stored compressed, and the page's script unpacks one when the
reader switches to it.
"""

import gzip
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path

from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.view.report import Report, segments_of
from attribution_pipeline.report.wording import clipped

MOST_SEGMENTS, MOST_BYTES = 60, 5_500_000
_STATIC = Path(__file__).with_name("static")
_Key = tuple[str, str, str]
"""A view's goal, segment and measure, as the page's switches have them."""


def render_page(results: Results) -> str:
    return page_of(Report(results))


def page_of(report: Report) -> str:
    goals = {key: html for analysis in report.goals for key, html in _views(report, analysis).items()}
    first = next(iter(goals))
    opening = goals[first]
    packed = {key: "" if key == first else _packed(html) for key, html in goals.items()}
    if len(opening.encode()) + sum(map(len, packed.values())) > MOST_BYTES:
        opening, packed[first] = opening.partition("</section>")[0] + "</section>", _packed(opening)
    segments, shown = _largest_first(report), dict[str, dict[str, str]]()
    size = len(opening.encode()) + sum(map(len, packed.values()))
    for analysis in segments:
        views = {key: _packed(html) for key, html in _views(report, analysis).items()}
        if (size := size + sum(map(len, views.values()))) > MOST_BYTES:
            break
        packed |= views
        column, value = analysis.evidence.segment or ("", "")
        shown.setdefault(clipped(column, 60), {})[_segment_key(analysis)] = clipped(value, 60)
    every = {analysis.evidence.segment for goal in report.goals for analysis in segments_of(goal)}
    script = _static("tables.js", "charts.js", "switches.js")
    return render(
        "page.html",
        window=report.credit.window,
        opening=opening,
        packed=packed,
        goals={analysis.goal: clipped(analysis.goal, 60) for analysis in report.goals if analysis.goal},
        segments=shown,
        left_out=len(every) - sum(map(len, shown.values())),
        has_revenue=any(measure == "revenue" for *_, measure in packed),
        style=_static("page.css", "tables.css", "charts.css", "print.css"),
        script=script,
        hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _views(report: Report, analysis: Analysis) -> dict[_Key, str]:
    return {
        (analysis.goal or "", _segment_key(analysis), measure): render(
            "view.html", view=report.view(analysis, measure)
        )
        for measure in report.content(analysis).credit.measures
    }


def _segment_key(analysis: Analysis) -> str:
    return clipped("=".join(analysis.evidence.segment or ()))


def _largest_first(report: Report) -> list[Analysis]:
    """The segments that the page may show, by their share of conversions. A segment's goals stay together."""
    segments, sizes = list[Analysis](), Counter[object]()
    for goal in report.goals:
        for analysis in segments_of(goal):
            segments.append(analysis)
            sizes[analysis.evidence.segment] += analysis.totals.credit[0, 0] / (goal.totals.credit[0, 0] or 1)
    rank = {segment: place for place, (segment, _) in enumerate(sizes.most_common(MOST_SEGMENTS))}
    return sorted(
        (analysis for analysis in segments if analysis.evidence.segment in rank),
        key=lambda analysis: rank[analysis.evidence.segment],
    )


def _packed(html: str) -> str:
    return b64encode(gzip.compress(html.encode(), 6, mtime=0)).decode()


def _static(*names: str) -> str:
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)
