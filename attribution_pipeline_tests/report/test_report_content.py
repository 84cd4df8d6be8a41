import gzip
import re
from base64 import b64decode

import pandas as pd
import pytest
from rich.cells import cell_len

from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report import page
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.journey_facts import top_paths
from attribution_pipeline.report.names import Names
from attribution_pipeline.report.page import render_page
from attribution_pipeline.report.top_channels import TopChannels
from attribution_pipeline.report.view.blocks import Table
from attribution_pipeline.report.view.report import Report
from attribution_pipeline.settings.sections import MODELS
from attribution_pipeline_tests.projects import command

PATHS = [("A > B > B > C", 4, 40, 0), ("A", 1, 100, 9), ("B > A", 2, 6, 2), ("C > C", 0, 0, 5)]


def body(results):
    return re.search("<main>.*</main>", render_page(results), re.DOTALL)[0]


def tables(results, measure="conversions"):
    sections = Report(results).view(results.main, measure).sections
    return {
        it.id: it for section in sections for row in section.blocks for it in row if isinstance(it, Table)
    }


def test_folding_keeps_the_totals_and_a_costly_channel(of_paths):
    rows = [(f"c{n}", 50 - n, 2.0 * (50 - n), 90) for n in range(50)]
    spend = pd.DataFrame({"channel": ["c49", "c30"], "spend": [1000, 1]})
    rows = TopChannels(of_paths(rows, spend=spend, models="last_touch").credit).ranked("conversions")
    assert [row["channel"] for row in rows] == [*(f"c{n}" for n in range(14)), "c49", "(35 others)"]
    assert sum(row["conversions"] for row in rows) == 50 * 51 / 2
    # Only c30 has spend among the others, so only its 20 conversions count for their return.
    assert (rows[-1]["roas"], rows[-1]["cpa"]) == (40, 1 / 20)


def test_campaigns_share_their_channels_credit_by_their_touches(find):
    rows = [("a", "01", "Ads", "x", 0), ("a", "02", "Ads", "y", 40), ("b", "01", "Ads", "y", 0)]
    rows += [("b", "02", "Mail", None, 20), ("c", "01", "Mail", None, 0)]
    events = pd.DataFrame(rows, columns=["user_id", "timestamp", "channel", "campaign", "revenue"])
    spend = pd.DataFrame({"channel": "Ads", "campaign": ["x", "idle"], "spend": [4, 9]})
    results = find(
        events.assign(timestamp="2026-01-01 10:" + events.timestamp), spend, models="markov,linear"
    )
    ads = results.credit.to_pandas().query("model == 'markov' and channel == 'Ads'").revenue.item()
    campaigns = Content(results.main).campaigns.to_pandas().set_index("campaign")
    # Linear gives x half of 40, and y the other half and half of 20.
    assert dict(campaigns.revenue) == pytest.approx({"x": 0.4 * ads, "y": 0.6 * ads, "idle": 0})
    assert dict(campaigns.spend.dropna()) == {"x": 4, "idle": 9}


@pytest.mark.parametrize(
    "pattern",
    [
        "{}_EMEA_Prospecting_AlwaysOn_Lookalike_AutoBid",
        "Spring sale | all regions | {} | video | second cut",
        "retargetingofcartabandonersinallregions{}andalldevicesandbrowsers",
        "夏のセール広告キャンペーン{}全地域と全デバイス向け",
    ],
)
def test_a_shortened_name_keeps_the_part_that_differs(pattern):
    whole = [pattern.format(n) for n in range(100, 130)]
    for number, name in enumerate(whole, 100):
        short = Names(whole).short(name, 26)
        assert cell_len(short) <= 26
        assert str(number) in short


def test_journey_tables(of_paths):
    content = Content(of_paths(PATHS).main)
    assert content.path_lengths.to_pydict() == {
        "touches": ["1", "2", "3", "4"],
        "conversions": [1, 2, 0, 4],
        "revenue": [100, 6, 0, 40],
        "non_conversions": [9, 7, 0, 0],
    }
    roles = content.channel_roles.to_pandas().set_index("channel").filter(like="_conversions")
    assert roles.T.to_dict("list") == {"A": [4, 0, 2, 1], "B": [2, 4, 0, 0], "C": [0, 0, 4, 0]}
    assert top_paths(*content.distinct_paths, "conversions")[0]["steps"] == ["a", "b", "b", "c"]
    best = top_paths(*content.distinct_paths, "revenue")
    assert [(row["revenue"], row["rate"]) for row in best] == [(100, 0.1), (40, 1), (6, 0.5)]


def test_time_to_conversion_counts_from_the_first_touch(of_events):
    rows = [("a", "2026-01-01 10:00", "X", 0), ("a", "2026-01-04 09:00", "Y", 5)]
    rows += [("b", "2026-01-01 10:00", "X", 7), ("c", "2026-01-02 10:00", None, 9)]
    assert Content(of_events(rows).main).times_to_conversion.to_pydict() == {
        "days": ["under 1", "1 to 3"],
        "conversions": [1, 1],
        "revenue": [7, 5],
    }


def test_the_top_sequences_are_those_of_the_measure(of_paths):
    results = of_paths([(f"c{n}", 50, 1, 5) for n in range(25)] + [("rich", 1, 975, 5)], order=2)
    label, (_, effect) = tables(results, "revenue")["sequence-table"].rows[0]
    assert (label.names[-1].text, effect.text) == ("rich", "97.5%")


def test_no_column_is_all_zeros_where_it_cannot_apply(of_paths):
    spend = pd.DataFrame({"channel": ["A"], "spend": [5]})
    found = tables(of_paths([("A > B", 40, 0, 0), ("B", 30, 0, 0)], spend=spend))
    headings = {heading for table in found.values() for heading in table.headings}
    assert "CPA" in headings
    assert not headings & {"Revenue", "ROAS", "Conversion rate", "Drops out", "Assists", "Outcome, log loss"}


def test_a_report_on_a_project_compares_any_days_with_those_before(project_folder):
    text = command("report", project_folder, "--from", "2026-01-04", "--to", "2026-01-05").stdout
    assert "level with 100 in 2026-01-02 to 2026-01-03" in text
    assert "Radio stopped, and its credit fell by 40 conversions" in text
    assert "level with" not in command("report", project_folder).stdout


def test_a_segment_is_compared_with_itself(project):
    new = project.main.segments["customer"]["new"]
    changes = project.compared(new).table.to_pandas().set_index("channel").conversions_change
    assert dict(changes) == pytest.approx({"Search": 0, "Podcast": 60, "Radio": -60, "Print": -1})


def test_excess_credit_is_flagged_wherever_credit_is(overcredited):
    figures = dict(re.findall(r'<figure id="([\w-]+)">(.*?)</figure>', body(overcredited), re.DOTALL))
    assert [name for name, text in figures.items() if "▲" in text] == [
        "credit",
        "channel-table",
        "model-table",
    ]


@pytest.mark.parametrize("model", MODELS)
def test_any_model_can_be_the_only_one(sample, model):
    settings = sample.main.settings
    settings = settings.model_copy(update={"model": settings.model.model_copy(update={"models": (model,)})})
    found = tables(Results([Analysis(sample.main.evidence, settings)]), "revenue")
    assert found["channel-table"].headings[1] == "Credited revenue"
    assert ("transition-table" in found) == model.startswith("markov")


@pytest.mark.parametrize("days", [("2026-01-02", "2026-01-03"), ("2026-01-05", "2026-01-05")])
def test_a_window_with_no_touches(of_events, days):
    rows = [("a", "2026-01-01 10:00", "X", 0), ("b", "2026-01-05 10:00", None, 9)]
    assert 'class="bars"' not in body(of_events(rows, first=days[0], last=days[1]))


def test_the_page_stays_small_whatever_the_paths_and_names(of_paths):
    rows = [(" > ".join(f"{'&' * 500}{(n + step) % 40}" for step in range(60)), 1, 1, 1) for n in range(40)]
    assert len(render_page(of_paths(rows, order=2, intervals=False)).encode()) < 6_000_000


def test_no_view_holds_a_user_id(b2b):
    html = render_page(b2b)
    views = [
        gzip.decompress(b64decode(it)).decode() for it in re.findall(r'data-measure="\w+">([^<]+)', html)
    ]
    assert len(views) == 8
    assert "secret" not in "".join([html, *views])


def test_segments_that_do_not_fit_are_counted(b2b, monkeypatch):
    monkeypatch.setattr(page, "MOST_SEGMENTS", 1)
    assert re.findall("<option.*>(Large|Small|1 more.*)<", render_page(b2b)) == [
        "Large",
        "1 more in segment_credit.csv",
    ]
    monkeypatch.setattr(page, "MOST_BYTES", 0)
    assert "2 more in segment_credit.csv" in render_page(b2b)


def test_large_input_has_its_orders_scored_only_on_request(of_paths, monkeypatch):
    assert "evaluation" in tables(of_paths(PATHS))
    monkeypatch.setattr("attribution_pipeline.report.content.MOST_TOUCHES_SCORED", 5)
    assert "Run with --order auto" in body(of_paths(PATHS))
    assert "evaluation" in tables(of_paths(PATHS, order="auto"))


def test_the_page_names_files_without_their_folders(of_paths):
    results = of_paths(PATHS)
    results.main.evidence.readings[0].name = "/exports/private/paths.csv"
    assert re.findall(r"Read (\S*paths\.csv)", body(results)) == ["paths.csv"]
