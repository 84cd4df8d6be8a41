import json
from collections import Counter

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.frames import MODELS, assert_same, credit_of, dealt, random_log
from attribution_pipeline_tests.projects import command
from attribution_pipeline_tests.random_logs import random_rules, settings_of

OF_THE_WINDOW = ["window_start", "window_end", "days_before_data", "days_without_events"]
ADDED = ["segment_by", "segment", "segment_caution"]
LOG = """user_id,timestamp,channel,conversion,revenue,country
a,2026-01-01,Ads,0,,DE
a,2026-01-02,Email,0,,NA
a,2026-01-03,Blog,0,,
a,2026-01-04,,1,10,
a,2026-01-05,Ads,0,,de
a,2026-01-06,,1,20,FR
b,2026-01-05,Ads,0,,DE
b,2026-01-06,,1,40,de
c,2026-01-05,Ads,0,,DE
d,2026-01-05,Email,1,80,
"""
SPEND = "date,channel,spend\n2026-01-01,Ads,30\n2026-01-06,Ads,30\n"


@pytest.mark.parametrize("seed", range(4))
def test_each_segment_equals_a_run_on_its_own_rows(seed, small_batches):
    log = random_log(seed, count=240, users=24).dropna(subset="user_id")
    log["conversion_id"] = log.conversion_id.where(
        log.conversion_id == "(not set)", log.conversion_id + log.user_id
    )
    log["country"] = log.user_id.map(
        dict(zip(log.user_id, dealt(seed, ["DE", "FR", "UK"], len(log)), strict=True))
    )
    settings = settings_of(random_rules(seed))
    rows = attribute(
        log, 1 + seed % 2, MODELS, segments=["country", "customer"], settings=settings
    ).segment_credit
    for country, own in log.groupby("country"):
        alone = attribute(own, 1 + seed % 2, MODELS, settings=settings).credit
        assert_same(rows[rows.segment == country], alone, ADDED + OF_THE_WINDOW)


@pytest.mark.parametrize("seed", range(4))
def test_journeys_get_the_segments_that_a_slow_reading_gives_and_add_up(seed, small_batches):
    log = random_log(seed, count=160).drop(columns=["conversion_id", "touch_type"]).dropna(subset="user_id")
    log = log[log.revenue >= 0].drop_duplicates(["user_id", "timestamp"])
    log["plan"] = dealt(seed, ["free", "paid", None, None], len(log))
    rules = {"journeys.lookback_days": 3, "journeys.after_conversion": ["keep", "restart"][seed % 2]}
    result = attribute(log, 1, MODELS, segments=["plan", "customer"], start="2026-03-24", settings=rules)
    expected, found = Counter(), Counter()
    for journey in result.journeys.itertuples():
        own = log[(log.user_id == journey.user_id) & (log.timestamp <= journey.ended_at)].sort_values(
            "timestamp"
        )
        times = pd.to_datetime(list(journey.touched_at), utc=True)
        values = own[own.timestamp.isin([*times, journey.ended_at])].plan.dropna().tolist()
        customer = "returning" if own.conversion[:-1].any() else "new"
        segments = {"plan": values[-1] if values else "(none)", "customer": customer}
        assert json.loads(journey.segments) == segments
        expected.update(dict.fromkeys(segments.items(), journey.revenue))
    for row in result.segment_credit.query("model == 'markov'").itertuples():
        found[row.segment_by, row.segment] += row.revenue
    assert {key: found[key] for key in expected} == pytest.approx(dict(expected))
    totals = result.segment_credit.groupby(["segment_by", "model"])[["conversions", "revenue"]].sum()
    whole = result.credit.query("model == 'markov'")[["conversions", "revenue"]].sum()
    assert ((totals - whole).abs() < 1e-8).all(axis=None)
    for column in ("plan", "customer"):  # A rule's credit adds up channel by channel, too.
        rows = result.segment_credit.query(f"model == 'time_decay' and segment_by == '{column}'")
        summed = rows.groupby("channel").revenue.sum().round(6)
        assert summed[summed != 0].to_dict() == pytest.approx(credit_of(result, "time_decay", "revenue"))


def test_the_command_prints_segments_with_the_cost_of_a_new_customer(write):
    write(log=LOG, spend=SPEND)
    options = [
        "--spend",
        "spend.csv",
        "--segment",
        "Country",
        "--segment",
        "customer",
        "--models",
        "first_touch",
    ]
    run = command("report", "log.csv", *options, "--format", "json")
    rows = {(it["segment"], it["channel"]): it for it in json.loads(run.stdout) if it["conversions"]}
    assert {key: it["revenue"] for key, it in rows.items()} == {
        ("NA", "Ads"): 10,
        ("FR", "Ads"): 20,
        ("DE", "Ads"): 40,
        ("(none)", "Email"): 80,
        ("new", "Ads"): 50,
        ("new", "Email"): 80,
        ("returning", "Ads"): 20,
    }
    assert {key: it["cpa"] for key, it in rows.items() if it["cpa"]} == {("new", "Ads"): 30}
    assert not any(it["spend"] or it["roas"] for it in rows.values())
    assert all("Too thin" in it["segment_caution"] for it in rows.values())
    assert "too short to know who is new: it has 0 days" in run.stderr
    assert "For Country = DE, FR, NA, (none), do not rely on Markov credit" in run.stderr


def test_the_note_on_a_short_log_is_given_once_for_all_goals(write):
    write(
        log="user_id,timestamp,channel,event\na,2026-01-01,Ads,signup\nb,2026-01-05,Ads,signup\n",
        deals="user_id,timestamp,event\na,2026-01-03,won\nb,2026-01-06,won\n",
    )
    goals = {"signup": ["signup"], "won": ["won"]}
    result = attribute(
        "log.csv", 1, "linear", conversions="deals.csv", goals=goals, segments="customer", start="2026-01-05"
    )
    (note,) = [note for note in result.notes if "who is new" in note]
    assert note.startswith("The log is too short to know who is new: it has at most 4 days")


def test_a_year_of_earlier_orders_tells_who_is_new(write):
    write(log=LOG + "b,2024-06-01,,1,5,DE\n")
    result = attribute("log.csv", segments="customer", start="2026-01-01")
    assert credit_of(result, measure="revenue", segment="returning") == {"Ads": 60}
    assert not [note for note in result.notes if "who is new" in note]


def test_spend_is_split_where_it_has_the_column(write):
    write(
        log=LOG,
        spend="date,channel,country,spend\n2026-01-01,Ads,de,8\n2026-01-06,Ads,FR,4\n2026-01-06,Ads,ES,1\n",
    )
    rows = attribute("log.csv", spend="spend.csv", segments="country").segment_credit
    rows = rows[(rows.model == "last_touch") & rows.spend.notna()]
    assert {it.segment: (it.spend, it.roas) for it in rows.itertuples()} == {
        "DE": (8, 5),
        "FR": (4, 5),
        "ES": (1, 0),
    }
    write(more="date,channel,ad,spend\n2026-01-02,Ads,x,9\n")
    both = attribute(
        "log.csv",
        spend=["spend.csv", "more.csv"],
        segments="country",
        settings={"input.overlapping_spend": "add"},
    )
    rows = both.segment_credit.query("model == 'last_touch' and channel == 'Ads' and spend > 0")
    assert rows.spend.sum() == 22
    assert rows.roas.isna().all()
    assert {*rows.no_roas_reason} == {"some of its spend has no country"}


def test_a_column_named_customer_is_read_unless_it_holds_the_ids(write):
    write(own=LOG.replace("country", "customer"), ids=LOG.replace("user_id", "customer"))
    assert {*attribute("own.csv", segments="customer").segment_credit.segment} == {"DE", "FR", "NA", "(none)"}
    assert {*attribute("ids.csv", segments="customer").segment_credit.segment} == {"new", "returning"}


def test_a_column_that_only_orders_have_is_flagged():
    users = [f"u{it}" for it in range(120)]
    log = pd.DataFrame({"user_id": users, "timestamp": "2026-01-01", "channel": "Ads"})
    orders = pd.DataFrame({"user_id": users[:60], "timestamp": "2026-01-02", "shelf": "shoes"})
    rows = attribute(log, conversions=orders, segments="shelf").segment_credit
    assert "Every journey in it converts" in rows[rows.segment == "shoes"].segment_caution.iloc[0]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("contry", "No log or order list has a column 'contry'.*nearest are 'country'"),
        ("user_id", "holds ids"),
        ("city", "'city' has more values than the limit of 250"),
    ],
)
def test_a_column_that_gives_no_segments_is_refused(column, message):
    log = random_log(0, count=300)
    with pytest.raises(InputError, match=message):
        attribute(log.assign(country="DE", city=[f"c{it}" for it in log.index]), segments=column)
