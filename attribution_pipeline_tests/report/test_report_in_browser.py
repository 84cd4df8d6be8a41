"""Each test runs in Chromium and in Firefox."""

import os
import re
from copy import copy
from functools import cache

import pytest
from selenium.webdriver import Keys

from attribution_pipeline.report.page import render_page
from attribution_pipeline_tests.report.browsers import Browser, programs

PHONE = 360


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    if not all(programs(request.param)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{request.param} or its driver is missing")
    browser = Browser(request.param)
    yield browser
    browser.driver.quit()


@pytest.fixture(scope="session")
def file_of(tmp_path_factory):
    @cache
    def written(results):
        file = tmp_path_factory.mktemp("page") / "report.html"
        file.write_bytes(render_page(results).encode())
        return file

    return written


@pytest.fixture
def visit(browser, file_of):
    """Opens a page, and fails the test if that has an error, asks for anything or scrolls sideways."""
    yield lambda results, width=1240: browser.open(file_of(results), width)
    assert browser.trouble() == []
    assert browser.all("html, .scroll", "it.scrollWidth - it.clientWidth").count(0) == len(
        browser.all("html, .scroll", "1")
    )


def number(text):
    return float(text.strip("▲%").replace(",", ""))


def names(page, table):
    return [row[0][0] for row in page.rows(table)]


def column(page, table, heading):
    """The lines of each row's cell under the heading, by the row's name."""
    place = page.all(f"#{table} thead th", "it.textContent").index(heading)
    return {row[0][0]: row[place] for row in page.rows(table) if row[1:]}


def figures(page, table, heading):
    return {name: number(cell[0]) for name, cell in column(page, table, heading).items() if cell[0]}


def choose(page, selector):
    page.find(f"nav {selector}").click()
    page.settled()


def test_the_figures_and_the_bars_are_the_credit_table_in_either_measure(visit, sample):
    page, credit = visit(sample), sample.credit.to_pandas().set_index(["model", "channel"]).sort_index()
    markov = credit.loc["markov"]
    for measure in ("conversions", "revenue"):
        choose(page, f"[value={measure}]")
        assert figures(page, "channel-table", f"Credited {measure}") == pytest.approx(
            dict(markov[measure]), abs=0.5
        )
        for heading, model in ((f"Incremental {measure}", "incremental"), (f"Credited {measure}", "markov")):
            ends = column(page, "channel-table", heading)["Display"][1].split(" to ")
            expected = credit.loc[model, "Display"][[f"{measure}_low", f"{measure}_high"]]
            assert [*map(number, ends)] == pytest.approx([*expected], abs=0.5)
        heading, ratio = {"conversions": ("CPA", "cpa"), "revenue": ("ROAS", "roas")}[measure]
        returns = dict(credit[ratio]["incremental"].dropna())
        assert figures(page, "plan-table", f"Incremental {heading}") == pytest.approx(returns, abs=0.006)
        drawn, widths = page.all("#credit .name"), page.all("#credit .bar", "it.offsetWidth")
        assert [it / widths[0] for it in widths] == pytest.approx(
            [*markov[measure][drawn] / markov[measure].max()], abs=0.01
        )
        shares = 100 * credit[measure]["linear"] / markov[measure].sum()
        assert figures(page, "model-table", "Linear") == pytest.approx(dict(shares), abs=0.051)

    page.find("#credit .legend button", "Markov").click()
    assert page.all("#credit .bar, #credit .whisker") == []
    assert len(page.all("#credit .track .series-1")) == len(drawn)
    page.find("#credit .legend button", "Markov").click()
    assert len(page.all("#credit .bar")) == len(drawn)


def test_a_channel_opens_to_its_campaigns_and_a_sort_outlasts_the_switch(visit, sample):
    page, markov = visit(sample), sample.credit.to_pandas().query("model == 'markov'").set_index("channel")
    by_roas = [*markov.roas.dropna().sort_values(ascending=False).index]
    page.find("#channel-table thead bdi", "ROAS").send_keys(Keys.ENTER)
    assert names(page, "channel-table")[: len(by_roas)] == by_roas
    page.find("#channel-table thead th", "ROAS").click()
    choose(page, "[value=revenue]")
    order = names(page, "channel-table")
    assert (order[: len(by_roas)], order[-1]) == (by_roas[::-1], "(unattributed)")

    page.find("#channel-table .expand", "21 campaigns").click()
    page.find("#channel-table .more button", "Show 6 more rows").click()
    revenue = figures(page, "channel-table", "Credited revenue")
    assert sum(revenue[f"Email {n}"] for n in range(20)) == pytest.approx(markov.revenue["Email"], abs=10)
    page.find("#channel-table input").send_keys("EMAIL 17")
    assert names(page, "channel-table") == ["Email", "Email 17"]


def test_everything_follows_the_switches_and_a_reload_keeps_them(visit, b2b, deals):
    page = visit(b2b)
    assert "Partners" not in page.all("#credit .name") + page.all("#effects .name") + names(
        page, "path-table"
    )
    choose(page, "[value=revenue]")
    page.driver.refresh()
    assert page.settled().all("nav [aria-pressed=true]") == ["Revenue"]
    tops = [page.all(f"#{chart} .name")[0] for chart in ("credit", "effects")]
    tops += [names(page, f"{table}-table")[0] for table in ("channel", "model", "path", "role")]
    assert tops == ["Partners"] * 6
    assert "Of that revenue, 36,000 came after Partners" in page.all(".answer")[0]
    labels = page.all("main [aria-label], main h3", "it.ariaLabel ?? it.innerText")
    assert "Credited revenue, top 10 of 12 channels" in labels
    assert [label for label in labels if "conversions" in label.lower()] == []

    choose(page, "option[value='size=Small']")
    small = deals.query("size == 'Small'")
    assert page.all(".tiles dd")[:2] == [str((small.event == "won").sum()), f"{small.revenue.sum():,.0f}"]
    choose(page, "option[value=demo]")
    page.driver.refresh()
    assert page.settled().all("nav select", "it.value") == ["demo", "size=Small"]
    assert page.all("nav [name=measure]", "it.disabled") == [False, True]
    sources = small.channel.ffill()[small.event == "demo"].value_counts()
    assert figures(page, "channel-table", "Credited conversions") == dict(sources)


def test_any_of_2000_campaigns_can_be_found_and_the_page_is_under_6_mb(visit, file_of, campaigns):
    page, markov = visit(campaigns), campaigns.credit.to_pandas().query("model == 'markov'")
    assert file_of(campaigns).stat().st_size < 6_000_000
    assert names(page, "channel-table")[15:] == ["Show 1,985 more rows"]
    page.find("#channel-table thead th", "Spend").click()
    assert names(page, "channel-table")[0] == markov.channel[markov.spend.idxmax()]
    for table in ("channel-table", "plan-table", "change-table", "model-table"):
        page.find(f"#{table} input").send_keys("1234")
        assert names(page, table) == ["2026_EMEA_Prospecting_AlwaysOn_1234_Lookalike_Conversions_AutoBid"]
    shortened = page.all("#credit bdi", "[it.innerText, it.title]")
    assert len(shortened) == 10
    assert all("…" in short and whole.split("_")[4] in short for short, whole in shortened)


def test_a_page_over_its_budget_is_packed_whole_and_shows_the_same(visit, b2b, monkeypatch):
    expected = visit(b2b).all("section")
    monkeypatch.setattr("attribution_pipeline.report.page.MOST_BYTES", 0)
    assert "<table" not in render_page(b2b).partition("</main>")[0]
    assert visit(copy(b2b)).all("section") == expected


def test_paper_holds_every_column_under_its_heading(visit, few_campaigns):
    page = visit(few_campaigns)
    choose(page, "[value=revenue]")
    page.find("#change-table .more button").click()
    sheets = page.printed()
    words = {word for sheet in sheets for word in sheet.split()}
    # What runs off the paper is not in the file.
    for table in ("plan-table", "channel-table", "change-table", "model-table"):
        assert {row[-1][0].split()[0] for row in page.rows(table) if row[1:] and row[-1][0]} <= words
    continued = [" ".join(sheet.split()) for sheet in sheets if "Within" in sheet]
    assert len(continued) > 1
    assert all(re.search("Before ?Now.*order value", sheet) for sheet in continued)


def test_a_project_on_a_phone_names_real_changes_and_its_trend_takes_the_keyboard(visit, project):
    page = visit(project, PHONE)
    verdicts = {name: cell[0] for name, cell in column(page, "change-table", "Verdict").items()}
    assert verdicts == {
        "Radio": "Stopped",
        "Podcast": "New",
        "Print": "Within chance",
        "Search": "Within chance",
    }
    assert re.search("Podcast is new.* 60 conversions", answer := page.all(".answer")[0])
    assert re.search("Radio stopped.* 60 conversions", answer)

    edges = page.all("nav a, nav select, nav button, #channel-table td", "it.getBoundingClientRect().right")
    assert max(edges) <= PHONE
    assert page.all("nav a") == page.all("section", "it.dataset.link")
    assert figures(page, "channel-table", "ROAS") == {"Search": 15, "Podcast": 10}
    page.find("nav a", "Over time").click()
    top, covered = page.all("#over-time h2", "it.getBoundingClientRect().top") + page.all(
        "nav", "it.offsetHeight"
    )
    assert covered <= top < 300

    page.driver.switch_to.active_element.send_keys(Keys.TAB)
    for days, radio in (("2026-01-03 to 2026-01-05", 20), ("2026-01-02 to 2026-01-04", 40)):
        page.driver.switch_to.active_element.send_keys(Keys.LEFT)
        shown = dict(page.all(".trends li", "[it.firstElementChild.innerText, it.children[1].innerText]"))
        assert page.all("output") == [days]
        assert re.fullmatch(rf"{radio}\s*[\d.]+ to [\d.]+", shown["Radio"])
    assert all(page.all(".trends polygon", "it.getBBox().height"))


def test_names_are_shown_as_written_and_leave_the_graphs_figures_alone(visit, awkward, awkward_names):
    page = visit(awkward, PHONE)
    assert {*names(page, "channel-table")} == {*awkward_names}
    assert page.all("img, main a") == []
    boxes = page.all(".graph li", "[it, ...it.children].map(part => part.getBoundingClientRect().toJSON())")
    assert any("رمضان" in whole for whole in page.all(".graph bdi", "it.title"))
    for node, name, chances in boxes:
        assert (
            node["top"]
            <= name["top"]
            < name["bottom"]
            <= chances["top"] + 1
            < chances["bottom"]
            <= node["bottom"]
        )
        assert max(name["right"], chances["right"]) <= node["right"]


def test_at_order_3_the_graph_and_the_transitions_are_those_of_order_3(visit, of_paths):
    rows = [("A > B > C", 9, 0, 1), ("B > B > C", 1, 0, 19), ("A > B > C > A", 0, 0, 10), ("C", 5, 0, 5)]
    page = visit(of_paths(rows, order=3))
    nodes = dict(
        page.all(".graph li", "[...it.children].map(part => part.innerText.replace(/\\s+/g, ' ').trim())")
    )
    assert nodes["A › B › C"].startswith("converts 45.0% drops out 5.0%")
    assert figures(page, "transition-table", "Converts") == {"A › B › C": 45, "B×2 › C": 5, "(start) › C": 50}
    assert figures(page, "transition-table", "To A")["A › B › C"] == 50


def test_with_no_conversions_nothing_is_a_column_of_zeros(visit, of_events):
    rows = [("a", "2026-01-01 10:00", "Email", 0), ("a", "2026-01-05 10:00", "Search", 9)]
    page = visit(of_events(rows, last="2026-01-02"))
    assert "There were no conversions." in page.all(".answer strong")
    assert page.all("#channel-table th") == ["Channel", "Email"]
    assert page.all(".bars, .measures") == []
    assert "Converts" not in page.all("th")
