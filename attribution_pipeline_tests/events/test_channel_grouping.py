import re
import tomllib

import pandas as pd
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.settings.template import settings_file

SHOP = "https://www.shop.example/"


def paths(columns, **options):
    """The path of each row's user, where each row is another user's."""
    events = pd.DataFrame(columns)
    events = events.assign(user_id=events.index.astype(str), timestamp="2026-01-01 10:00", conversion=False)
    journeys = attribute(events, models="linear", intervals=False, **options).journeys
    return journeys.set_index("user_id").path[events.user_id].tolist()


def test_default_groups():
    groups = {
        ("google", "cpc"): "Paid Search",
        ("Bing", "PPC"): "Paid Search",
        ("google", "organic"): "Organic Search",
        ("facebook", "paid_social"): "Paid Social",
        ("l.instagram.com", "referral"): "Organic Social",
        ("youtube", "cpv"): "Paid Video",
        ("youtube.com", "referral"): "Organic Video",
        ("amazon", "cpc"): "Paid Shopping",
        ("criteo", "display"): "Display",
        ("taboola", "cpc"): "Paid Other",
        ("newsletter", "e-mail"): "Email",
        ("partner", "affiliate"): "Affiliates",
        ("mail.google.com", "referral"): "Referral",
        ("shop", "sms"): "SMS",
        ("(direct)", "(none)"): "Direct",
        (None, None): "Direct",
        ("flyer", "print"): "Unassigned",
    }
    sources, mediums = zip(*groups, strict=True)
    assert paths({"utm_source": sources, "utm_medium": mediums}) == [*groups.values()]


def test_every_source_that_ga4_lists_is_in_its_group(public_data):
    listed = pd.read_csv(public_data / "ga4_source_categories.csv")
    expected = "Paid " + listed.source_category.str.removeprefix("SOURCE_CATEGORY_").str.title()
    assert paths({"utm_source": listed.source, "utm_medium": "cpc"}) == expected.tolist()


def test_the_example_of_a_brand_rule_leaves_other_campaigns_alone():
    campaigns = ["Brand_UK", "Search_Brand_US", "Search_NonBrand_US", "Search_Non_Brand_US", "Brandenburg"]
    example = re.search(r"# (rules = .*\]) +#", settings_file({}, {}))[1]
    found = paths(
        {"source": "google", "medium": "cpc", "campaign": campaigns},
        settings={"channels": tomllib.loads(example)},
    )
    assert [it == "Brand Search" for it in found] == [True, True, False, False, False]


def test_urls_referrers_and_own_domains():
    groups = {
        (f"{SHOP}?gclid=1&utm_medium=organic", None): "Paid Search",
        (f"{SHOP}?utm_source=news&utm_medium=email", "https://mail.google.com/"): "Email",
        (f"{SHOP}?fbclid=1", None): "Organic Social",
        (SHOP, "https://www.google.co.uk/"): "Organic Search",
        (SHOP, "https://blog.shop.example/post"): "Direct",
        (SHOP, "https://checkout.pay.example/"): "Direct",
        (SHOP, "https://repay.example/"): "Referral",
        (SHOP, "https://myshop.example/"): "Referral",
    }
    urls, referrers = zip(*groups, strict=True)
    found = paths(
        {"page_url": urls, "referrer": referrers}, settings={"channels.own_domains": ["pay.example"]}
    )
    assert found == [*groups.values()]


def test_rules_come_first_and_in_order():
    rules = [
        {"name": "Brand's", "source": "google", "campaign": ["brand*", "a.b (c)"]},
        {"name": "Search", "channel": "* search"},
    ]
    columns = {
        "source": ["Google", "google", "google", "bing", "news"],
        "medium": ["cpc"] * 4 + ["email"],
        "campaign": ["BRAND uk", "a.b (c)", "axb (c)", "brand", None],
    }
    assert paths(columns, settings={"channels.rules": rules}) == ["Brand's"] * 2 + ["Search"] * 2 + ["Email"]


def test_rules_rename_the_steps_of_a_path_table():
    table = pd.DataFrame({"path": ["fb > Email > IG"], "conversions": [3]})
    settings = {"channels.rules": [{"name": "Social", "channel": ["fb", "ig"]}]}
    assert attribute(table, settings=settings).paths.path.tolist() == ["Social > Email > Social"]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("source", ["google", "(direct)"]),
        ("medium", ["cpc", "(none)"]),
        ("campaign", ["Sale", "(not set)"]),
        ("creative", ["Red", "(not set)"]),
    ],
)
def test_credit_by_another_column(by, expected):
    first = {"source": "google", "medium": "cpc", "campaign": "Sale", "creative": "Red"}
    assert paths({name: [value, None] for name, value in first.items()}, by=by) == expected


@pytest.mark.parametrize(
    ("views", "path"),
    [
        ([("10:00", "?gclid=1"), ("10:30", ""), ("11:00", "")], "Paid Search"),
        ([("10:00", "?gclid=1"), ("10:31", "")], "Paid Search > Direct"),
        (
            [("10:00", ""), ("10:01", "?gclid=1"), ("10:02", "?utm_medium=email")],
            "Direct > Paid Search > Email",
        ),
        ([("10:00:00", ""), ("10:00:02", "?gclid=1"), ("10:05:00", "?gclid=1")], "Paid Search"),
        ([("10:00", ""), ("11:00", "?gclid=1")], "Direct > Paid Search"),
        ([("10:00", "?gclid=1", "s1"), ("10:01", "", "s2"), ("13:00", "", "s1")], "Paid Search > Direct"),
    ],
)
def test_a_session_makes_a_touch_for_each_source(views, path):
    rows = [("u", f"2026-01-01 {time}", "page_view", SHOP + query, *rest) for time, query, *rest in views]
    names = ["user_id", "timestamp", "event_name", "page_url", "session_id"][: len(rows[0])]
    order = ("u", "2026-01-01 14:00", "purchase", None, None)[: len(names)]
    assert attribute(pd.DataFrame([*rows, order], columns=names)).journeys.path.tolist() == [path]
