import re
from copy import copy
from datetime import date, timedelta

import pyarrow.compute as pc
import pytest
from attribution_pipeline.report.chain_graph import channel_graph

from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.journey_facts import top_paths
from attribution_pipeline.report.page import render_page
from attribution_pipeline.report.top_channels import OTHER, TopChannels
from attribution_pipeline.settings.sections import MODELS

PATHS = [("A > B > B > C", 4, 40, 0), ("A", 1, 100, 9), ("B > A", 2, 6, 2), ("C > C", 0, 0, 5)]


def leads(analysis):
    return [point.lead for point in Content(analysis).points["conversions"]]


def body(analysis):
    return re.search("<main>.*</main>", render_page(analysis), re.DOTALL)[0]


def test_only_a_change_beyond_chance_is_called_out(of_paths):
    def analysis(scale):
        return of_paths([("A > B", 30 * scale, 0, 0), ("B > A", 25 * scale, 0, 0)])

    assert leads(analysis(1))[1:] == ["No channel's credit clearly differs between Markov and last touch."]
    assert leads(analysis(1000))[1:] == [
        "Against Markov, last touch under-credits A.",
        "Against Markov, last touch over-credits B.",
    ]


def test_the_summary_warns_of_the_channel_with_reach_and_no_effect(sample):
    under = next(point for point in Content(sample).points["conversions"] if "under-credits" in point.lead)
    assert "Display" in under.lead
    assert "Timing does not back this" in under.detail
    assert "an estimate from logs, not an experiment" in body(sample)


def test_folding_keeps_the_totals_and_a_costly_channel(campaigns):
    board = TopChannels(campaigns.credit.filter(pc.field("model") == "last_touch"))
    assert [row["channel"] for row in board.rows] == [*(f"c{n}" for n in range(14)), "c499", "(485 others)"]
    assert sum(row["conversions"] for row in board.rows) == 500 * 501 / 2
    # Only c300 has spend among the others, so only its 200 conversions count for their return.
    assert (board.rows[-1]["roas"], board.rows[-1]["cpa"]) == (400, 1 / 200)


def test_journey_tables(of_paths):
    content = Content(of_paths(PATHS))
    assert content.path_lengths.to_pydict() == {
        "touches": ["1", "2", "3", "4"],
        "conversions": [1, 2, 0, 4],
        "revenue": [100, 6, 0, 40],
        "non_conversions": [9, 7, 0, 0],
    }
    roles = content.channel_roles.to_pandas().set_index("channel").filter(like="_conversions")
    assert roles.T.to_dict("list") == {"A": [4, 0, 2, 1], "B": [2, 4, 0, 0], "C": [0, 0, 4, 0]}
    best = top_paths(content.evidence.paths)
    assert best["conversions"][0]["runs"] == [("a", 1), ("b", 2), ("c", 1)]
    assert [(row["revenue"], row["rate"]) for row in best["revenue"]] == [(100, 0.1), (40, 1), (6, 0.5)]


def test_time_to_conversion_counts_from_the_first_touch(of_events):
    rows = [("a", "2026-01-01 10:00", "X", 0), ("a", "2026-01-04 09:00", "Y", 5)]
    rows += [("b", "2026-01-01 10:00", "X", 7), ("c", "2026-01-02 10:00", None, 9)]
    assert Content(of_events(rows)).times_to_conversion.to_pydict() == {
        "days": ["under 1", "1 to 3"],
        "conversions": [1, 1],
        "revenue": [7, 5],
    }


@pytest.mark.parametrize("order", [1, 3])
def test_the_graph_groups_states_by_their_last_channel(of_paths, order):
    graph = channel_graph(of_paths(PATHS, order=order).chain, ["a"], most=1)
    assert (graph.keys, graph.folded) == (["a", OTHER], 2)
    counts = [[14, 9, 0, 0], [0, 4, 3, 11], [4, 13, 4, 5]]
    assert graph.chances.tolist() == [[count / sum(row) for count in row] for row in counts]


def test_windows_of_different_lengths_are_compared_per_day(of_events):
    day = date(2026, 1, 1)
    rows = [(f"u{n}", f"{day + timedelta(n // 50)} 10:00", "A", 1) for n in range(50 * 6)]
    rows += [(f"v{n}", "2026-01-06 10:00", "B", 1) for n in range(300)] + [("w", "2026-01-01 10:00", "B", 1)]
    history = of_events(rows, last="2026-01-02", models="markov").credit
    analysis = of_events(rows, first="2026-01-03", models="markov")
    analysis.history = history
    changes = {row["channel"]: row["conversions"] for row in Content(analysis).trend.comparison["rows"]}
    assert {name: (it["before"], it["now"], it["is_clear"]) for name, it in changes.items()} == {
        "A": (pytest.approx(50), pytest.approx(50), False),
        "B": (pytest.approx(0.5), pytest.approx(75), True),
    }
    section = body(analysis).partition('id="change-table"')[2]
    assert (section.count('class="up"'), section.count('class="down"')) == (4, 0)


def test_a_project_with_no_history_yet(project):
    new = copy(project)
    new.history = project.history.slice(0, 0)
    assert "no change to show yet" in body(new)


def test_excess_credit_is_flagged_in_every_part(overcredited):
    sections = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', body(overcredited), re.DOTALL))
    assert [name for name, text in sections.items() if "▲" in text] == ["answer", "channels", "models"]


@pytest.mark.parametrize("model", MODELS)
def test_any_model_can_be_the_only_one(sample, model):
    settings = sample.settings
    settings = settings.model_copy(update={"model": settings.model.model_copy(update={"models": (model,)})})
    text = body(Analysis(sample.evidence, settings))
    assert "gets the most credit" in text
    assert ('id="markov"' in text) == model.startswith("markov")


@pytest.mark.parametrize("days", [("2026-01-02", "2026-01-03"), ("2026-01-05", "2026-01-05")])
def test_a_window_with_no_touches(of_events, days):
    rows = [("a", "2026-01-01 10:00", "X", 0), ("b", "2026-01-05 10:00", None, 9)]
    assert 'class="chart"' not in body(of_events(rows, first=days[0], last=days[1]))


def test_the_page_stays_small_whatever_the_paths_and_names(of_paths):
    rows = [(" > ".join(f"{'&' * 500}{(n + step) % 40}" for step in range(60)), 1, 1, 1) for n in range(40)]
    assert len(render_page(of_paths(rows, order=2, intervals=False)).encode()) < 6_000_000


def test_large_input_has_its_orders_scored_only_on_request(of_paths, monkeypatch):
    assert 'id="evaluation"' in body(of_paths(PATHS))
    monkeypatch.setattr("attribution_pipeline.report.content.MOST_TOUCHES_SCORED", 5)
    assert "<code>--order auto</code>" in body(of_paths(PATHS))
    assert 'id="evaluation"' in body(of_paths(PATHS, order="auto"))


def test_the_page_names_files_without_their_folders(of_paths):
    analysis = of_paths(PATHS)
    analysis.evidence.readings[0].name = "/exports/private/paths.csv"
    assert re.findall(r"Read (\S*paths\.csv)", body(analysis)) == ["paths.csv"]
