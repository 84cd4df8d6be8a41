"""The numbers behind the page's charts. None of them grows with the number of events."""

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.names import CONVERSION, NULL, START
from attribution_pipeline.report.chain_graph import ChainGraph
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.journey_facts import ROLES
from attribution_pipeline.report.top_channels import MEASURES, NO_CHANNEL, OTHER, Row, TopChannels, other_name
from attribution_pipeline.report.wording import clipped, label
from attribution_pipeline.settings.sections import TIME_TO_EVENT

_EFFECTS = dict(zip(MEASURES, ("removal_effect", "revenue_removal_effect"), strict=True))


def chart_data(content: Content, graph: ChainGraph | None) -> Row:
    """By the id of the element that each chart is drawn in."""
    board, trend = content.board, content.trend
    charts: Row = {}
    if content.converts:
        charts |= {"credit": _credit(board), "roles": _roles(content)}
        charts["lengths"] = _bins(content.path_lengths, "Touches on the path")
    if content.times_to_conversion is not None:
        charts["durations"] = _bins(content.times_to_conversion, "Days from the first touch")
    if graph:
        names = node_names(content, graph)
        chances = graph.chances.tolist()
        charts["transitions"] = {
            "from": [START, *names],
            "to": [*names, CONVERSION, NULL],
            "chances": chances,
        }
    if content.converts and (effects := _effects(board)):
        charts["effects"] = effects
    if trend and len(trend.windows) > 1 and board.keys:
        charts["trend"] = {
            "days": [str(row["window_end"]) for row in trend.windows],
            "partial": [bool(row["days_before_data"]) for row in trend.windows],
            "lines": trend.series(),
        }
    return charts


def node_names(content: Content, graph: ChainGraph) -> list[str]:
    spelling = content.analysis.spelling
    return [other_name(graph.folded) if key == OTHER else clipped(spelling(key)) for key in graph.keys]


def _credit(board: TopChannels) -> Row:
    keys = board.keys[:10]
    models = [it for it in dict.fromkeys([board.headline, "last_touch", TIME_TO_EVENT]) if it in board.models]
    rows = {model: [board.by_model[model][key] for key in keys] for model in models}
    series = [
        {"name": label(model), "model": model, "flags": [row["exceeds_touched"] for row in own]}
        | {measure: _with_bounds(own, measure) for measure in MEASURES}
        for model, own in rows.items()
    ]
    return _labels(rows[board.headline]) | {"series": series}


def _effects(board: TopChannels) -> Row | None:
    rows = [row for row in board.rows if row["removal_effect"] is not None]
    if not rows:
        return None
    return _labels(rows) | {measure: _with_bounds(rows, column) for measure, column in _EFFECTS.items()}


def _roles(content: Content) -> Row:
    place = {key: code for code, key in enumerate(content.evidence.paths.channels)}
    table = content.channel_roles
    counted = np.sum([table[f"{role}_conversions"].to_numpy() for role in ROLES], axis=0)
    rows = [row for row in content.board.rows if row["channel_key"] not in (OTHER, *NO_CHANNEL)]
    rows = [row for row in rows if row["channel_key"] in place and counted[place[row["channel_key"]]]]
    table = table.take(pa.array([place[row["channel_key"]] for row in rows], pa.int64()))
    return _labels(rows) | {
        measure: [table[f"{role}_{measure}"].to_pylist() for role in ROLES] for measure in MEASURES
    }


def _bins(table: pa.Table, title: str) -> Row:
    return {"title": title, "bins": table[0].to_pylist()} | {it: table[it].to_pylist() for it in MEASURES}


def _labels(rows: list[Row]) -> Row:
    return {"names": [row["channel"] for row in rows], "colours": [row["colour"] for row in rows]}


def _with_bounds(rows: list[Row], column: str) -> Row:
    sides = {"values": "", "low": "_low", "high": "_high"}
    return {name: [row[column + side] for row in rows] for name, side in sides.items()}
