"""However the data arrived, the stored tables equal a clean rebuild."""

import json
import random
import shutil

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.core.window import Window
from attribution_pipeline_tests.projects import (
    QUICK,
    add_file,
    assert_same_tables,
    build,
    command,
    configure,
    day,
    events_of,
    from_here_on,
    make_project,
    query,
    rebuilt,
    snapshot,
)

SPEND = "date,channel,spend\n" + "".join(
    f"{day(n)},{it},{n + 3}\n" for n in range(11) for it in ("EMAIL", "TV")
)


@pytest.mark.parametrize(
    ("logins", "settings"),
    [
        (True, {}),
        (False, {"journeys": {"after_conversion": "keep", "repeats": "merge"}, "model": {"order": 2}}),
    ],
)
def test_late_files_in_any_order_equal_one_backfill_and_a_report_on_each_window(tmp_path, logins, settings):
    folder = configure(tmp_path / "daily", input={"spend": ["spend.csv"]}, **settings)
    (folder / "spend.csv").write_text(SPEND)
    rng = random.Random(logins)
    arrivals = [(n, f"{day(n)}.csv", events_of(day(n), logins=logins)) for n in range(11) if n != 4]
    arrivals += [
        (n + rng.randrange(1, 6), f"late{n}.csv", events_of(day(n), 1, 15, logins)) for n in (0, 3, 6, 7)
    ]
    arrivals += [(9, "again.csv", events_of(day(5), logins=logins))]
    for today in sorted({when for when, _, _ in arrivals}):
        for _, name, rows in (arrival for arrival in arrivals if arrival[0] == today):
            add_file(folder, name, rows)
        build(folder)

    stored = snapshot(folder)
    assert_same_tables(stored, rebuilt(folder, ends=Window(day(2), day(10)).days()))
    report = stored["attribution_report"]
    assert report.window_end.nunique() == 9
    assert report.roas.notna().any()
    assert "time_to_event" in set(report.model)
    for last in map(day, range(2, 11)):
        first = Window.ending(last, 4).first
        expected = attribute(None, config=folder / "attribution.toml", start=first, end=last).credit
        from_journeys = attribute(folder, start=first, end=last).credit
        for credit in (report[report.window_end == str(last)], from_journeys):
            assert_same_credit(credit, expected)


def assert_same_credit(credit, expected):
    def figures(frame):
        indexed = frame.set_index(["model", "channel"]).sort_index()
        numbers = indexed[expected.select_dtypes(["number", "bool"]).columns].astype(float)
        return numbers.join(indexed[["verdict", "caution"]].astype(object).fillna(""))

    pd.testing.assert_frame_equal(figures(credit), figures(expected), rtol=1e-9, atol=1e-9)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("built"))
    build(folder)
    return folder


@pytest.fixture
def folder(built, tmp_path):
    shutil.copytree(built, tmp_path / "project")
    assert build(tmp_path / "project") == {}
    return tmp_path / "project"


def test_touching_a_file_changes_nothing_and_renaming_one_only_the_page(folder):
    (folder / "events" / f"{day(1)}.csv").touch()
    assert build(folder) == {}
    (folder / "events" / f"{day(0)}.csv").rename(folder / "events" / "zzz.csv")
    assert build(folder) == {"latest_report": [day(5)]}


def test_a_renamed_file_has_its_new_name_in_the_views(tmp_path):
    configure(tmp_path, input={"on_bad_rows": "quarantine"})
    add_file(tmp_path, "old.csv", events_of(day(2)) + "u1,d1,soon,Email,0,,\n")
    build(tmp_path)
    (tmp_path / "events/old.csv").rename(tmp_path / "events/new.csv")
    build(tmp_path)
    assert query(tmp_path, "FROM quarantine").file.tolist() == ["events/new.csv"]
    inputs = query(tmp_path, "FROM partitions WHERE table_name = 'raw_events'").inputs
    assert inputs.tolist() == ["events/new.csv"]


def test_a_late_file_rebuilds_only_what_reads_its_day(tmp_path):
    folder = configure(tmp_path / "project", journeys={"lookback_days": 1}, model={"models": ["markov"]})
    header = "user_id,timestamp,channel,conversion\n"
    rows = "".join(f"u{n},{day(n)} 10:00,Email,1\n" for n in range(14))
    (folder / "events/all.csv").write_text(header + rows)
    build(folder)
    (folder / "events/late.csv").write_text(f"{header}u,{day(4)} 11:00,Search,1\n")
    days = build(folder)
    assert days["raw_events"] == [day(4)]
    assert days["journeys"] == Window(day(4), day(6)).days()
    assert days["attribution_report"] == Window(day(4), day(9)).days()


@pytest.mark.parametrize(
    ("change", "assets"),
    [
        ({"model": {"order": 2}}, from_here_on("transition_counts")),
        (
            {"model": {"half_life_days": 1}},
            from_here_on("conversion_credit", "daily_credit", "attribution_report"),
        ),
        ({"journeys": {"lookback_days": 1}}, from_here_on("journeys", "time_to_event")),
        (
            {"channels": {"rules": [{"name": "Owned", "channel": "email"}]}},
            from_here_on("channel_spend", "journeys", "time_to_event"),
        ),
        ({"compute": {"threads": 1}}, set()),
    ],
)
def test_a_setting_rebuilds_from_its_stage_on_and_reads_no_file(folder, monkeypatch, change, assets):
    configure(folder, **change)
    with monkeypatch.context() as patch:
        patch.setattr("attribution_pipeline.sources.open_source", None)
        assert set(build(folder)) == assets
    assert_same_tables(snapshot(folder), rebuilt(folder))


@pytest.mark.parametrize(
    "change", [{"input": {"timezone": "Asia/Tokyo"}}, {"schedule": {"start": day(4), "window_days": 2}}]
)
def test_days_and_windows_that_no_longer_exist_are_dropped(folder, change):
    configure(folder, **change)
    build(folder)
    assert_same_tables(snapshot(folder), rebuilt(folder))


def test_windows_that_only_led_up_to_a_removed_day_go_with_it(folder):
    before = snapshot(folder)
    add_file(folder, "later.csv", events_of(day(12)))
    build(folder)
    (folder / "events/later.csv").unlink()
    build(folder, accept_removals=True)
    assert_same_tables(snapshot(folder), before)


def test_working_a_few_days_and_users_at_a_time_changes_nothing(folder, monkeypatch):
    sorts = ("daily_events._ROWS_PER_SORT", "daily_journeys._ROWS_PER_RUN")
    for limit in ("windows.ROWS_PER_QUERY", "stored.ROWS_PER_QUERY", *sorts):
        monkeypatch.setattr(f"attribution_pipeline.pipeline.{limit}", 100)
    assert_same_tables(snapshot(folder), rebuilt(folder))


def test_the_view_of_paths_never_mixes_journeys_of_two_settings(tmp_path):
    totals = "SELECT window_end, sum(non_conversions) FROM paths GROUP BY ALL"
    build(folder := make_project(tmp_path, days=9, **QUICK))
    old = query(folder, totals).values.tolist()
    configure(folder, journeys={"lookback_days": 0.2}, **QUICK)
    build(folder, ends=[day(4)])
    partly = query(folder, totals).values.tolist()
    build(folder)
    new = query(folder, totals).values.tolist()
    assert all(it in old + new for it in partly)
    assert {it in old for it in partly} == {True, False}


def test_a_window_without_touches_has_the_models_of_a_report(tmp_path):
    folder = configure(tmp_path, model={"order": 2}, schedule={"start": day(0)})
    add_file(folder, "a.csv", f"u,d,{day(0)} 12:00,,1,5,o1\nv,e,{day(1)} 12:00,Email,0,,\n")
    build(folder)
    stored = query(folder, f"FROM attribution_report WHERE window_end = '{day(0)}'")
    assert {*stored.model} == {*attribute(config=folder / "attribution.toml", end=day(0)).credit.model}
    assert "markov_state_mean" in {*stored.model}


def test_partitions_record_their_settings_and_inputs(folder):
    rows = query(folder, f"FROM partitions WHERE day = '{day(5)}'").set_index("table_name")
    assert rows.inputs["raw_events"] == f"events/{day(5)}.csv"
    assert rows.inputs["paths"] == f"journeys {day(2)} to {day(5)}"
    assert json.loads(rows.settings["journeys"])["journeys"]["lookback_days"] == 2


def test_views_count_each_journey_and_each_conversion_once(folder):
    whole = attribute(None, config=folder / "attribution.toml")
    journeys = query(folder, "SELECT user_id, path, converted FROM journeys ORDER BY ALL")
    expected = whole.journeys.assign(path=whole.journeys.path.str.lower())[journeys.columns]
    assert sorted(journeys.values.tolist()) == sorted(expected.values.tolist())
    totals = query(folder, "SELECT sum(conversions) AS total FROM conversion_credit GROUP BY model").total
    assert totals.tolist() == pytest.approx([journeys.converted.sum()] * 8)
    compared = query(
        folder,
        f"""SELECT model, channel, sum(c.conversions) AS ledger, any_value(r.conversions) AS credit
        FROM conversion_credit c JOIN attribution_latest r USING (model, channel)
        WHERE day >= '{day(2)}' GROUP BY ALL""",
    )
    assert "markov_per_journey" in set(compared.model)
    assert compared.ledger.tolist() == pytest.approx(compared.credit.tolist())


def test_no_window_ends_beyond_the_data_and_a_report_that_does_says_so(folder):
    before = snapshot(folder)
    assert f"No window ends on {day(7)}" in command("backfill", day(7), day(7), folder, code=2).stderr
    assert_same_tables(snapshot(folder), before)
    assert f"no events on {day(6)} to {day(7)}" in command("report", folder, "--to", day(7)).stderr


def test_windows_say_which_of_their_days_have_no_events(folder):
    add_file(folder, "later.csv", events_of(day(8)))
    build(folder)
    gaps = (
        "SELECT DISTINCT window_end, days_before_data, days_without_events FROM attribution_report ORDER BY 1"
    )
    assert query(folder, gaps).values[[0, -2], 1:].tolist() == [[1, 0], [0, 2]]
    assert set(query(folder, "FROM attribution_latest").window_end.dt.date) == {day(8)}


def test_a_report_never_uses_journeys_that_are_out_of_date(folder):
    add_file(folder, "new.csv", events_of(day(6)))
    assert "changed since the last refresh" in command("report", folder).stderr
    configure(folder, journeys={"lookback_days": 1})
    with pytest.raises(InputError, match=rf"journeys for {day(0)} to {day(5)}.*attribution refresh"):
        attribute(folder)
    with pytest.raises(InputError, match="--config"):
        attribute(folder, by="campaign")


def test_a_lost_partition_is_built_again(folder):
    before = snapshot(folder)
    next((folder / "warehouse/tables/journeys").glob(f"{day(3)}*")).unlink()
    shutil.rmtree(folder / "warehouse/files")
    assert build(folder) == {"journeys": [day(3)]}
    assert_same_tables(snapshot(folder), before)


def test_a_bad_file_is_named_and_the_last_good_results_stay(folder):
    before = snapshot(folder)
    add_file(folder, "bad.csv", events_of(day(6), rows=2) + f"u1,d1,{day(6)} 10:00,,1,ten,o1\n")
    message = command("refresh", folder, code=2).stderr
    assert "bad.csv" in message
    assert "line 4" in message
    assert_same_tables(snapshot(folder), before)
    configure(folder, input={"on_bad_rows": "quarantine"})
    build(folder)
    assert query(folder, "SELECT file, line, value FROM quarantine").values.tolist() == [
        ["events/bad.csv", 4, "ten"]
    ]


def test_a_row_in_the_future_makes_no_windows_and_the_latest_page_follows_the_table(folder):
    add_file(folder, "new.csv", events_of(day(6)) + "u1,d1,2099-01-01 10:00,Email,0,,\n")
    assert "events/new.csv has 1 row on 2099-01-01" in command("refresh", folder).stderr
    assert query(folder, "FROM attribution_report").window_end.max().date() == day(6)
    assert query(folder, "FROM attribution_latest").provisional.all()
    pages = folder / "warehouse/reports"
    assert (pages / "latest.html").read_bytes() == (pages / f"{day(6)}/report.html").read_bytes()
    (folder / "events/new.csv").unlink()
    build(folder, accept_removals=True)
    assert (pages / "latest.html").read_bytes() == (pages / f"{day(5)}/report.html").read_bytes()
    assert not (pages / str(day(6))).exists()
