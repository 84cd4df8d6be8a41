import shutil

import pandas as pd
import pyarrow as pa
import pytest

from attribution_pipeline.request import Request
from attribution_pipeline.settings.sources import ROLES
from attribution_pipeline.simulate import simulate


@pytest.fixture(scope="session")
def find():
    def analysis(data, spend=None, first=None, last=None, **model):
        settings = {f"model.{name}": value for name, value in model.items()}
        inputs = dict.fromkeys(ROLES, ()) | {"events": [data], "spend": () if spend is None else [spend]}
        return Request(inputs, None, settings, first, last).results(keep_journeys=False).main

    return analysis


@pytest.fixture(scope="session")
def of_paths(find):
    """The analysis of rows of path, conversions, revenue and non-conversions."""
    columns = ["path", "conversions", "revenue", "non_conversions"]
    return lambda rows, **options: find(pd.DataFrame(rows, columns=columns), **options)


@pytest.fixture(scope="session")
def of_events(find):
    """The analysis of rows of user, time, channel and revenue."""
    columns = ["user_id", "timestamp", "channel", "revenue"]
    return lambda rows, **options: find(pd.DataFrame(rows, columns=columns), **options)


@pytest.fixture(scope="session")
def shop():
    return simulate(users=3000, days=40)


@pytest.fixture(scope="session")
def sample(find, shop):
    return find(shop.events, shop.spend)


@pytest.fixture(scope="session")
def project(find, shop):
    """The last of three stored windows of 20 days, the first of which it does not overlap."""
    days = [("2026-01-01", "2026-01-20"), ("2026-01-11", "2026-01-30"), ("2026-01-21", "2026-02-09")]
    windows = [find(shop.events, None, *window, models="markov") for window in days]
    windows[-1].history = pa.concat_tables(window.credit for window in windows)
    return windows[-1]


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
    ]


@pytest.fixture(scope="session")
def awkward(of_events, awkward_names):
    rows = []
    for user, name in enumerate(awkward_names):
        rows += [(f"secret{user}", "2026-01-01 10:00", awkward_names[user - 1], 0)]
        rows += [(f"secret{user}", "2026-01-02 10:00", name, 10 + user)]
    return of_events(rows, order=2)


@pytest.fixture(scope="session")
def campaigns(of_paths):
    """Campaign n closes 500 - n conversions. The smallest has nearly all the spend."""
    rows = [(f"c{(n * 7) % 500} > c{n}", 500 - n, 2.0 * (500 - n), 900) for n in range(500)]
    spend = pd.DataFrame({"channel": ["c499", "c300"], "spend": [1000, 1]})
    return of_paths(rows, spend=spend, models="last_touch,markov", intervals=False)


@pytest.fixture(scope="session")
def overcredited(of_paths):
    """The chain lets B's journeys go on to A's large orders, which none of them did."""
    return of_paths([("A > C", 50, 50_000, 0), ("B > A", 1, 1, 50)], models="markov,last_touch")


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with api.sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if not program:
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=program, args=flags)
