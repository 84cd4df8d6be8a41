import re
from html import unescape

import pandas as pd
import pytest

from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.assets.latest_report import describe_latest
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.report.notebook import as_html
from attribution_pipeline.report.page import render_page
from attribution_pipeline.report.terminal import as_text
from attribution_pipeline.report.view.report import Report
from attribution_pipeline.warehouse.project import Project


def answer(results, measure="conversions"):
    return Report(results).answer(results.main, measure)


def words(text):
    return " ".join(unescape(re.sub(r"<[^>]+>|\\", "", text)).split())


def test_the_page_the_terminal_a_notebook_and_dagster_say_the_same(project, project_folder):
    recipes = Pipeline(Project.open(project_folder), ASSETS).recipes
    metadata = describe_latest(recipes, project.main.last)
    texts = [*map(words, (render_page(project), as_text(project), as_html(project)))]
    assert [*metadata][:3] == ["what happened", "what to do", "how sure"]
    for heading in [*metadata][:3]:
        assert all(words(metadata[heading]) in text for text in texts)
    assert "Radio stopped" in metadata["what happened"]
    assert "starts less than a lookback before 2026-01-01" in words(metadata["what happened"])
    assert [*metadata][3:] == ["page", "credit", "bars", "chart", "file"]


def test_without_spend_the_answer_counts_the_conversions_that_each_channel_touched(of_paths):
    results = of_paths([("A > B > A", 5, 50, 1), ("B", 2, 30, 1), ("C", 0, 0, 4)])
    assert answer(results).happened[1] == "Of those, 7 came after B and 5 after A."
    assert answer(results, "revenue").happened[1] == "Of that revenue, 80 came after B and 50 after A."


@pytest.mark.parametrize("measure", ["conversions", "revenue"])
def test_the_channel_with_most_credit_and_no_effect_is_only_ever_cut(sample, measure):
    markov = sample.credit.to_pandas().query("model == 'markov'").set_index("channel")
    assert markov[measure].idxmax() == "Display"
    assert markov.roas["Display"] > markov.roas["Paid Search"]
    said = " ".join(sentence for part in answer(sample, measure) for sentence in part)
    assert re.findall(r"(\w+) Display", said.lower().replace("display", "Display")) == ["cut"]
    assert "ROAS" not in said
    assert answer(sample, measure).to_do == answer(sample).to_do


def test_the_gain_and_its_interval_are_the_plans(sample):
    plan = sample.main.budget_plan.to_pylist()[0]
    for measure in ("conversions", "revenue"):
        figures = re.findall(r"[+-][\d,.]*\d", answer(sample, measure).how_sure[0])
        expected = [plan[f"plan_{measure}_change{side}"] for side in ("", "_low", "_high")]
        assert [float(it.replace(",", "")) for it in figures] == pytest.approx(expected, abs=0.5)


def test_without_spend_the_test_to_run_is_of_the_channel_that_timing_doubts(find, shop):
    _, to_do, how_sure = answer(find(shop.events))
    assert to_do[0].startswith("Test Display first")
    assert how_sure[-1].count("95% interval") == 2


def test_every_goal_has_the_advice_of_the_one_that_the_plan_seeks(find, deals):
    spend = pd.DataFrame({"channel": ["Source 0", "Source 9"], "spend": [10, 1000]})
    results = find(deals, spend, settings={"goals": {"demo": ["demo"], "won": ["won"]}})
    won, demo = (Report(results).answer(results.analyses[goal]) for goal in ("won", "demo"))
    assert (won.happened[0][:14], demo.happened[0][:14]) == ("There were 114", "There were 228")
    assert won[1:] == demo[1:]
    assert won.to_do[-1] == 'That is the advice for goal "won".'


def test_the_verdict_on_revenue_is_not_the_one_on_conversions(find, shop):
    """Orders that Paid Social closes are made tiny, so timing gives it many of them and little revenue."""
    events = shop.events.to_pandas()
    closer = events.groupby("user_id").channel.ffill()
    events["revenue"] *= closer.map({"Paid Social": 0.001}).fillna(1)
    results = find(events)
    content, credit = Report(results).content(results.main), results.credit.to_pandas()
    credit = credit.pivot(index="channel_key", columns="model")
    for measure in ("conversions", "revenue"):
        for key, verdict in content.verdicts(measure).items():
            gap = credit[measure].time_to_event[key] - credit[measure].markov[key]
            assert {"timing suggests less": gap < 0, "timing suggests more": gap > 0}.get(verdict, True)
    assert content.verdicts("conversions")["paid social"] != content.verdicts("revenue")["paid social"]
