"""The report as one HTML page that needs no network.

The first view is written out. The others are packed, and the page unpacks one when its switch is used.
"""

import gzip
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path

from attribution_pipeline.analysis.results import Results
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.view.report import Report, Scope
from attribution_pipeline.report.wording import clipped

MOST_SEGMENTS, MOST_BYTES = 60, 5_500_000
_STATIC = Path(__file__).with_name("static")
_Key = tuple[str, str, str]
"""A view's goal, segment and measure, as the page's switches have them."""


def render_page(results: Results) -> str:
    return page_of(Report(results))


def page_of(report: Report) -> str:
    goals = {key: html for scope in report.goals for key, html in _views(report, scope).items()}
    first = next(iter(goals))
    opening = goals.pop(first)
    packed = {first: ""} | {key: _packed(html) for key, html in goals.items()}
    segments, shown = _largest_first(report), dict[str, dict[str, str]]()
    size = len(opening.encode()) + sum(map(len, packed.values()))
    for scope in segments:
        views = {key: _packed(html) for key, html in _views(report, scope).items()}
        if (size := size + sum(map(len, views.values()))) > MOST_BYTES:
            break
        packed |= views
        column, value = scope.segment or ("", "")
        shown.setdefault(clipped(column, 60), {})[_segment_key(scope)] = clipped(value, 60)
    every = {scope.segment for goal in report.goals for scope in report.segments(goal)}
    script = _static("tables.js", "charts.js", "switches.js")
    return render(
        "page.html",
        window=report.credit.window,
        opening=opening,
        packed=packed,
        goals={scope.goal: clipped(scope.goal, 60) for scope in report.goals if scope.goal},
        segments=shown,
        left_out=len(every) - sum(map(len, shown.values())),
        has_revenue=any(measure == "revenue" for *_, measure in packed),
        style=_static("page.css", "tables.css", "charts.css", "print.css"),
        script=script,
        hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _views(report: Report, scope: Scope) -> dict[_Key, str]:
    return {
        (scope.goal or "", _segment_key(scope), measure): render("view.html", view=report.view(scope, measure))
        for measure in report.content(scope).credit.measures
    }


def _segment_key(scope: Scope) -> str:
    return clipped("=".join(scope.segment or ()))


def _largest_first(report: Report) -> list[Scope]:
    """By their part of a goal's conversions, with a segment's goals together so that it has them all."""
    scopes, sizes = list[Scope](), Counter[object]()
    for goal in report.goals:
        for scope in report.segments(goal):
            scopes.append(scope)
            sizes[scope.segment] += scope.analysis.totals.credit[0, 0] / (goal.analysis.totals.credit[0, 0] or 1)
    rank = {segment: place for place, (segment, _) in enumerate(sizes.most_common(MOST_SEGMENTS))}
    return sorted((scope for scope in scopes if scope.segment in rank), key=lambda scope: rank[scope.segment])


def _packed(html: str) -> str:
    return b64encode(gzip.compress(html.encode(), 6, mtime=0)).decode()


def _static(*names: str) -> str:
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)
