import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline_tests.frames import RULES, assert_same, dealt, random_log
from attribution_pipeline_tests.random_logs import random_rules, settings_of

LOG = """user_id,timestamp,utm_source,utm_medium,utm_campaign,event,revenue
a,2026-01-01 09:00,google,cpc,Brand,page_view,
a,2026-01-02 09:00,google,cpc,shoes,page_view,
a,2026-01-03 09:00,google,organic,,page_view,
a,2026-01-04 09:00,,,,page_view,
a,2026-01-04 10:00,,,,purchase,120
b,2026-01-04 10:00,,,,purchase,7
"""


@pytest.mark.parametrize("seed", range(4))
def test_it_adds_up_to_the_ledger_and_to_the_spend(seed, small_batches):
    log = random_log(seed, count=200)
    log["campaign"] = dealt(seed, ["spring", "Spring", "sale", None], len(log))
    days = pd.date_range("2026-03-18", "2026-04-08").strftime("%Y-%m-%d")
    spend = pd.DataFrame(
        [(day, name) for day in days for name in ("spring", "sale", "radio")], columns=["date", "campaign"]
    )
    spend["spend"] = dealt(seed, [0, 3.5, 11], len(spend))
    spend = spend.assign(channel="Ads") if seed % 2 else spend
    settings = settings_of(random_rules(seed), "Europe/Berlin")
    result = attribute(
        log, 1, RULES, False, spend=spend, start="2026-03-23", end="2026-04-02", settings=settings
    )
    daily, keys = result.daily_credit, ["day", "model", "channel"]
    credited = daily[daily.conversions > 0].groupby(keys, as_index=False)[["conversions", "revenue"]].sum()
    assert_same(credited, result.ledger.groupby(keys, as_index=False)[["conversions", "revenue"]].sum())
    assert not daily.duplicated([*keys, "campaign"]).any()
    paid = spend[spend.date.between("2026-03-23", "2026-04-02") & (spend.spend > 0)]
    for model, rows in daily[daily.spend > 0].groupby("model"):
        found = rows.groupby([rows.day.map(str), rows.campaign.str.lower()]).spend.sum()
        assert found.to_dict() == pytest.approx(paid.groupby(["date", "campaign"]).spend.sum().to_dict())
        own = result.credit[(result.credit.model == model) & (result.credit.spend > 0)]
        assert rows.groupby("channel").spend.sum().to_dict() == pytest.approx(
            dict(zip(own.channel, own.spend, strict=True))
        )
    assert {*daily.model} == {*RULES}


def test_one_run_gives_channels_and_their_campaigns(write):
    write(log=LOG, google_ads="Day,Campaign,Cost\n2026-01-04,brand,6\n2026-01-01,Unseen,2\n")
    daily = attribute("log.csv", spend="google_ads.csv", models="linear,shapley").daily_credit
    assert [*daily] == ["day", "goal", "model", "channel", "campaign", "conversions", "revenue", "spend"]
    rows = {
        (it.model, it.day.day, it.channel, it.campaign): (it.revenue, it.spend) for it in daily.itertuples()
    }
    assert rows == {
        key: pytest.approx(figures)
        for model, (search, other) in {"linear": (30, 30), "shapley": (20, 40)}.items()
        for key, figures in {
            (model, 1, "Paid Search", "Unseen"): (0, 2),
            (model, 4, "Paid Search", "Brand"): (search, 6),
            (model, 4, "Paid Search", "shoes"): (search, 0),
            (model, 4, "Organic Search", "(not set)"): (other, 0),
            (model, 4, "Direct", "(not set)"): (other, 0),
            (model, 4, "(unattributed)", "(not set)"): (7, 0),
        }.items()
    }


def test_spend_without_dates_is_spread_over_the_window(write):
    write(log=LOG, spend="channel,spend\nPaid Search,8\n")
    daily = attribute("log.csv", spend="spend.csv", models="markov").daily_credit
    assert daily.groupby("day").spend.sum().tolist() == [2, 2, 2, 2]
    assert {*daily.model} == {"markov_per_journey"}
