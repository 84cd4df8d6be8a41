import json

import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests.frames import MODELS, assert_same, credit_of, dealt, random_log
from attribution_pipeline_tests.projects import command
from attribution_pipeline_tests.random_logs import random_rules, settings_of

GOALS = {
    "signup": ["Signed Up"],
    "demo": {"events": ["demo"], "lookback_days": 5},
    "lead": ["demo", "won"],
    "won": ["won"],
}
LOG = """user_id,timestamp,channel,event,revenue,order_id
a,2026-01-01 09:00,Ads,visit,,
a,2026-01-02 09:00,,Signed Up,,
a,2026-01-03 09:00,Email,visit,,
a,2026-01-04 09:00,,purchase,50,o1
b,2026-01-04 09:00,Blog,visit,,
"""
SHOP = {"signup": ["signed_up"], "order": ["purchase"]}


@pytest.mark.parametrize("seed", range(4))
def test_each_goal_equals_a_run_in_which_only_its_events_convert(seed, small_batches):
    log = random_log(seed, count=200, converts=0.4, devices=6 * (seed % 2))
    if "device_id" in log:  # Which of two logins at one instant comes first hangs on all goals together.
        log = log.drop_duplicates(["device_id", "timestamp"])
    named = dealt(seed, ["Signed Up", "demo", "won"], len(log))
    log["event"] = [
        name if converts else "visit" for name, converts in zip(named, log.conversion, strict=True)
    ]
    log = log.drop(columns=["conversion", *["conversion_id"] * (seed % 4 == 3)])
    if "conversion_id" in log:  # A refund is of whichever goal has its order.
        log.loc[(log.revenue < 0) & log.conversion_id.str.startswith("o"), "event"] = "refund"
    settings = settings_of(random_rules(seed))
    together = attribute(log, 2, MODELS, goals=GOALS, settings=settings)
    for name, goal in GOALS.items():
        goal = goal if isinstance(goal, dict) else {"events": goal}
        own = {"input.conversion_events": goal["events"]}
        own |= {"journeys.lookback_days": goal["lookback_days"]} if "lookback_days" in goal else {}
        alone = attribute(log, 2, MODELS, settings=settings | own)
        assert_same(together.goal(name).credit, alone.credit, ["goal"])
        assert_same(together.goal(name).ledger, alone.ledger, ["goal"])
    assert together.credit.goal.unique().tolist() == [*GOALS]
    assert alone.credit.goal.isna().all()


def test_so_do_the_timing_model_and_the_plan():
    shop = simulate(users=4000, days=40)
    log = shop.events.to_pandas()
    log["event"] = log.pop("conversion").map({True: "purchase", False: "visit"})
    log.loc[(log.event == "purchase") & (log.revenue > 70), "event"] = "large"
    together = attribute(log, spend=shop.spend, goals={"all": ["purchase", "large"], "large": ["large"]})
    alone = attribute(log, spend=shop.spend, settings={"input.conversion_events": ["large"]})
    assert {"time_to_event", "incremental"} <= {*alone.credit.model}
    assert_same(together.goal("large").credit, alone.credit, ["goal"])
    assert_same(together.plan, alone.plan)


def test_an_order_list_supplies_its_own_event_and_the_log_the_others(write):
    write(log=LOG, orders="user_id,date,order_id,total\na,2026-01-04,o1,45\n")
    result = attribute("log.csv", conversions="orders.csv", goals=SHOP)
    assert credit_of(result, goal="signup") == {"Ads": 1}
    assert credit_of(result, "linear", "revenue", goal="order") == {"Ads": 22.5, "Email": 22.5}


def test_one_crm_file_gives_two_goals_and_a_deals_id_serves_both(write):
    write(
        log=LOG,
        crm="Deal ID,User,Demo On,Signed On,Amount\n7,a,2026-01-02,2026-01-05,900\n8,b,2026-01-05,,400\n",
        **{
            "b2b.toml": """
                input.events = "log.csv"
                goals = { demo = "demo", won = "won" }
                [[sources]]
                kind = "conversions"
                files = "crm.csv"
                columns = { timestamp = "Demo On", revenue = "" }
                set = { event = "demo" }
                [[sources]]
                kind = "conversions"
                files = "crm.csv"
                columns = { timestamp = "Signed On" }
                where = { "Signed On" = "*" }
                set = { event = "won" }
            """
        },
    )
    result = attribute(config="b2b.toml")
    assert credit_of(result, goal="demo") == {"Ads": 1, "Blog": 1}
    assert credit_of(result, measure="revenue", goal="won") == {"Email": 900}
    printed = json.loads(
        command("report", "--config", "b2b.toml", "--goal", "demo", "--format", "json").stdout
    )
    assert {it["goal"] for it in printed} == {"demo"}


@pytest.mark.parametrize(
    ("status", "expected"),
    [("", None), (', status = ""', {"Ads": 1, "Blog": 1}), (', status = "Stage"', {"Ads": 1})],
)
def test_a_demo_in_a_list_of_deals_needs_to_be_told_whether_lost_deals_count(write, status, expected):
    settings = f"""
        input.events = "log.csv"
        goals = {{ demo = "demo" }}
        [[sources]]
        kind = "conversions"
        files = "crm.csv"
        columns = {{ timestamp = "Demo On"{status} }}
        set = {{ event = "demo" }}
    """
    deals = "Deal ID,User,Demo On,Stage\n7,a,2026-01-02,Closed Won\n8,b,2026-01-05,Closed Lost\n"
    write(log=LOG, crm=deals, **{"b2b.toml": settings})
    if expected:
        assert credit_of(attribute(config="b2b.toml"), goal="demo") == expected
    else:
        with pytest.raises(InputError, match='set status = "" to count every deal'):
            attribute(config="b2b.toml")


def test_a_refund_of_one_goals_order_is_no_stray_for_another(write):
    write(log=LOG + "a,2026-01-04 10:00,,refund,20,o1\n")
    result = attribute("log.csv", goals=SHOP)
    assert credit_of(result, measure="revenue", goal="order") == {"Email": 30}
    assert not [note for note in result.notes if "Refunds" in note]


def test_a_goal_may_have_no_rows_yet_or_be_another_goals_visit(write):
    write(
        log="user_id,timestamp,utm_source,event\na,2026-01-01,,page_view\na,2026-01-02,,purchase\n",
        crm="user_id,date\n",
    )
    sources = [{"kind": "conversions", "files": "crm.csv", "set": {"event": "won"}}]
    goals = {"seen": "page_view", "order": "purchase", "won": "won"}
    result = attribute("log.csv", goals=goals, settings={"sources": sources})
    assert [credit_of(result, goal=it) for it in ("order", "won")] == [{"Direct": 1}, {}]


def test_each_goal_has_its_own_reconciliation_and_days_without_conversions(write):
    visits = [f"u{n},2026-01-{n % 20 + 1:02},Ads,{['visit', 'Signed Up'][n >= 40]}\n" for n in range(80)]
    write(log="user_id,timestamp,channel,event\n" + "".join(visits))
    write(orders="user_id,date,total\n" + "".join(f"u{n},2026-01-02,5\n" for n in range(9)))
    result = attribute("log.csv", conversions="orders.csv", goals=SHOP, models="linear")
    assert [note[:11] for note in result.notes if "no orders on 2026-01-01, 2026-01-03 to" in note] == [
        "Goal order:"
    ]
    lines = result.reconciliation.set_index(["goal", "reason"])
    assert lines.loc[("signup", "of another goal"), ["rows", "revenue"]].tolist() == [9, 45]


def test_a_lift_test_counts_only_for_its_own_goal(write):
    tests = "channel,start,end,incremental_conversions,standard_error{}\nAds,2026-01-01,2026-01-04,1,1{}\n"
    write(
        log=LOG, spend="date,channel,spend\n2026-01-01,Ads,5\n2026-01-04,Ads,5\n", bare=tests.format("", "")
    )
    write(named=tests.format(",goal", ",Signup"))
    result = attribute("log.csv", spend="spend.csv", experiments="named.csv", goals=SHOP)
    assert (result.goal("signup").plan.evidence[0], result.plan.evidence[0]) == ("test", "logs")
    with pytest.raises(InputError, match=r"bare.csv, line 2: nothing says which goal"):
        attribute("log.csv", spend="spend.csv", experiments="bare.csv", goals=SHOP)
    chosen = attribute(
        "log.csv", spend="spend.csv", experiments="bare.csv", goals=SHOP, settings={"plan.goal": "signup"}
    )
    assert_same(chosen.plan, result.goal("signup").plan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"goals": SHOP | {"trial": ["Sined Up"]}},
            "No row has an event of the goal trial.*events are 'Signed Up'",
        ),
        ({"goals": {"a": "Signed Up"}, "conversions": "orders.csv"}, "which goal they are"),
        ({"goals": SHOP | {"back": "refund"}}, "'refund' is a refund"),
        ({"goals": {"trial": []}}, "goals.trial.events"),
        ({"goals": SHOP, "settings": {"plan.goal": "ordr"}}, "Did you mean 'order'"),
        ({"goals": {"a": ["Signed Up"], "b": ["visit"]}, "conversions": "orders.csv"}, "which goal they are"),
        ({"goals": SHOP, "data": "paths.csv"}, r"path table.*Leave out \[goals\]"),
    ],
)
def test_goals_that_cannot_be_met_are_refused(write, options, message):
    write(log=LOG + "a,2026-01-05 09:00,,refund,5,o1\n")
    write(orders="user_id,date,total\na,2026-01-04,45\n", paths="path,conversions\nA > B,1\n")
    with pytest.raises(InputError, match=message):
        attribute(**{"data": "log.csv"} | options)
