from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.pipeline.reports import window_results
from attribution_pipeline.request import Request
from attribution_pipeline.settings.sources import ROLES
from attribution_pipeline.simulate import simulate
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.projects import build, configure


@pytest.fixture(scope="session")
def find():
    def results(data, spend=None, first=None, last=None, compare=None, settings=None, **model):
        settings = {f"model.{name}": value for name, value in model.items()} | (settings or {})
        inputs = dict.fromkeys(ROLES, ()) | {"events": [data], "spend": () if spend is None else [spend]}
        return Request(inputs, None, settings, first, last, compare).results(keep_journeys=False)

    return results


@pytest.fixture(scope="session")
def of_paths(find):
    """The results of rows of path, conversions, revenue and non-conversions."""
    columns = ["path", "conversions", "revenue", "non_conversions"]
    return lambda rows, **options: find(pd.DataFrame(rows, columns=columns), **options)


@pytest.fixture(scope="session")
def of_events(find):
    """The results of rows of user, time, channel and revenue."""
    columns = ["user_id", "timestamp", "channel", "revenue"]
    return lambda rows, **options: find(pd.DataFrame(rows, columns=columns), **options)


@pytest.fixture(scope="session")
def shop():
    return simulate(users=6000, days=40)


@pytest.fixture(scope="session")
def sample(find, shop):
    """The simulated shop, in which Display reaches most people and causes nothing."""
    events = shop.events.to_pandas()
    events["campaign"] = [
        f"{name} {row % 20}" if name == "Email" else None for row, name in events.channel.items()
    ]
    return find(events, shop.spend)


@pytest.fixture(scope="session")
def deals():
    """Demos, of which some are won. Every win of Partners is huge, though it has the fewest."""
    rows = []
    for rank, channel in enumerate([*(f"Source {n}" for n in range(11)), "Partners"]):
        for n in range(40 - 2 * rank):
            user, size = f"secret{rank}-{n}", "Large" if n % 3 else "Small"
            rows.append((user, "2026-01-01 10:00", channel, "visit", None, size))
            rows += [(user, "2026-01-02 10:00", None, "demo", None, size)] * (n < 30 - 2 * rank)
            value = 9000 if channel == "Partners" else 100
            rows += [(user, "2026-01-03 10:00", None, "won", value, size)] * (n < 15 - rank)
    return pd.DataFrame(rows, columns=["user_id", "timestamp", "channel", "event", "revenue", "size"])


@pytest.fixture(scope="session")
def b2b(find, deals):
    return find(deals, settings={"goals": {"demo": ["demo"], "won": ["won"]}, "report.segments": ["size"]})


@pytest.fixture(scope="session")
def project_folder(tmp_path_factory):
    """Four stored windows of three days. Radio stops and Podcast starts; Print had one order."""
    folder, rows, spend = tmp_path_factory.mktemp("project"), [], []
    for number in range(6):
        day, paid = date(2026, 1, 1) + timedelta(number), "Radio" if number < 3 else "Podcast"
        orders = [paid] * 20 + ["Search"] * 30 + ["Print"] * (number == 0)
        rows += [(f"secret{number}-{n}", f"{day} 10:00", name, 50) for n, name in enumerate(orders)]
        rows += [(f"secret{number}+{n}", f"{day} 10:00", name, 0) for n, name in enumerate(orders)]
        spend += [(day, paid, 100), (day, "Search", 100)]
    schedule = {"window_days": 3, "start": date(2026, 1, 3)}
    configure(folder, input={"spend": ["spend.csv"]}, schedule=schedule, report={"segments": ["customer"]})
    columns = ["user_id", "timestamp", "channel", "revenue"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "events/log.csv", index=False)
    pd.DataFrame(spend, columns=["date", "channel", "spend"]).to_csv(folder / "spend.csv", index=False)
    build(folder)
    return folder


@pytest.fixture(scope="session")
def project(project_folder):
    with window_results(Pipeline(Project.open(project_folder), ASSETS), date(2026, 1, 6)) as results:
        yield results


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "</script><img src=x onerror=alert(1)>",
        '=HYPERLINK("http://example.invalid","x")',
        "{=1+1}",
        "<r><t>bold</t></r>",
        "[x](http://example.invalid) | `y`",
        "www.example.invalid a@b.invalid",
        "夏のセール・リターゲティング広告キャンペーン",
        "-5% &amp; more",
        "حملة رمضان 2026 للبحث المدفوع في جميع المناطق والأجهزة 15",
    ]


@pytest.fixture(scope="session")
def awkward(of_events, awkward_names):
    rows = []
    for user, name in enumerate(awkward_names):
        rows += [(f"secret{user}", "2026-01-01 10:00", awkward_names[user - 1], 0)]
        rows += [(f"secret{user}", "2026-01-02 10:00", name, 10 + user)]
    return of_events(rows, order=2)


@pytest.fixture(scope="session")
def campaigns(find):
    return of_campaigns(find, 2000)


@pytest.fixture(scope="session")
def few_campaigns(find):
    return of_campaigns(find, 20)


def of_campaigns(find, count):
    """Campaigns whose long names differ in the middle, with revenue in the billions."""
    number = np.tile(np.repeat(np.arange(count), 1 + np.arange(count)[::-1] * 3 // count), 2)
    names = np.array(
        [f"2026_EMEA_Prospecting_AlwaysOn_{n:04}_Lookalike_Conversions_AutoBid" for n in range(count)]
    )
    days = np.repeat(["2026-01-01", "2026-01-02"], len(number) // 2)
    events = {"user_id": np.arange(len(number)), "timestamp": days, "channel": names[number]}
    events["revenue"] = 1e9 + 1e6 * (np.arange(len(number)) % 977)
    spend = {
        "date": np.repeat(days[[0, -1]], count),
        "channel": np.tile(names, 2),
        "spend": 1e8 + np.arange(2 * count) * 1e5,
    }
    return find(pd.DataFrame(events), pd.DataFrame(spend), "2026-01-02", compare="previous")


@pytest.fixture(scope="session")
def overcredited(of_paths):
    """The chain lets B's journeys go on to A's large orders, which none of them did."""
    return of_paths([("A > C", 50, 50_000, 0), ("B > A", 1, 1, 50)], models="markov,last_touch")
