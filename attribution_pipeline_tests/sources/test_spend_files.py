from collections import Counter
from datetime import date

import pytest

from attribution_pipeline.core.errors import InputError

FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)
EXPORTS = {
    "plain": "date_day,campaign,spend\n2026-03-01,A,1200.5\n2026-03-02,A,3\n",
    "Google Ads": 'Campaign report\n"March 1, 2026 - March 2, 2026"\nDay,Campaign,Budget,Cost,Cost / conv.\n'
    '2026-03-01,A,9,"1,200.50",1\n2026-03-02,A,9,3.00, --\nTotal: Account,--,--,"1,500.00",1\n',
    "Google Ads API": "segments.date,campaign.name,campaign.id,metrics.cost_micros\n"
    "2026-03-01,A,1,1200500000\n2026-03-02,A,1,3000000\n",
    "Meta": "Campaign name,Day,Amount spent (USD),Reporting starts,Reporting ends\n"
    ",,1203.5,2026-03-01,2026-03-31\n"
    "A,2026-03-01,1200.5,2026-03-01,2026-03-31\nA,2026-03-02,3,2026-03-01,2026-03-31\n",
    "Microsoft": '"Report Name: Campaigns"\n\n"TimePeriod","CampaignName","Spend"\n'
    '"2026-03-01","A","1200.50"\n"2026-03-02","A","3.00"\n\n"©2026 All rights reserved."\n',
    "German": "Tag;Kampagne;Kosten\n01.03.2026;A;1.200,50 €\n02.03.2026;A;3,00 €\nSumme;;1.203,50 €\n",
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_daily_exports(read, tool):
    assert read(EXPORTS[tool], "spend").rows == [
        {"day": FIRST, "campaign": "A", "spend": 1200.5},
        {"day": SECOND, "campaign": "A", "spend": 3},
    ]


def test_one_total_for_each_source(read):
    spend = read("utm_source,utm_medium,cost\ngoogle,cpc,5\nbing,cpc,2\n,,7\n", "spend")
    assert spend.rows == [
        {"source": name, "medium": "cpc", "spend": it} for name, it in (("google", 5), ("bing", 2))
    ]
    assert spend.left_out == {"totals row": 1}


def test_spend_without_a_name_is_kept_unless_it_is_the_total(read):
    assert read("channel,spend\nA,5\nB,2\n,4\n", "spend")["spend"] == [5, 2, 4]


def test_totals_are_told_from_names_like_them(read):
    assert read("channel,spend\nA,5\nB,2\nTotal spend,7\n", "spend")["spend"] == [5, 2]
    assert read("Report\nchannel,spend\nA,5\nB,2\nTotal Care,9\n", "spend")["spend"] == [5, 2, 9]
    assert read("channel,spend\nA,5\nA,2\nA Total,7\nB,1\nB Total,1\n", "spend")["spend"] == [5, 2, 1]


@pytest.mark.parametrize(
    ("names", "period", "days"),
    [
        ("Month", "March 2026", 31),
        ("Month", "Mar-26", 31),
        ("Month", "2026-03-01", 31),
        ("date", "2026-03", 31),
        ("Week", "2026-03-01", 7),
        ("Reporting starts,Reporting ends", "2026-03-01,2026-03-10", 10),
        ("Start date,End date", "2026-03-01,2026-03-01", 1),
    ],
)
def test_a_period_is_spread_over_its_days(read, names, period, days):
    spend = read(f"{names},channel,spend\n{period},A,{days * 2}\n", "spend", timezone="America/New_York")
    assert Counter(spend["spend"]) == {2: days}
    assert sorted(spend["day"]) == [date(2026, 3, day + 1) for day in range(days)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("booked,channel,spend\n2026-03-01,A,1\n", r"columns\.timestamp"),
        ("date,channel,paid\n2026-03-01,A,1\n", r"columns\.spend"),
        ("date,spend\n2026-03-01,1\n", r"columns\.channel"),
        ("date,channel,spend\n2026-03-01,A,1\n,B,2\n2026-03-02,A,1\n", "line 3, column date: an empty cell"),
        (
            "start date,end date,channel,spend\n2026-03-01,2026-03-02,A,1\n2026-03-01,2026-02-01,A,1\n",
            "line 3",
        ),
    ],
)
def test_bad_spend(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "spend")
