import json

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.frames import MODELS, assert_same, credit_of, dealt, random_log

LOG = "user_id,timestamp,channel\na,2026-01-01 09:00,Ads\nb,2026-01-01 09:00,Email\nc,2026-01-09 09:00,Blog\n"
RATES = "date,currency,rate\n2026-01-01,EUR,2\n2026-01-03,eur,3\n2026-01-05,EUR,\n2026-01-01,GBP,10\n"
DOLLARS = {"input.currency": "usd"}


def revenue(settings=DOLLARS, **options):
    return credit_of(
        attribute("log.csv", conversions="orders.csv", settings=settings, **options), measure="revenue"
    )


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_a_run_on_amounts_converted_by_hand(seed):
    log = random_log(seed).drop(columns="conversion_id")
    days = pd.date_range("2026-03-19", "2026-04-06").strftime("%Y-%m-%d")
    rates = pd.DataFrame(
        [(day, code) for day in days[::3] for code in ("EUR", "JPY")], columns=["date", "currency"]
    )
    rates["rate"] = dealt(seed, [0.0065, 1.08, 1.25, 2], len(rates))
    spend = pd.DataFrame(
        {"date": days, "channel": "Ads", "spend": 7.0, "currency": dealt(seed, ["EUR", "USD"], len(days))}
    )
    log["currency"] = dealt(seed, ["EUR", "JPY", "USD"], len(log))

    def by_hand(rows, days, amount):
        known = [
            rates[(rates.currency == code) & (rates.date <= day)].rate
            for code, day in zip(rows.currency, days, strict=True)
        ]
        return rows.drop(columns="currency").assign(
            **{amount: rows[amount] * [it.iloc[-1] if len(it) else 1 for it in known]}
        )

    zone = {"input.timezone": "Asia/Tokyo"}
    found = attribute(
        log, 1, MODELS, spend=spend, rates=rates.sample(frac=1, random_state=0), settings=zone | DOLLARS
    )
    local_days = log.timestamp.dt.tz_convert("Asia/Tokyo").dt.strftime("%Y-%m-%d")
    expected = attribute(
        by_hand(log, local_days, "revenue"), 1, MODELS, spend=by_hand(spend, days, "spend"), settings=zone
    )
    assert_same(found.credit, expected.credit)
    assert_same(found.reconciliation, expected.reconciliation)


@pytest.mark.parametrize(
    "orders",
    [
        "user_id,date,order_id,total,currency\na,2026-01-02,1,10,EUR\nb,2026-01-06,2,1,GBP\na,2026-01-04,1,-4,EUR\n",
        "user_id,date,order_id,total,currency\na,2026-01-02,1,10,EUR\nb,2026-01-06,2,1,GBP\n,2026-01-04,1,-4,\n",
        "user_id,date,order_id,total,refunded\na,2026-01-02,1,€10.00,€4.00\nb,2026-01-06,2,£1.00,\n",
        "user_id,date,order_id,Total (EUR),currency\na,2026-01-02,1,6,JPY\nb,2026-01-02,2,5,GBP\n",
        "user_id,date,order_id,sku,line_total,currency\na,2026-01-02,1,x,0,EUR\na,2026-01-02,1,y,6,EUR\n"
        "b,2026-01-02,2,x,10,USD\n",
        "user_id,date,order_id,total,currency,status\na,2026-01-02,1,6,EUR,paid\nb,2026-01-02,2,10,USD,paid\n"
        "b,2026-01-02,3,99,CHF,cancelled\n",
    ],
    ids=["refund", "bare refund", "signs", "header", "free first item", "cancelled"],
)
def test_an_order_is_converted_on_its_day_and_its_refund_at_its_rate(write, orders):
    write(log=LOG, orders=orders, rates=RATES)
    assert revenue(rates="rates.csv") == {"Ads": 12, "Email": 10}


def test_a_later_list_of_rates_stands_and_a_rate_of_one_names_the_currency(write):
    write(log=LOG, orders="user_id,date,total,currency\na,2026-01-02,10,EUR\n")
    write(rates="currency,rate\nEUR,2\nUSD,1\n", rates_corrected="Currency;Exchange rate\nEUR;1,5\n")
    assert revenue({}, rates=["rates_corrected.csv", "rates.csv"]) == {"Ads": 15}


def test_ga4s_dollars_serve_where_its_purchases_are_in_several_currencies(tmp_path):
    def purchase(user, code, amount, dollars, name="purchase"):
        kind = "purchase_revenue" if name == "purchase" else "refund_value"
        params = {"currency": code, "source": "google", "medium": "cpc"}
        return {
            "event_timestamp": str(1767260000_000000 + (name == "refund") * 10**9),
            "event_name": name,
            "user_pseudo_id": user,
            "event_params": [{"key": key, "value": {"string_value": it}} for key, it in params.items()],
            "ecommerce": {"transaction_id": user, kind: amount, f"{kind}_in_usd": dollars},
        }

    days = [
        [purchase("a", "EUR", 100, 110), purchase("a", "EUR", 50, 70, "refund")],
        [purchase("b", "JPY", 1000, 7)],
    ]
    for number, rows in enumerate(days):
        (tmp_path / f"{number}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert credit_of(attribute(tmp_path / "0.jsonl"), measure="revenue") == {"Paid Search": 50}
    result = attribute(tmp_path)
    assert credit_of(result, measure="revenue") == {"Paid Search": 62}
    assert "amounts in EUR, JPY are converted to USD (by GA4's own" in result.readings[-1]
    in_euros = attribute(
        tmp_path, rates=pd.DataFrame({"currency": ["USD"], "rate": [0.5]}), settings={"input.currency": "EUR"}
    )
    assert credit_of(in_euros, measure="revenue") == {"Paid Search": 53.5}


@pytest.mark.parametrize(
    ("rows", "rates", "settings", "message"),
    [
        ("a,2026-01-02,1,5,CHF", RATES, DOLLARS, "no rate for CHF on 2026-01-02, which orders.csv needs"),
        ("a,2025-12-30,1,5,EUR", RATES, DOLLARS, "no rate for EUR on 2025-12-30"),
        ("a,2026-01-02,1,5,EUR", None, DOLLARS, "no rate for EUR"),
        ("a,2026-01-02,1,5,EUR", RATES, {}, "nothing says what they convert to"),
        (
            "a,2026-01-02,1,5,EUR",
            RATES,
            {"input.currency": "EUR"},
            "EUR, the report's own currency, a rate of 2",
        ),
        ("a,2026-01-02,1,5,EUR\nb,2026-01-02,2,5,GBP", None, {}, "different currencies.*--rates"),
        (
            "a,2026-01-02,1,5,EUR\nb,2026-01-02,2,5,GBP\nb,2026-01-03,3,5,",
            RATES,
            DOLLARS,
            "one with no currency on 2026-01-03",
        ),
        (
            "a,2026-01-02,1,5,EUR\na,2026-01-03,1,-5,GBP",
            RATES,
            DOLLARS,
            "a refund in GBP on 2026-01-03, of an order in EUR",
        ),
        ("a,2026-01-02,1,$5,", RATES + "2026-01-01,CAD,1\n", DOLLARS, "which several currencies use"),
        (
            "a,2026-01-02,1,5,EUR",
            RATES + "2026-01-01,EUR,4\n",
            DOLLARS,
            "EUR has the rates 2 and 4 on 2026-01-01",
        ),
        (
            "a,2026-01-02,1,5,EUR",
            RATES + "2026-01-08,EUR,0\n",
            DOLLARS,
            "line 6, column rate: .* is no rate above zero",
        ),
    ],
)
def test_what_cannot_be_converted_is_named(write, rows, rates, settings, message):
    write(log=LOG, orders=f"user_id,date,order_id,total,currency\n{rows}\n", rates=rates or "")
    with pytest.raises(InputError, match=message):
        revenue(settings, rates=rates and "rates.csv")


def test_spend_in_a_currency_with_no_rate_is_named(write):
    write(
        log=LOG,
        orders="user_id,date,total\na,2026-01-02,9\n",
        rates=RATES,
        spend="date,channel,Cost (CHF)\n2026-01-04,Ads,3\n",
    )
    with pytest.raises(InputError, match=r"no rate for CHF on 2026-01-04, which spend.csv needs"):
        revenue(rates="rates.csv", spend="spend.csv")
