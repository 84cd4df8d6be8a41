"""Lift tests and the plan, through the command line, Python and a project."""

import json
from datetime import date
from io import StringIO

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests.projects import assert_same_tables, build, command, configure, query, snapshot

HEADER = "channel,start,end,incremental_conversions,standard_error\n"
FIRM_TEST = HEADER + "Display,2026-01-06,2026-01-15,20.5,0.01\n"
SPEC_COLUMNS = ["channel", "spend", "proposed_spend", "evidence", "test_rank"]
SPEC_COLUMNS += [f"incremental_conversions{side}" for side in ("", "_low", "_high")]


@pytest.fixture(scope="module")
def shop():
    made = simulate(users=2500, days=20)
    return made.events.to_pandas(), made.spend.to_pandas()


@pytest.fixture
def folder(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in zip(("events", "spend"), shop, strict=True):
        (tmp_path / name).mkdir()
        frame.to_csv(tmp_path / name / f"{name}.csv", index=False)
    (tmp_path / "experiments").mkdir()
    return tmp_path


def plan_with(folder, text, encoding="utf-8", **options):
    (folder / "experiments/tests.csv").write_text(text, encoding=encoding)
    return attribute("events", spend="spend", experiments="experiments", **options).plan.set_index("channel")


def as_project(folder, **sections):
    inputs = {"spend": ["spend"], "experiments": ["experiments"], "timezone": "UTC", "keep_history": True}
    schedule = {"window_days": 15, "start": date(2026, 1, 18)}
    return configure(folder, input=inputs, schedule=schedule, journeys={"lookback_days": 10}, **sections)


def test_the_command_gives_a_row_per_paid_channel_within_the_bounds(folder, shop):
    run = command("plan", "events", "--spend", "spend", "--max-change", "5%", "--format", "json")
    plan = pd.DataFrame(json.loads(run.stdout))[SPEC_COLUMNS].set_index("channel")
    assert plan.spend.to_dict() == pytest.approx(shop[1].groupby("channel").spend.sum().to_dict())
    assert plan.proposed_spend.sum() == pytest.approx(plan.spend.sum())
    assert (plan.proposed_spend / plan.spend - 1).abs().max() == pytest.approx(0.05)
    assert sorted(plan.test_rank) == [1, 2, 3, 4, 5]


def test_a_firm_test_carries_over_by_spend_and_leaves_markov_alone(folder, shop):
    spend = shop[1][shop[1].channel == "Display"]
    served = spend.spend[spend.date.between(date(2026, 1, 6), date(2026, 1, 15))].sum()
    plan = plan_with(folder, FIRM_TEST)
    assert plan.incremental_conversions["Display"] == pytest.approx(
        20.5 * spend.spend.sum() / served, rel=0.03
    )
    assert [*plan.index[plan.evidence == "test"]] == ["Display"]
    tested, untested = (
        attribute("events", spend="spend", experiments=it).credit for it in ("experiments", None)
    )
    pd.testing.assert_frame_equal(*(it[it.model != "incremental"] for it in (tested, untested)))
    credit = tested[tested.model == "incremental"].set_index("channel")
    assert credit.conversions.sum() == pytest.approx(shop[0].conversion.sum())
    assert credit.conversions_high.drop("(baseline)").to_dict() == plan.incremental_conversions_high.to_dict()


def test_the_model_is_the_same_when_it_runs_alone(folder):
    alone, among = (attribute("events", spend="spend", models=it) for it in ("incremental", None))
    pd.testing.assert_frame_equal(alone.plan, among.plan)
    assert "Budget plan" in alone.to_html()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Channel;Start date;End date;Incremental orders;Std. error\r\n"
            " display ;06.01.2026;15.01.2026;20,5;0,01\r\n;;;;\r\n",
            "utf-8-sig",
        ),
        (
            "Lift tests, 2026\n\nName\tChannel\tFrom\tTo\tIncremental conversions\tSE\n"
            "A\tDisplay\tJan 6, 2026\tJan 15, 2026\t20.5\t0.01\n",
            "utf-16",
        ),
        (
            "channel,start,end,incremental_conversions,low,high,confidence\nDisplay,2026-01-06,2026-01-15,20.5,20.48355146,20.51644854,90%\n",
            "utf-8",
        ),
        (FIRM_TEST + FIRM_TEST, "utf-8"),
    ],
)
def test_a_list_as_people_save_it_gives_the_same_plan(folder, text, encoding):
    pd.testing.assert_frame_equal(plan_with(folder, text, encoding), plan_with(folder, FIRM_TEST), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FIRM_TEST + "\nDisplya,2026-01-06,2026-01-15,2,1\n", r"tests.csv, line 4: .*Did you mean 'Display'"),
        (FIRM_TEST + "Email,2026-01-06,2026-01-15,12%,1\n", "line 3, column incremental_conversions: '12%'"),
        (FIRM_TEST + "Email,2026-01-06,,12,1\n", "line 3, column end"),
        (FIRM_TEST + "Email,2025-12-01,2026-01-15,12,1\n", "line 3: .*its spend covers only 2026-01-01"),
        ("channel,start,lift\nEmail,2026-01-06,2\n", "no column is named end"),
        ("channel,start,end,spend,cost\nEmail,2026-01-06,2026-01-07,1,2\n", "could each be the spend column"),
    ],
)
def test_a_test_that_cannot_be_used_is_named(folder, text, words):
    with pytest.raises(InputError, match=words):
        plan_with(folder, text)


def test_a_test_finds_spend_that_only_names_campaigns(shop):
    events, spend = (it.assign(campaign="c " + it.channel.str[::-1]) for it in shop)
    test = pd.read_csv(StringIO(FIRM_TEST))
    by_campaign, by_channel = (
        attribute(events, spend=spend.drop(columns=it), experiments=test).plan
        for it in ("channel", "campaign")
    )
    pd.testing.assert_frame_equal(by_campaign, by_channel)


def test_a_channel_whose_spend_is_partly_known_is_not_moved(shop):
    events, spend = shop
    is_display = spend.channel == "Display"
    result = attribute(
        events, spend=[spend[~is_display], spend[is_display & (spend.date > date(2026, 1, 17))]]
    )
    row = result.plan.set_index("channel").loc["Display"]
    assert (row.proposed_spend, row.fixed) == (row.spend, True)
    assert any("Only part of the spend of Display" in line for line in result.advice)


def test_a_channel_that_began_during_its_test_has_all_its_spend_known(shop):
    events, spend = shop
    spend = spend[(spend.channel != "Display") | (spend.date > date(2026, 1, 10))]
    served = spend.spend[(spend.channel == "Display") & (spend.date <= date(2026, 1, 15))].sum()
    test = pd.read_csv(StringIO(FIRM_TEST))
    plans = (attribute(events, spend=spend, experiments=it).plan for it in (test, test.assign(spend=served)))
    pd.testing.assert_frame_equal(*plans)


def test_without_spend_there_is_no_plan_and_the_cause_is_named(folder):
    assert "A plan needs spend" in command("plan", "events", code=2).stderr
    assert "no channel has spend" in command("report", "events", "--models", "incremental").stderr
    assert (
        "Did you mean 'Email'"
        in command("plan", "events", "--spend", "spend", "--set", "plan.fixed=Emial", code=2).stderr
    )


def test_a_project_takes_a_test_its_correction_and_its_withdrawal(folder):
    build(as_project(folder))
    untested = snapshot(folder)
    for text in (FIRM_TEST.replace("20.5", "40"), FIRM_TEST):
        one_off = plan_with(folder, text, config="attribution.toml", start="2026-01-06")
        following = {
            "experiments",
            "incremental_effects",
            "attribution_report",
            "budget_plan",
            "latest_report",
        }
        assert build(folder).keys() == following
    stored = query(folder, "FROM budget_plan WHERE window_end = '2026-01-20'").set_index("channel")
    ranged = attribute(folder, start="2026-01-06").plan.set_index("channel")
    for plan in (stored[one_off.columns], ranged):
        pd.testing.assert_frame_equal(plan, one_off, check_dtype=False)
    (folder / "experiments/tests.csv").unlink()
    build(folder)
    assert_same_tables(snapshot(folder), untested)
    assert build(as_project(folder, plan={"fixed": ["Display"]})).keys() == {"budget_plan", "latest_report"}
    assert query(
        folder, "SELECT bool_and(proposed_spend = spend) AS it FROM budget_plan WHERE channel = 'Display'"
    ).it[0]


def test_a_backfill_builds_the_days_that_a_later_test_needs(folder):
    (folder / "experiments/tests.csv").write_text(FIRM_TEST.replace("01-15", "01-20"))
    build(as_project(folder), ends=[date(2026, 1, 18)])
    assert query(folder, "FROM budget_plan WHERE evidence = 'test'").channel.tolist() == ["Display"]


def test_a_list_with_no_tests_yet_changes_nothing(folder):
    untested = attribute("events", spend="spend").plan.set_index("channel")
    pd.testing.assert_frame_equal(plan_with(folder, HEADER), untested)


def test_spend_that_the_logs_know_nothing_of_moves_only_if_it_must():
    paths = pd.DataFrame({"path": ["A > B", "B"], "conversions": [300, 200], "non_conversions": [5000, 4000]})
    spend = pd.DataFrame({"channel": ["A", "B", "TV"], "spend": [1000, 300, 2000]})
    plans = (
        attribute(paths, spend=spend, settings={"plan.total_change": it}).plan for it in (0, -0.05, -0.1)
    )
    assert [it.set_index("channel").proposed_spend["TV"] for it in plans] == pytest.approx([2000, 2000, 1930])


def test_a_choice_of_models_never_gives_another_plan(folder):
    arguments = ["plan", "events", "--spend", "spend"]
    assert command(*arguments, "--models", "markov").stdout == command(*arguments).stdout
    with pytest.raises(InputError, match="needs the model incremental"):
        print(attribute("events", spend="spend", models="markov").plan)


def test_days_without_events_do_not_make_the_business_look_smaller(shop):
    whole, widened = (attribute(shop[0], spend=shop[1], start=it).plan for it in (None, "2025-06-01"))
    pd.testing.assert_frame_equal(widened.filter(like="test_"), whole.filter(like="test_"), rtol=0.01)
