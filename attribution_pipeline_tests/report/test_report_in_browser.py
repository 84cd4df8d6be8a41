import pytest

from attribution_pipeline.analysis import readable
from attribution_pipeline.report.page import render_page


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test if it logs anything, opens a dialog or asks for anything."""
    page, file, trouble = browser.new_page(), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda it: trouble.append(str(it)))
    page.on("request", lambda it: it.url == file.as_uri() or trouble.append(it.url))

    def opened(analysis, width=1240):
        file.write_bytes(render_page(analysis).encode())
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield opened
    page.close()
    assert trouble == []


def shown(page, table):
    """The first line of each visible cell."""
    return page.eval_on_selector_all(
        f"{table} tbody tr",
        """rows => rows.map(row => [...row.cells].filter(cell => cell.offsetWidth)
                                  .map(cell => cell.innerText.trim().split("\\n")[0]))""",
    )


def number(text):
    return float(text.strip("▲%").replace(",", ""))


def traces(page, chart):
    return page.evaluate("id => document.getElementById(id).data", chart)


def test_the_drawn_numbers_are_the_credit_table_and_follow_the_switch_and_the_sort(visit, sample):
    page, credit = visit(sample), sample.credit.to_pandas().set_index(["model", "channel"]).sort_index()
    markov = credit.loc["markov"]
    for measure, effect in (("conversions", "removal_effect"), ("revenue", "revenue_removal_effect")):
        page.click(f".switch [value={measure}]")
        page.wait_for_selector(f"body[data-drawn={measure}]")
        rows = shown(page, "#channel-table")
        assert {row[0]: number(row[1]) for row in rows} == pytest.approx(dict(markov[measure]), abs=0.5)
        names = page.locator("#credit .ytick").all_text_contents()
        bars, _, last_touch, timing = traces(page, "credit")
        for trace, model in ((bars, "markov"), (last_touch, "last_touch"), (timing, "time_to_event")):
            assert trace["x"] == list(credit.loc[model][measure][names])
        above = markov[f"{measure}_high"] - markov[measure]
        assert bars["error_x"]["array"] == pytest.approx(list(above[names]))
        widths = page.eval_on_selector_all(
            "#credit .point path", "bars => bars.map(it => it.getBBox().width)"
        )
        assert [it / widths[0] for it in widths] == pytest.approx(
            [x / bars["x"][0] for x in bars["x"]], abs=0.01
        )
        assert traces(page, "effects")[0]["x"] == list(markov[effect][names])
        shares = 100 * credit[measure] / markov[measure].sum()
        (display,) = (row[1:] for row in shown(page, "#model-table") if row[0] == "Display")
        expected = [shares[model, "Display"] for model in sample.models]
        assert [*map(number, display)] == pytest.approx(expected, abs=0.051)

    heat = traces(page, "transitions")[0]["z"]
    sources, targets = ["(start)", *names], [*names, "(conversion)", "(null)"]
    for move in readable.transitions(sample).to_pylist():
        drawn = heat[sources.index(move["from_state"])][targets.index(move["to_state"])]
        assert drawn == pytest.approx(move["probability"])

    by_roas = list(markov["roas"].dropna().sort_values(ascending=False).index)
    for expected in (by_roas, by_roas[::-1]):
        page.click("#channel-table button:text-is('ROAS')")
        order = [row[0] for row in shown(page, "#channel-table")]
        assert (order[: len(expected)], order[-1]) == (expected, "(unattributed)")


def test_names_are_shown_as_written_and_do_nothing(visit, awkward, awkward_names):
    page = visit(awkward, width=1240)
    assert {row[0] for row in shown(page, "#channel-table")} == {*awkward_names}
    assert {*page.locator("#effects .ytick").all_text_contents()} >= {"<r><t>bold</t></r>", "-5% &amp; more"}
    assert page.locator("img, main a:not([href^='#'])").count() == 0


def test_a_project_on_a_phone_shows_its_trend_and_the_change(visit, project):
    page, history = visit(project, width=360), project.history.to_pandas()
    display = list(history[history.channel == "Display"].conversions)
    (line,) = (trace for trace in traces(page, "trend") if trace["name"] == "Display")
    assert (line["x"], line["y"]) == (["2026-01-20", "2026-01-30", "2026-02-09"], display)
    (row,) = (row for row in shown(page, "#change-table") if row[0] == "Display")
    assert [*map(number, row[1:4])] == pytest.approx(
        [display[0], display[2], display[2] - display[0]], abs=0.5
    )


def test_many_campaigns_fit_a_phone(visit, campaigns):
    rows = shown(visit(campaigns, width=360), "#channel-table")
    assert (len(rows), rows[-1][0]) == (16, "(485 others)")


def test_a_window_with_no_conversions_says_so(visit, of_events):
    rows = [("a", "2026-01-01 10:00", "Email", 0), ("a", "2026-01-05 10:00", "Search", 9)]
    page = visit(of_events(rows, last="2026-01-02"))
    assert "no conversions" in page.inner_text(".points")
    assert page.locator(".chart:empty, .switch").count() == 0
