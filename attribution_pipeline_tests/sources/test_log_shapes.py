"""What the rows of a log mean, for the layouts that common tools export."""

import json

import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings import Settings, load_settings
from attribution_pipeline.sources import check_together


def log(names, *rows):
    """One user's rows on following days, with these further columns."""
    return f"user_id,timestamp,{names}\n" + "".join(
        f"u,2026-03-{day:02} 09:00,{row}\n" for day, row in enumerate(rows, 1)
    )


@pytest.mark.parametrize(
    ("name", "no", "yes"),
    [
        ("conversion", "0", "1"),
        ("conversion", "", "1.0"),
        ("converted", "FALSE", "True"),
        ("Is Conversion", "no", " Yes"),
        ("is_converting_session", "0", "1"),
        ("conversion_status", "Not converted", "Converted"),
        ("transactions", "", "2"),
        ("event_name", "page_view", "purchase"),
        ("event", "Product Viewed", "Order Completed"),
        ("touchpoint_type", "click", "conversion"),
        ("revenue", "0", "12.5"),
    ],
)
def test_what_marks_a_conversion(read, name, no, yes):
    assert read(log(f"channel,{name}", f"A,{no}", f",{yes}"))["is_conversion"] == [None, True]


def test_a_flag_outranks_an_event_and_an_event_outranks_revenue(read):
    rows = ("A,1,view,0", "A,0,purchase,0", "A,0,view,5")
    assert read(log("channel,conversion,event,revenue", *rows))["is_conversion"] == [True, None, None]
    assert read(log("channel,other,event,revenue", *rows))["is_conversion"] == [None, True, None]
    assert read(log("channel,other,another,revenue", *rows))["is_conversion"] == [None, None, True]


def test_a_column_of_clicks_and_impressions_leaves_conversions_to_revenue(read):
    events = read(log("channel,interaction_type,revenue", "A,Impression,", "B,click,5"))
    assert (events["is_impression"], events.conversions) == ([True, None], [5])


def test_chosen_conversion_events(read):
    events = read(log("channel,event", "A,purchase", "A,Sign Up"), conversion_events=["sign_up"])
    assert events["is_conversion"] == [None, True]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([log("channel,event", "A,view", "A,signup")], r"'signup', 'view'.*input\.conversion_events"),
        ([log("channel,won", "A,1")], r"'won'.*columns\.conversion.*--conversions"),
        ([log("channel,revenue,currency", "A,1,USD", "A,2,eur")], "EUR in file.csv, USD in file.csv"),
        ([log("channel,revenue", "A,€1"), log("channel,revenue (GBP)", "A,2")], "EUR.*GBP"),
    ],
)
def test_what_only_the_whole_input_shows(read, texts, message):
    with pytest.raises(InputError, match=message):
        check_together([read(text).reading for text in texts], Settings())


def test_files_without_conversions_are_fine_beside_one_that_has_them(read):
    touches = [read(log("channel,event", "A,view")).reading, read(log("channel", "A")).reading]
    orders = read("Customer ID,Order date,Order ID,Total\nu,2026-03-05,T1,$5.00\n", "conversions")
    check_together([*touches, orders.reading], Settings())
    assert (orders.conversions, orders["conversion_id"], orders["date_only"]) == ([5], ["T1"], [True])


def test_a_set_column_that_no_file_has(read):
    reading = read(log("channel,revenue", "A,1"), columns={"revenue": "net"}).reading
    with pytest.raises(InputError, match=r"columns\.revenue is 'net'"):
        check_together([reading], load_settings(overrides={"columns.revenue": "net"}))


def test_two_columns_that_fit_and_none(read):
    text = log("customer_id,channel,revenue", "c,A,1")
    with pytest.raises(InputError, match=r"'user_id' and 'customer_id'.*'revenue'.*columns\.user_id = "):
        read(text)
    assert read(text, columns={"user_id": "Customer ID"})["user_id"] == ["c"]
    with pytest.raises(InputError, match=r"'user_id', 'when', .*columns\.timestamp = "):
        read(log("channel,revenue", "A,1").replace("timestamp", "when"))


def test_ids_stay_text_and_markers_of_no_id_do_not(read):
    ids = ["007", "1.10", "1234567890.1234567891", "1e5", "NULL", "(not set)"]
    text = "cookie,time,channel\n" + "".join(f"{it},2026-03-01,A\n" for it in ids)
    assert read(text)["user_id"] == [*ids[:4], None, None]
    with pytest.raises(InputError, match="spreadsheet has rounded the ids"):
        read(text.replace("007", "1.23457E+18"))


def test_a_kind_of_customer_is_no_id(read):
    assert read("cookie,customer,date,channel\nd,new,2026-03-01,A\n")["user_id"] == ["d"]


def test_na_is_a_channel_unless_the_file_writes_it_for_none(read):
    assert read(log("channel,conversion", "NA,1", "A,0"))["channel"] == ["NA", "A"]
    assert read(log("channel,conversion,revenue", "NA,1,5", "A,0,NA"))["channel"] == [None, "A"]
    assert read(log("channel,conversion", "A,0", *["NA,1"] * 20))["channel"] == ["A", *[None] * 20]


def test_tags_click_ids_and_hosts_come_from_urls(read):
    events = read(
        log(
            "page_url,referrer",
            "https://Shop.example/?UTM_Source=news%20letter&utm_medium=email&utm_campaign=a+b#top,",
            "https://shop.example:8443/?gclid=x1,android-app://com.google.android.gm/",
            "/cart,www.Bing.com/search?q=a",
        )
    )
    assert [events[tag][0] for tag in ("source", "medium", "campaign")] == ["news letter", "email", "a b"]
    assert events["click_id"] == [None, "gclid", None]
    assert events["site"] == ["shop.example", "shop.example", None]
    assert events["referrer"] == [None, "com.google.android.gm", "www.bing.com"]
    assert events["is_page_view"] == [True] * 3


def test_an_order_without_a_source_is_no_visit(read):
    events = read(log("Source / Medium,revenue", "google / cpc,", ",", ",5"))
    assert (events["source"][0], events["medium"][0]) == ("google", "cpc")
    assert events["is_visit"] == [True, True, None]


def test_a_source_with_nothing_to_group_it_by_is_the_channel(read):
    assert read(log("traffic_source,revenue", "Google Ads,1"))["channel"] == ["Google Ads"]
    assert read(log("traffic_source,medium,revenue", "google,cpc,1"))["channel"] == [None]


def test_any_column_can_be_the_level(read):
    text = log("channel,Ad Group,revenue", "A,shoes,1")
    assert read(text, channels={"by": "ad_group"})["detail"] == ["shoes"]
    with pytest.raises(InputError, match=r"no column is named 'keyword'.*--by"):
        read(text, channels={"by": "keyword"})


def test_a_journeys_repeated_outcome_stays_on_its_latest_row(read):
    events = read(log("journey_id,channel,conversion,revenue", "1,A,1,10", "1,B,1,10", "2,A,0,0", "3,A,1,4"))
    assert events["is_conversion"] == [None, True, None, True]
    assert events.conversions == [10, 4]
    assert events.reading.left_out == {"outcome repeated on a touch": (0, 10)}


def test_a_conversion_time_in_seconds_makes_one_conversion(read):
    events = read(
        "timestamp\tuid\tcampaign\tconversion\tconversion_timestamp\tconversion_id\tclick\tcost\n"
        "0\t1\t10\t0\t-1\t-1\t0\t1e-05\n2\t2\t11\t1\t90000\t5\t1\t0.1\n50000\t2\t10\t1\t90000\t5\t0\t0.1\n"
    )
    assert events["channel"] == ["10", "11", "10", None]
    assert events["is_impression"] == [True, None, True, None]
    assert events["is_conversion"] == [None, None, None, True]
    assert events.times[3] == "1970-01-02 01:00:00"


def test_outcomes_repeated_without_a_journey_id_need_a_setting(read):
    text = "user_id,date,channel,converted,revenue\n" + "".join(
        f"{user},2026-03-0{day},{channel},{user % 2},5\n"
        for user in range(40)
        for day, channel in ((1, "A"), (2, "B"))
    )
    with pytest.raises(InputError, match=r'journey_id = "user_id".*journey_id = ""'):
        read(text)
    assert len(read(text, columns={"journey_id": "user_id"}).conversions) == 20
    assert len(read(text, columns={"journey_id": ""}).conversions) == 40
    orders = read(text.replace(",0,5", ",1,5"))
    assert len(orders.conversions) == 80
    assert 'columns.journey_id = "user_id"' in orders.reading.description
    # One row that does not convert, different amounts, or renewals through one channel settle it.
    assert len(read(text + "1,2026-03-03,A,0,\n").conversions) == 40
    assert len(read(text.replace("B,1,5", "B,1,6")).conversions) == 40
    assert len(read(text.replace(",B,", ",A,")).conversions) == 40


EXPORTS = {
    "cookies": (
        ",cookie,time,interaction,conversion,conversion_value,channel\n0,d,2026-03-01T09:00:00Z,conversion,1,6.5,A",
        {"user_id": "d", "channel": "A"},
    ),
    "Snowplow": (
        "platform,collector_tstamp,derived_tstamp,event,event_name,user_id,domain_userid,network_userid,"
        "mkt_source,refr_source,tr_orderid,tr_total,tr_total_base,ti_price\n"
        "web,2026-03-01 09:00:05,2026-03-01 09:00:00,unstruct,transaction,u,d,n,google,x,T1,6.5,7,1",
        {"user_id": "u", "device_id": "d", "source": "google", "conversion_id": "T1"},
    ),
    "Segment": (
        "anonymous_id,received_at,timestamp,event,channel,context_campaign_source,context_page_url,url,path,"
        "revenue,total\nd,2026-03-01 09:00:05,2026-03-01 09:00:00,order_completed,client,google,,,/a,6.5,9",
        {"user_id": "d", "source": "google", "channel": None},
    ),
    "Mixpanel": (
        json.dumps(
            {
                "event": "Purchase",
                "properties": {
                    "time": 1772355600,
                    "distinct_id": "u",
                    "utm_source": "google",
                    "revenue": 6.5,
                    "total": 9,
                },
            }
        ),
        {"user_id": "u", "source": "google"},
    ),
    "Matomo": (
        "visitorId,timestamp (actionDetails 0),timestamp (actionDetails 1),serverDate,firstActionTimestamp,"
        "visitConverted,totalEcommerceRevenue,totalAbandonedCartsRevenue,referrerTypeName\n"
        "d,1772355601,1772355602,2026-03-01,1772355600,1,6.5,3,Search Engines",
        {"user_id": "d", "channel": "Search Engines"},
    ),
    "Universal Analytics": (
        "fullVisitorId,visitStartTime,date,channelGrouping,totals.transactions,totals.transactionRevenue\n"
        "01,1772355600,20260301,Direct,1,6500000",
        {"user_id": "01", "channel": "Direct"},
    ),
    "cents": ("uid,created_at,channel,revenue_cents\nu,2026-03-01 09:00,A,650", {"channel": "A"}),
    "German": ("Kunden-ID;Datum;Uhrzeit;Kanal;Umsatz\nu;1. März 2026;09:00;A;6,50 €", {"channel": "A"}),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_exports_need_no_settings(read, tool):
    text, expected = EXPORTS[tool]
    events = read(text)
    assert (events.times, events.conversions) == (["2026-03-01 09:00:00"], [6.5])
    assert {name: events[name][0] for name in expected} == expected


def test_a_shops_item_rows_share_their_orders_id(read):
    orders = read(
        "Name,Email,Paid at,Total,Created at,Lineitem quantity,Source\n"
        "#1,a@example.com,,12,2026-03-01 09:00:00 -0500,1,web\n"
        "#1,a@example.com,,,2026-03-01 09:00:00 -0500,2,\n",
        "conversions",
    )
    assert (orders["conversion_id"], orders.conversions) == (["#1", "#1"], [12, 0])
