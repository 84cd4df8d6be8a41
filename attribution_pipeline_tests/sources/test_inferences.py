"""What is inferred is said, can be overridden, and a message's advice works the first time."""

import json
import re
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest

from attribution_pipeline import attribute
from attribution_pipeline_tests.projects import command

TOUCHES = "email,timestamp,channel\na@x.example,2026-03-01 09:00,Email\n"
PAGES = "anonymous_id,timestamp,event,page_url,referrer,revenue\n"
ADS = "user_id,timestamp,utm_source,utm_medium,revenue\nu,2026-03-01 09:00,facebook,cpc,100\n"


def orders(names, *rows):
    return f"email,created_at,{names}\n" + "".join(f"a@x.example,2026-03-02 10:00,{row}\n" for row in rows)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(files, *settings, code=0):
    """Files are given the role that their name begins with."""
    flags = {"orders": ["--conversions"], "spend": ["--spend"]}
    for name, text in files.items():
        Path(name).write_text(text)
    inputs = [it for name in files for it in (*flags.get(re.match("[a-z]+", name)[0], ()), name)]
    options = [it for setting in (*settings, "journeys.after_conversion=keep") for it in ("--set", setting)]
    run = command("report", *inputs, *options, "--models", "linear", "--format", "json", code=code)
    return json.loads(run.stdout or "[]"), run.stderr


def total(rows, column):
    return sum(row[column] or 0 for row in rows if row["channel"] != "(unattributed)")


SHARED = "device_id,user_id,timestamp,channel,revenue\n" + "".join(
    f"d{n},x,2026-03-01 09:00,Email,\n" for n in range(16)
)
EVENTS = "user_id,timestamp,channel,revenue\nu,2026-03-01 09:00,Email,"
INFERENCES = {
    "refunds": (
        {"t.csv": TOUCHES, "orders.csv": orders("total,refunded_amount", "100,30")},
        "refunded = refunded_amount", "input.refunds=ignore", "revenue", 70, 100,
    ),
    "cancelled orders": (
        {"t.csv": TOUCHES, "orders.csv": orders("total,status", "1,paid", "2,cancelled")},
        "cancelled and failed orders do not convert", "columns.status=", "revenue", 1, 3,
    ),
    "unpaid orders": (
        {"t.csv": TOUCHES, "orders.csv": orders("total,status", "1,paid", "2,pending")},
        "status", "input.converting_statuses=paid", "revenue", 3, 1,
    ),
    "line items": (
        {"t.csv": TOUCHES, "orders.csv": orders("order_id,sku,amount", "1,cup,5", "1,pot,5")},
        "line items add up", "input.line_items=false", "revenue", 10, 5,
    ),
    "repeated totals": (
        {"t.csv": TOUCHES, "orders.csv": orders("order_id,sku,order_total", "1,cup,5", "1,pot,5")},
        "an order's amount counts once", "input.line_items=true", "revenue", 5, 10,
    ),
    "unit prices": (
        {"t.csv": TOUCHES, "orders.csv": orders("unit_price,quantity", "5,3")},
        "price times quantity", "columns.quantity=", "revenue", 15, 5,
    ),
    "placeholders": (
        {"t.csv": "user_id,timestamp,channel,revenue\nguest,2026-03-01,Email,5\n"},
        "user_id", "input.placeholder_ids=[]", "revenue", 0, 5,
    ),
    "shared ids": (
        {"t.csv": SHARED + "e,x,2026-03-02 09:00,,5\n"},
        "too many devices share", "input.max_devices=20", "revenue", 0, 5,
    ),
    "visits": (
        {"t.csv": PAGES + "a,2026-03-01 09:00,Logged In,,,\na,2026-03-02 09:00,purchase,,,5\n"},
        "only page views are visits", "input.visit_events=Logged In", "revenue", 0, 5,
    ),
    "corrections": (
        {"t1.csv": EVENTS + "100\n", "t2.csv": EVENTS + "90\n"},
        "also in another file", "input.corrections=false", "revenue", 90, 190,
    ),
    "restated spend": (
        {"t.csv": ADS} | {f"spend_{n}.csv": f"date,source,cost\n2026-03-01,fb,{50 - n}\n" for n in (1, 2)},
        "spend_2.csv replaces spend of 49.00 in spend_1.csv", "input.overlapping_spend=add", "spend", 48, 97,
    ),
    "platforms": (
        {"t.csv": ADS, "spend_tiktok.csv": "date,campaign,cost\n2026-03-01,Spring,50\n"},
        "TikTok Ads export", 'input.platforms={"*tiktok*" = "meta_ads"}', "roas", 0, 2,
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", INFERENCES)
def test_an_inference_is_said_and_can_be_overridden(kind):
    files, words, setting, column, inferred, overridden = INFERENCES[kind]
    rows, said = report(files)
    assert words in said
    assert (total(rows, column), total(report(files, setting)[0], column)) == (inferred, overridden)


def test_payment_providers_can_be_named():
    rows = ["a,2026-03-01 09:00,page_view,https://shop.example/?gclid=1,,"]
    rows += ["a,2026-03-01 10:00,purchase,https://shop.example/,https://pay.bank.example/,8"]
    files = {"t.csv": PAGES + "\n".join(rows)}
    assert [row["channel"] for row in report(files)[0]] == ["Paid Search", "Referral"]
    assert [row["channel"] for row in report(files, "channels.payment_domains=bank.example")[0]] == [
        "Paid Search"
    ]


def test_every_missing_setting_is_asked_for_at_once():
    files = {
        "t.csv": "who;timestamp;channel;event;revenue\nu;01/02/2026;Email;seen;\nu;03/04/2026;;won;1.234\n",
        "spend.csv": "date,channel,paid\n2026-02-01,Email,5\n",
    }
    answers = {
        "columns.user_id": "who",
        "input.date_order": "dmy",
        "input.decimal": ",",
        "input.conversion_events": "won",
        "columns.spend": "paid",
    }
    _, message = report(files, code=2)
    assert set(re.findall(r"(?:columns|input)\.\w+", message)) == set(answers)
    rows, _ = report(
        files, *(f"{name}={value}" for name, value in answers.items()), "journeys.lookback_days=90"
    )
    assert (total(rows, "revenue"), total(rows, "spend")) == (1234, 5)


ADVICE = {
    "an unknown conversion event": {
        "t.csv": "user_id,timestamp,channel,event,revenue\nu,2026-03-01,A,seen,\nu,2026-03-02,,won,7\n"
    },
    "a renamed event": {
        f"t{n}.csv": f"user_id,timestamp,channel,event,revenue\nu{n},2026-03-0{n},A,{event},3.5\n"
        for n, event in ((1, "purchase"), (2, "checkout_done"))
    },
    "a renamed column": {
        f"t{n}.csv": f"user_id,timestamp,{name},revenue\nu{n},2026-03-0{n},A,3.5\n"
        for n, name in ((1, "channel"), (2, "mkt_chan"))
    },
    "unknown stages": {
        "t.csv": TOUCHES,
        "orders.csv": "email,stage,amount,close_date\n"
        "a@x.example,Demo,9,2026-03-02\na@x.example,Signed,7,2026-03-03\n",
    },
}  # fmt: skip


@pytest.mark.parametrize("kind", ADVICE)
def test_each_setting_that_a_message_offers_gives_the_right_total(kind):
    _, message = report(ADVICE[kind], code=2)
    offered = re.findall(r"((?:columns|input)\.\w+) = (\[.*?\])", message)
    assert len(offered) == 1 + (kind == "an unknown conversion event")
    for name, value in offered:
        assert total(report(ADVICE[kind], f"{name}={value}")[0], "revenue") == 7


def test_an_email_address_in_the_wrong_cell_is_not_repeated():
    _, message = report({"t.csv": "user_id,timestamp,channel\nu,2026-03-01,A\nv,ann@x.example,A\n"}, code=2)
    assert "line 3" in message
    assert "ann@" not in message


@pytest.mark.parametrize(
    "refunded", [[None, 1.0], [False, True], [None, datetime(2026, 3, 5)], [[], [{"total": -20.0}]]], ids=str
)
def test_a_typed_column_of_refunds_is_read_by_its_type(refunded):
    touches = pa.table({"user_id": ["a", "b"], "timestamp": ["2026-03-01"] * 2, "channel": ["A", "B"]})
    orders = touches.drop_columns("channel").append_column("total", [[10, 20]])
    credit = attribute(
        touches, models="linear", conversions=orders.append_column("refunded", [refunded])
    ).credit
    assert credit[["conversions", "revenue"]].to_numpy().tolist() == [[1, 10], [1, 0]]
