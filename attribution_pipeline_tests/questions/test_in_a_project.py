"""Goals, segments, identities and rates, as they arrive late in a project."""

import random
from datetime import timedelta

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.frames import assert_same, credit_of
from attribution_pipeline_tests.projects import (
    assert_same_tables,
    build,
    command,
    configure,
    day,
    query,
    rebuilt,
    snapshot,
)

SETTINGS = {
    "input": {"identities": "ids*.csv", "rates": "rates.csv", "spend": "spend.csv", "currency": "USD"},
    "goals": {"signup": ["Signed Up"], "order": {"events": ["purchase"], "lookback_days": 3}},
    "report": {"segments": ["country", "customer"]},
    "model": {"models": ["markov", "markov_per_journey", "time_decay"], "intervals": False},
    "schedule": {"window_days": 3, "start": day(4)},
}
HEADER = "user_id,device_id,timestamp,channel,campaign,event,revenue,currency,order_id,country\n"
RATES = "date,currency,rate\n2025-01-01,EUR,1.1\n{},EUR,{}\n"
DAYS = 7


def add_day(folder, number):
    rng, lines = random.Random(number), []
    for row in range(60):
        person, time = rng.randrange(25), f"{day(number)} {rng.randrange(1, 22):02}:00:00Z"
        ids = f"{f'u{person}' * (rng.random() < 0.3)},d{person}-{rng.randrange(2)}"
        order = f",,purchase,{rng.choice([10, 25])},{rng.choice(['EUR', 'USD'])},o{number}-{row}"
        touch = f"{rng.choice(['Ads', 'Email', 'Direct'])},{rng.choice(['a', 'b', ''])},visit,,,"
        what = rng.choice([order, ",,Signed Up,,,", *[touch] * 5])
        lines.append(f"{ids},{time},{what},{rng.choice(['DE', 'FR', ''])}\n")
    (folder / "events" / f"{day(number)}.csv").write_text(HEADER + "".join(lines))


def new_project(folder, days=range(DAYS), **changes):
    configure(folder, **SETTINGS | changes)
    spend = [
        f"{day(n)},{name},{where},{n + 3},EUR\n" for n in range(-1, DAYS + 1) for name, where in ("aD", "bF")
    ]
    (folder / "spend.csv").write_text(
        "date,campaign,country,spend,currency\n" + "".join(spend).replace("D,", "DE,")
    )
    (folder / "rates.csv").write_text(RATES.format(day(5), 1.2))
    (folder / "ids.csv").write_text("device_id,user_id,account_id\nd1-0,u1,acme\nd2-0,u2,acme\n")
    for number in days:
        add_day(folder, number)
    return folder


@pytest.fixture(scope="module", params=["person", "account_id"])
def late(request, tmp_path_factory):
    """Each change is built on its own, and must change something."""
    folder = new_project(
        tmp_path_factory.mktemp("late") / "shop", [0, 1, 3, 4, 5], journeys={"unit": request.param}
    )
    old_order = f"{HEADER}u3,d3-0,{day(-200)} 09:00:00Z,,,purchase,9,EUR,old,DE\n"
    changes = [
        lambda: [add_day(folder, number) for number in (6, 2)],
        lambda: (folder / "ids2.csv").write_text("device_id,email\nd4-0,x@example.com\nd5-1,x@example.com\n"),
        lambda: (folder / "rates.csv").write_text(RATES.format(day(5), 1.5)),
        lambda: (folder / "events" / "old.csv").write_text(old_order),
    ]
    built = [build(folder)]
    for change in changes if request.param == "person" else [lambda: [it() for it in changes]]:
        change()
        built.append(build(folder))
    return folder, built


def test_late_inputs_leave_a_project_equal_to_a_clean_rebuild(late):
    folder, built = late
    assert_same_tables(snapshot(folder), rebuilt(folder))
    assert all("attribution_report" in it for it in built)
    assert build(folder) == {}
    if len(built) > 2:  # A corrected rate reaches only the days from its own on.
        assert min(built[3]["raw_events"]) == min(built[3]["channel_spend"]) == day(5)


def test_the_paths_of_every_window_are_in_the_view_though_only_the_newest_are_stored(late):
    folder, _ = late
    stored = query(folder, "SELECT day FROM partitions WHERE table_name = 'paths' AND rows > 0")
    assert stored.day.dt.date.tolist() == [day(6)]
    sums = "sum(conversions), sum(revenue), sum(non_conversions)"
    for last in (day(4), day(6)):
        found = query(
            folder, f"SELECT goal, path, {sums} FROM paths WHERE window_end = '{last}' GROUP BY ALL"
        )
        days = {"start": last - timedelta(2), "end": last}
        paths = attribute(None, config=folder / "attribution.toml", **days).paths
        paths["path"] = paths.path.str.lower()
        expected = paths[["goal", "path", "conversions", "revenue", "non_conversions"]]
        assert sorted(found.round(6).values.tolist()) == sorted(expected.round(6).values.tolist())


def test_a_window_equals_a_report_on_the_files_and_on_the_project(late):
    folder, _ = late
    days = {"start": day(4), "end": day(6)}
    on_files = attribute(config=folder / "attribution.toml", **days)
    on_project = attribute(folder, segments="customer", **days)
    for view, table in (("attribution_report", on_files.credit), ("segment_credit", on_files.segment_credit)):
        stored = query(folder, f"FROM {view} WHERE window_end = '{day(6)}'")
        ignored = [
            "window_start",
            "window_end",
            "last_day_has_events",
            "days_without_events",
            "days_before_data",
        ]
        assert_same(
            stored.convert_dtypes().astype(object).fillna(-1),
            table.convert_dtypes().astype(object).fillna(-1),
            ignored,
        )
    assert_same(on_project.segment_credit, on_files.segment_credit.query("segment_by == 'customer'"))
    assert_same(on_project.daily_credit, on_files.daily_credit)
    with pytest.raises(InputError, match="not stored by 'campaign'"):
        attribute(folder, segments="campaign")


def test_daily_credit_has_all_of_history(late):
    folder, _ = late
    whole = attribute(config=folder / "attribution.toml", start=day(-200), end=day(DAYS))
    daily = query(folder, "FROM daily_credit")
    for model in ("markov_per_journey", "time_decay"):
        for goal, own in daily[daily.model == model].groupby("goal"):
            totals = whole.credit.query(f"goal == '{goal}' and model == 'markov'")[
                ["conversions", "revenue", "spend"]
            ].sum()
            assert own[totals.index].sum().tolist() == pytest.approx(totals.tolist())
    totals = "SELECT day, goal, model, channel, sum(conversions) AS conversions, sum(revenue) AS revenue FROM"
    in_windows = f"WHERE conversions > 0 AND day >= '{day(2)}' GROUP BY ALL"
    assert_same(
        *(query(folder, f"{totals} {view} {in_windows}") for view in ("daily_credit", "conversion_credit"))
    )
    assert daily.day.min() == pd.Timestamp(day(-200))


def test_an_old_first_order_makes_a_customer_a_returning_one(tmp_path):
    folder = configure(
        tmp_path, report={"segments": ["customer"]}, schedule={"start": day(0)}, model=SETTINGS["model"]
    )
    header = "user_id,device_id,timestamp,channel,conversion\n"
    (folder / "events" / "new.csv").write_text(f"{header}a,d1,{day(0)} 09:00,Ads,1\n")
    build(folder)
    assert credit_of(attribute(folder), "markov", segment="new") == {"Ads": 1}
    # Only a later login says whose order it was.
    long_ago = day(0) - timedelta(40)
    (folder / "events" / "old.csv").write_text(
        f"{header},d2,{long_ago} 09:00,,1\na,d2,{long_ago} 10:00,Blog,0\n"
    )
    build(folder)
    assert query(folder, "SELECT DISTINCT segment FROM segment_credit").segment.tolist() == ["returning"]


def test_kept_versions_are_read_as_their_source_now_says(tmp_path):
    folder = configure(
        tmp_path, input={"keep_history": True}, schedule={"start": day(1)}, model=SETTINGS["model"]
    )
    settings = (folder / "attribution.toml").read_text()
    source = '\n[[sources]]\nkind = "events"\nfiles = "events/m*.csv"\nset = {{ channel = "{}" }}'
    for number, channel in enumerate(["Mail", "Post"]):
        (folder / "attribution.toml").write_text(settings + source.format(channel))
        (folder / "events" / "mails.csv").write_text(
            f"user_id,timestamp,conversion\nu{number},{day(number)} 09:00,1\n"
        )
        build(folder)
    assert query(folder, "SELECT path FROM journeys").path.tolist() == ["post", "post"]


def test_refresh_shows_every_goal(tmp_path):
    folder = new_project(tmp_path, range(5))
    assert '"goal": "signup"' in command("refresh", folder, "--format", "json").stdout
    assert query(folder, "SELECT DISTINCT goal FROM attribution_latest ORDER BY 1").goal.tolist() == [
        "order",
        "signup",
    ]
    assert len(query(folder, "FROM journeys")) == len(attribute(config=folder / "attribution.toml").journeys)
