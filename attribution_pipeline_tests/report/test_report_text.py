import csv
import json
import re
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from rich.cells import cell_len

from attribution_pipeline.cli import main
from attribution_pipeline.report.inline import credit_charts, credit_summary
from attribution_pipeline.report.notebook import as_html
from attribution_pipeline.report.terminal import as_text


@pytest.fixture
def paths(tmp_path):
    file = tmp_path / "paths.csv"
    file.write_text('path,conversions,non_conversions\n"TV, late > =B",1,1\nTV,2,1\nlate,4,1\n=B,8,1\n')
    return str(file)


def chart(results):
    svg = b64decode(credit_charts(results.credit)["chart"].partition("base64,")[2][:-1])
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.mark.parametrize("case", ["sample", "awkward", "campaigns", "overcredited", "b2b", "project"])
def test_text_fits_80_columns(request, case):
    assert max(map(cell_len, as_text(request.getfixturevalue(case), True, True).splitlines())) <= 80


def test_huge_figures_and_control_characters(of_paths):
    text = as_text(of_paths([("\x1b[2J" + "long" * 50, 9e11, 9e14, 1), ("B", 1, 1, 1)]))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert "900,000,000,000" in text


@pytest.mark.parametrize(
    "options", ["", "--format csv", "--format json", "--all-models --order 2", "--segment x"]
)
def test_no_control_character_of_a_name_reaches_a_pipe(tmp_path, options):
    name = "a\x1b]0;title\x07\x9b2J\x08\u202eb\x7f"
    rows = [("u", "2026-01-01 10:00", name, 0, f"{name}\nc"), ("u", "2026-01-01 11:00", "B", 5, f"{name}\nc")]
    log = tmp_path / "log\x1b[2J.csv"
    pd.DataFrame(rows, columns=["user_id", "timestamp", "channel", "revenue", "x"]).to_csv(log, index=False)
    output = CliRunner().invoke(main, ["report", str(log), *options.split()], color=True).output
    assert "title" in output
    assert {letter for letter in output if not letter.isprintable()} == {"\n"}


def test_the_terminal_gives_each_channel_its_returns_and_the_models_on_request(sample):
    credit = sample.credit.to_pandas().set_index(["channel", "model"]).sort_index().loc["Display"]
    markov, incremental = credit.loc["markov"], credit.loc["incremental"]
    (line,) = re.findall("^Display .*", as_text(sample), re.MULTILINE)
    expected = [
        *markov[["conversions", "conversions_low", "conversions_high", "revenue", "spend", "roas", "cpa"]]
    ]
    expected += [incremental.conversions_low, incremental.conversions_high]
    assert [float(it) for it in re.findall(r"[\d.]+", line.replace(",", ""))] == pytest.approx(
        expected, abs=0.5
    )
    assert "Position" not in as_text(sample)
    assert "Position" in as_text(sample, all_models=True)


def test_the_terminal_shows_every_goal_and_its_segments_on_request(b2b):
    assert re.findall(r"There were (\d+)", as_text(b2b)) == ["114", "228"]
    assert re.findall(r'goal "(\w+)", size = (\w+)', as_text(b2b, segments=True)) == [
        (goal, size) for goal in ("won", "demo") for size in ("Large", "Small")
    ]


def test_the_terminal_shows_the_worked_example(of_paths):
    rows = [("S1 > S2 > S3", 1, 800, 0), ("S2", 0, 0, 1), ("S1 > S2", 0, 0, 1)]
    lines = [line.split() for line in as_text(of_paths(rows, intervals=False)).splitlines()]
    assert ["S1", "0.25", "200"] in lines
    assert "(start) > S1" in as_text(of_paths(rows, order=2))


def test_excess_credit_is_flagged_everywhere(overcredited):
    credit = overcredited.credit
    for text in (
        as_text(overcredited),
        as_html(overcredited),
        credit_summary(credit)["credit"],
        str(chart(overcredited)),
    ):
        assert "more credit than the journeys it touched" in text
        assert re.search(r"\* \d", text)


def test_names_stay_text_in_markdown_and_notebooks(awkward, awkward_names):
    tokens = MarkdownIt().enable("table").parse(credit_summary(awkward.credit)["credit"])
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text"}
    assert {re.sub("[\u2060\u200e]", "", part.content) for part in parts} >= {
        name for name in awkward_names if "://" not in name
    }
    assert not [part for part in parts for link in ("http://", "www.", "a@b") if link in part.content]
    assert "<r><t>bold</t></r>" in chart(awkward)
    cells = ElementTree.fromstring(as_html(awkward)).findall(".//code")
    assert {cell.text.strip("\u200e") for cell in cells} == {*awkward_names}


# "TV, late" sends two journeys on to =B, from which 9 in 11 convert.
@pytest.mark.parametrize(
    ("without", "lost"), [("TV, late", 18 / 11), ("late,TV", 6), ("tv, late,TV,", 2 + 18 / 11), ("TV", 2)]
)
def test_without_keeps_a_comma_that_is_part_of_a_name(paths, without, lost):
    result = CliRunner().invoke(main, ["report", paths, "--without", without, "--format", "json"])
    assert json.loads(result.stdout)[0]["conversions_lost"] == pytest.approx(lost)


def test_results_alone_go_to_stdout(paths, tmp_path):
    result = CliRunner().invoke(main, ["report", paths, "--format", "csv", "--out", str(tmp_path / "out")])
    assert {row["channel"] for row in csv.DictReader(result.stdout.splitlines())} == {
        "TV, late",
        "TV",
        "late",
        "'=B",
    }
    assert "Rows: 4 read, 4 used, 0 left out." in result.stderr
    assert result.stderr.endswith(f"{tmp_path / 'out' / 'report.html'}\n")
    assert "loses 2 conversions" in CliRunner().invoke(main, ["report", paths, "--without", "TV"]).stdout


def test_json_and_csv_load_nothing_that_draws(paths):
    script = f"""
import sys
from attribution_pipeline.cli import main
for style in ("json", "csv"):
    main(["report", {paths!r}, "--format", style], standalone_mode=False)
print(sorted({{"jinja2", "rich", "xlsxwriter"}} & {{*sys.modules}}))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"
