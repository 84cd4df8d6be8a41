import math

import pandas as pd
import pytest

from attribution_pipeline import attribute

DAYS = ["2026-01-01", "2026-01-02", "2026-01-03"]
EVENTS = pd.DataFrame(
    {
        "user_id": ["a", "b", "c", "d"],
        "timestamp": [f"{day} 10:00" for day in [*DAYS, DAYS[2]]],
        "utm_source": ["google", "google", "facebook", "bing"],
        "utm_medium": ["cpc", "cpc", "paid_social", "organic"],
        "utm_campaign": ["brand", "sale", "sale", None],
        "revenue": [100, 60, 0, 30],
    }
)


def daily(channel, amounts, days=DAYS):
    return pd.DataFrame({"date": days, "channel": channel, "spend": amounts})


def returns(spend, **options):
    result = attribute(EVENTS, models="last_touch", spend=spend, **options)
    rows = result.credit.set_index("channel")[["spend", "roas", "cpa"]].dropna(how="all")
    figures = {name: tuple(None if math.isnan(it) else it for it in row) for name, *row in rows.itertuples()}
    return figures, " ".join(result.notes)


def test_only_the_windows_days_count():
    spend = daily("paid  SEARCH", [10, 20, 10])
    assert returns(spend)[0] == {"Paid Search": (40, 4, 20)}
    assert returns(spend, start=DAYS[1])[0] == {"Paid Search": (30, 2, 30)}


def test_one_total_per_channel():
    spend = pd.DataFrame({"channel": ["Paid Search", "Paid Social", "Organic Search"], "spend": [80, 5, 0]})
    assert returns(spend)[0] == {
        "Paid Search": (80, 2, 40),
        "Paid Social": (5, 0, None),
        "Organic Search": (0, None, None),
    }


@pytest.mark.parametrize("tags", [{"medium": "cpc"}, {}], ids=["with a medium", "bare source"])
def test_spend_by_source_is_grouped_like_the_touches(tags):
    spend = pd.DataFrame({"source": ["google", "bing", "facebook"], "cost": [30, 10, 5], **tags})
    assert returns(spend)[0] == {"Paid Search": (40, 4, 20), "Paid Social": (5, 0, None)}


def test_conversions_with_no_value_have_a_cpa_and_no_roas(tmp_path):
    signups = EVENTS.drop(columns="revenue").assign(conversion=[1, 1, 0, 1])
    spend = pd.DataFrame({"source": "google", "campaign": ["brand", "sale"], "cost": [30, 10]})
    result = attribute(signups, models="linear", spend=spend)
    assert result.credit[["roas", "roas_low", "roas_high"]].isna().all(axis=None)
    assert result.credit.cpa.dropna().tolist() == [20]
    campaigns = pd.read_csv(result.save(tmp_path).with_name("campaigns.csv"))
    assert campaigns.roas.isna().all()


def test_orders_that_were_all_refunded_have_a_roas_of_zero():
    orders = EVENTS.assign(order_id=["o1", "o2", None, "o3"], refunded_amount=EVENTS.revenue)
    credit = attribute(orders, models="linear", spend=daily("Paid Search", [10, 20, 10])).credit
    assert credit.roas.dropna().tolist() == [0]


def test_spend_by_campaign():
    spend = pd.DataFrame({"source": "google", "campaign": ["Brand", "sale", None], "cost": [50, 6, 7]})
    assert returns(spend, by="campaign")[0] == {
        "brand": (50, 2, 50),
        "sale": (6, None, None),  # Half of its touches are Facebook's, which has no spend.
        "(no campaign given)": (7, 0, None),
    }


def test_spend_that_matches_no_touch_has_a_row_and_a_note():
    figures, notes = returns(daily("Radio", [1, 2, 3]))
    assert figures == {"Radio": (6, 0, None)}
    assert "Spend of 6.00 matches no channel on a path: Radio" in notes


def test_a_row_in_two_files_counts_once():
    files = [daily("Paid Search", [10, 20], DAYS[:2]), daily("Paid Search", [20, 10], DAYS[1:])]
    assert returns(files)[0] == {"Paid Search": (40, 4, 20)}


def test_spend_that_does_not_span_the_window_gives_no_returns():
    figures, notes = returns(daily("Paid Search", [20, 10], DAYS[1:]))
    assert figures == {"Paid Search": (30, None, None)}
    assert "--from 2026-01-02 --to 2026-01-03" in notes


def test_the_interval_of_roas_is_that_of_revenue_over_spend():
    row = attribute(EVENTS, models="linear", spend=daily("Paid Search", [10, 20, 10])).credit.iloc[0]
    assert row.roas_low < row.roas < row.roas_high
    assert (row.roas_low, row.roas_high) == pytest.approx((row.revenue_low / 40, row.revenue_high / 40))
