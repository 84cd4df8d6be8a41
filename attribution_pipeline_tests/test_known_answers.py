"""The command against answers worked out elsewhere."""

import json
from datetime import date
from pathlib import Path

import pytest

from attribution_pipeline import attribute
from attribution_pipeline.cli.report import report
from attribution_pipeline.settings import parse_assignments
from attribution_pipeline_tests.projects import build, command, configure


def cases_in(*names):
    return [case for name in names for case in json.loads(Path(__file__).with_name(name).read_text("utf-8"))]


# The data in all of them is invented. The platform cases have the columns of real exports, and the lookalikes
# resemble something that they are not.
CASES = cases_in("cases.json", "export_cases.json", "platform_cases.json", "lookalike_cases.json")
IN_PROJECTS = [case for case in cases_in("export_cases.json") if "expect" in case] + [
    case for case in cases_in("platform_cases.json") if "expect" in case and len(case["files"]) > 2
]
PUBLIC_FILES = [
    "pathdata.csv",
    "ga4_flat_events.csv",
    "ga4_events.parquet",
    "ua_paths.xlsx",
    "wide_paths.csv",
    "quoted_paths.csv",
    "two_id_sessions.csv",
]


def assert_figures(credit, expect):
    for model, expected in expect.items():
        rows = {row["channel"]: row for row in credit if row["model"] == model}
        assert not any(rows[channel]["conversions"] for channel in rows.keys() - expected.keys())
        for channel, figures in expected.items():
            found = {name: rows.get(channel, {}).get(name) for name in figures}
            assert found == {name: it and pytest.approx(it, 1e-8, 1e-9) for name, it in figures.items()}, (
                channel
            )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case["files"].items():
        Path(name).write_bytes(text.encode(case.get("encoding", "utf-8")))
    run = command("report", *case["args"], "--format", "json", code=2 * ("error_mentions" in case))
    wanted = case.get("error_mentions", []) + case.get("stderr_mentions", [])
    assert [word for word in wanted if word not in run.stderr] == []
    if "expect" in case:
        assert_figures(json.loads(run.stdout), case["expect"])
    else:
        assert run.stdout == ""


@pytest.mark.parametrize("case", IN_PROJECTS, ids=lambda case: case["name"])
def test_case_in_a_project_whose_files_arrive_one_by_one(case, tmp_path):
    options = report.make_context("report", list(case["args"])).params
    roles = {role: options[role] for role in ("events", "conversions", "spend")}
    settings = {"input": {role: [role] for role, names in roles.items() if names}, "channels": {}}
    settings["channels"]["by"] = options["by"] or "channel"
    for name, value in parse_assignments(options["assignments"]).items():
        settings.setdefault(name.split(".")[0], {})[name.split(".")[1]] = value
    settings["input"].setdefault("timezone", "UTC")
    settings.setdefault("journeys", {}).setdefault("lookback_days", 30)
    one_window = {"start": date(2026, 3, 4), "end": date(2026, 3, 4)}
    configure(
        tmp_path, **settings, schedule=one_window, model={"models": list(case["expect"]), "intervals": False}
    )
    for turn in range(max(map(len, roles.values()))):
        for role, names in roles.items():
            (tmp_path / role).mkdir(exist_ok=True)
            for name in names[turn : turn + 1]:
                (tmp_path / role / name).write_text(case["files"][name], "utf-8")
        build(tmp_path)
    days = [
        it
        for flag, day in (("--from", options["first"]), ("--to", options["last"]))
        if day
        for it in (flag, day)
    ]
    assert_figures(json.loads(command("report", tmp_path, *days, "--format", "json").stdout), case["expect"])


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_file(name, public_data):
    expected = json.loads((public_data / "expected.json").read_text(encoding="utf-8"))[name]
    results = expected.get("results", [])
    for order in {1} | {result.get("order") or 1 for result in results}:
        credit = attribute(public_data / name, order, intervals=order == 1).credit
        for measure in expected.keys() & {"conversions", "revenue"}:
            totals = credit.groupby("model")[measure].sum()
            assert totals.tolist() == pytest.approx([expected[measure]] * len(totals), 1e-8)
        for result in (result for result in results if (result.get("order") or 1) == order):
            rows = credit[credit.model == result["model"]].set_index("channel")
            assert not rows.drop(list(result["credit"])).conversions.any()
            for channel, figures in result["credit"].items():
                assert rows.loc[channel, list(figures)].to_dict() == pytest.approx(figures, 1e-8, 1e-9)
