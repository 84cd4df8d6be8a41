import random

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.frames import MODELS, assert_same, credit_of, dealt, random_log
from attribution_pipeline_tests.random_logs import random_rules, settings_of

VISITS = (
    "{},timestamp,channel\nc1,2026-01-01 09:00,Ads\nc2,2026-01-02 09:00,Email\nc3,2026-01-02 09:00,Blog\n"
)
ORDERS = "email,date,order_id,total\nZoë@Example.com,2026-01-03,o1,90\n"
ACCOUNTS = {"journeys.unit": "account_id"}


def linear(*data, **options):
    return credit_of(attribute(*data, models="linear", **options), "linear", "revenue")


@pytest.mark.parametrize("seed", range(4))
def test_a_map_gives_what_one_id_for_each_person_would(seed):
    rng, log = random.Random(seed), random_log(seed, count=200).drop(columns="conversion_id")
    people = log.user_id.dropna().unique()
    cookies = {it: [f"{it}-c{n}" for n in range(rng.randint(1, 3))] for it in people}
    # Only chains join them: a cookie to an address, that to a user, and the user to another address.
    rows = [(cookie, None, f"{it}@a.example") for it in people for cookie in cookies[it]]
    rows += [(None, it, f"{it}@{host}.example") for it in people for host in "ab"]
    rng.shuffle(rows)
    hidden = log.user_id.map(
        lambda it: rng.choice([*cookies[it], f"{it.upper()}@b.example", it]), na_action="ignore"
    )
    settings = settings_of(random_rules(seed))
    identities = pd.DataFrame(rows, columns=["cookie_id", "user_id", "email"])
    joined = attribute(log.assign(user_id=hidden), 1, MODELS, identities=identities, settings=settings)
    assert_same(joined.credit, attribute(log, 1, MODELS, settings=settings).credit)


@pytest.mark.parametrize("seed", range(4))
def test_accounts_equal_a_run_on_a_log_with_their_ids(seed, small_batches):
    log = random_log(seed, count=200, users=16, devices=9 * (seed >= 2)).drop(columns="conversion_id")
    people = log.user_id.dropna().unique()
    account = pd.Series(dealt(seed, ["acme", "bolt", "cog", None], len(people)), people)
    by_hand = log.assign(user_id=log.user_id.map(account).fillna(log.user_id))
    identities = account.rename_axis("user_id").reset_index(name="Account ID") if seed % 2 else None
    if identities is None:  # Each person's account is on only one of their rows.
        log["account_id"] = log.user_id.map(account).where(~log.user_id.duplicated())
    settings = settings_of(random_rules(seed))
    found = attribute(log, 1, MODELS, False, identities=identities, settings=settings | ACCOUNTS)
    assert_same(found.credit, attribute(by_hand, 1, MODELS, False, settings=settings).credit)


@pytest.mark.parametrize("column", ["cookie_id", "user_id"])
def test_orders_known_by_email_join_visits_known_by_cookie(write, column):
    write(
        log=VISITS.format(column),
        orders=ORDERS,
        ids="cookie,email\nc1,zoe\u0308@example.com\nc2, ZOË@example.com\nc3,\n",
    )
    assert linear("log.csv", conversions="orders.csv", identities="ids.csv") == {"Ads": 45, "Email": 45}


@pytest.mark.parametrize(
    "ids",
    [
        'anonymous_id,traits\nc1,"{""email"": ""zoë@example.com""}"\n',
        "cookie,email,secondary_email\nc1,old@example.com,zoë@example.com\n",
    ],
)
def test_an_address_is_found_wherever_a_map_keeps_it(write, ids):
    write(log=VISITS.format("cookie"), orders=ORDERS, ids=ids)
    assert linear("log.csv", conversions="orders.csv", identities="ids.csv") == {"Ads": 90}


def test_segments_identifies_table_needs_no_setting(write):
    write(
        pages="anonymous_id,user_id,timestamp,channel\nc1,,2026-01-01,Ads\nc2,,2026-01-01,Blog\nc2,8,2026-01-02,Email\n"
        "c9,9,2026-01-02,Radio\n",
        identifies="id,anonymous_id,user_id,received_at,email,name,context_ip\n"
        "m1,c1,7,2025-01-01 09:00,zoë@example.com,Zoë,10.0.0.1\nm2,c2,,2025-02-01 "
        "09:00,zoë@example.com,Zoë,10.0.0.1\n"
        "m3,c9,9,2025-02-01 09:00,bob@example.com,Zoë,10.0.0.1\n",
        orders=ORDERS,
    )
    found = linear("pages.csv", conversions="orders.csv", identities="identifies.csv")
    assert found == {"Ads": 30, "Blog": 30, "Email": 30}


@pytest.mark.parametrize(
    "bad_rows",
    [
        lambda n: [(f"c{n}", None, "shop@example.com")],
        lambda n: [("kiosk", f"u{n}", None)],
        lambda n: [(None, f"u{n}", "shop@example.com")],
        lambda n: [(f"c{n}", "tester", None)],
        lambda n: [(f"shared{n}", f"u{n}", None), (f"shared{n}", f"u{n + 1}", None)],
        lambda n: [(f"c{n}", "anonymous", "n/a")],
    ],
    ids=["address on devices", "device", "address", "user", "chain", "placeholder"],
)
def test_one_bad_id_fuses_nobody(bad_rows):
    people = range(300)
    log = pd.DataFrame(
        {"cookie_id": [f"c{n}" for n in people], "timestamp": "2026-01-01", "channel": ["Ads", "Blog"] * 150}
    )
    orders = pd.DataFrame(
        {"user_id": [f"u{n}" for n in people[::2]], "timestamp": "2026-01-02", "revenue": 1}
    )
    rows = [row for n in people for row in [(f"c{n}", f"u{n}", None), *bad_rows(n)]]
    identities = pd.DataFrame(rows, columns=["cookie_id", "user_id", "email"])
    assert linear(log, conversions=orders, identities=identities) == {"Ads": 150}


def test_numbers_of_different_kinds_are_different_people(write):
    write(
        log="device_id,user_id,timestamp,channel\n1,,2026-01-01,Ads\n2,,2026-01-01,Blog\n",
        orders="user_id,date,total\n2,2026-01-02,10\n",
        ids="device_id,user_id,account_id\n1,2,5\n2,1,5\n",
        mixed="user_id,contact_id\n1,2\n2,3\n",
    )
    assert linear("log.csv", conversions="orders.csv", identities="ids.csv") == {"Ads": 10}
    write(
        visits="visitor_id,timestamp,channel\n1,2026-01-01,Ads\n2,2026-01-01,Blog\n",
        one="visitor_id,customer_id\n1,2\n",
    )
    assert linear("visits.csv", conversions="orders.csv", identities="one.csv") == {"Ads": 10}
    with pytest.raises(
        InputError, match="'user_id' and 'contact_id' use the same numbers for different people"
    ):
        attribute("log.csv", conversions="orders.csv", identities="mixed.csv")


def test_a_deal_known_by_its_account_gets_every_colleagues_visits(write):
    write(
        log="user_id,timestamp,url\n"
        "ann,2026-01-01 09:00,https://x.example/?utm_source=google&utm_medium=cpc\n"
        "bob,2026-01-01 09:05,https://x.example/\n"
        "acme,2026-01-01 09:00,https://x.example/?utm_medium=email\n",
        deals="Company,Close Date,Stage,Amount\nacme,2026-01-05,Closed Won,800\n",
        ids="user_id,company\nann,old\nann,acme\nbob,acme\n",
    )
    options = {"conversions": "deals.csv", "identities": "ids.csv"}
    assert linear("log.csv", **options, settings={"journeys.unit": "company"}) == {
        "Paid Search": 400,
        "Direct": 400,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"identities": "ids.csv"}, "needs two columns of ids"),
        ({"settings": ACCOUNTS}, "journeys.unit is 'account_id', but no"),
    ],
)
def test_what_cannot_join_anybody_is_refused(write, options, message):
    write(log=VISITS.format("cookie"), orders=ORDERS, ids="email,plan\na@example.com,free\n")
    with pytest.raises(InputError, match=message):
        attribute("log.csv", conversions="orders.csv", **options)
