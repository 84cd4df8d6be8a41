import json

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.projects import command

DAYS = ("2026-01-01", "2026-01-02", "2026-01-03")


def log(*days):
    """Each day maps a channel to its number of orders and their value."""
    rows = [
        (f"{day} {channel} {n}", f"{day} 10:00", channel, value)
        for day, channels in zip(DAYS, days, strict=False)
        for channel, (orders, value) in channels.items()
        for n in range(orders)
    ]
    return pd.DataFrame(rows, columns=["user_id", "timestamp", "channel", "revenue"])


def changes(events, compare="previous", **options):
    return attribute(events, models="markov", start=DAYS[1], compare=compare, **options).comparison.set_index(
        "channel"
    )


def test_each_cause_gets_its_own_part():
    before = dict.fromkeys(("spend", "rate", "value", "all", "free"), (100, 10))
    now = {"spend": (200, 10), "rate": (200, 10), "value": (100, 20), "all": (300, 20), "free": (200, 20)}
    spend = [(day, name, 50) for day in DAYS[:2] for name in ("spend", "rate", "value", "all")]
    spend = pd.DataFrame(
        [*spend, (DAYS[1], "spend", 50), (DAYS[1], "all", 50)], columns=["date", "channel", "spend"]
    )
    table = changes(log(before, now), spend=spend.groupby(["date", "channel"], as_index=False).sum())
    parts = table.filter(like="revenue_from_").fillna(0).T.to_dict("list")
    assert parts == {
        "spend": pytest.approx([1000, 0, 0]),
        "rate": pytest.approx([0, 1000, 0]),
        "value": pytest.approx([0, 0, 1000]),
        # 50 more spend at 2.5 orders a unit and 75 other orders, at 15 each; 10 more on each of 200 orders.
        "all": pytest.approx([1875, 1125, 2000]),
        "free": pytest.approx([0, 1500, 1500]),
    }
    assert table.revenue_from_spend.isna().to_dict() == {name: name == "free" for name in now}
    assert (table.conversions_movement["value"], table.revenue_movement["value"]) == ("within chance", "rose")


def test_a_channel_that_only_one_window_has_moves_only_if_it_is_large():
    table = changes(log({"old": (60, 5), "once": (1, 5), "same": (90, 5)}, {"new": (60, 5), "same": (90, 5)}))
    expected = {"old": "stopped", "new": "new", "once": "within chance", "same": "within chance"}
    assert table.conversions_movement.to_dict() == table.revenue_movement.to_dict() == expected
    # The exact Poisson interval of 60 is 45.8 to 77.2.
    assert [*table.loc["new"].filter(like="conversions_change_")] == pytest.approx([45.8, 77.2], abs=5)


def test_chance_moves_hardly_any_of_many_channels_and_intervals_hold_zero():
    rng = np.random.default_rng(0)
    days = [{f"c{n}": (int(rng.poisson(30)), 5) for n in range(200)} for _ in range(2)]
    table = changes(log(days[0], days[1] | {"c0": (120, 5)}))
    assert [*table.query("conversions_movement != 'within chance'").index] == ["c0"]
    assert 0.92 <= ((table.conversions_change_low <= 0) & (table.conversions_change_high >= 0)).mean() < 0.99


def test_a_shorter_window_is_scaled_and_no_intervals_give_no_verdict():
    events = log(*[{"a": (50, 2)}] * 3)
    row = changes(events, (DAYS[0], DAYS[0]), intervals=False).loc["a"]
    assert (row.conversions_before, row.conversions, row.revenue_before) == (100, 100, 200)
    assert row[["conversions_movement", "conversions_change_low"]].isna().all()


@pytest.mark.parametrize(("first", "lacking"), [(1, "2 days"), (2, "1 day"), (3, None)])
def test_paths_that_the_start_of_the_data_cuts_short_are_not_passed_off_as_a_change(first, lacking):
    """Each day, 100 people see an ad, and buy by email two days later. Nothing ever changes."""
    rows = [
        (f"{day}-{n}", f"2026-01-0{day + wait} 10:00", channel, value)
        for day in range(-1, 6)
        for wait, channel, value in ((0, "Ads", 0), (2, "Email", 5))
        for n in range(100 * (day + wait > 0))
    ]
    events = pd.DataFrame(rows, columns=["user_id", "timestamp", "channel", "revenue"])
    options = {"start": "2026-01-05", "end": "2026-01-05", "settings": {"journeys.lookback_days": 2}}
    result = attribute(events, models="first_touch", compare=(f"2026-01-0{first}",) * 2, **options)
    ads = result.comparison.set_index("channel").loc["Ads"]
    assert ads.conversions_change == (100 if lacking else 0)
    assert f"Add {lacking} of earlier events" in ads.caution if lacking else pd.isna(ads.caution)
    assert ("The data starts less than a lookback" in repr(result)) == bool(lacking)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"compare": "previous"}, "such as --from 2026-01-02"),
        ({"compare": "last month", "start": DAYS[1]}, "as in 2026-01-01..2026-01-31"),
        ({"compare": "2026-01-01..2026-01-02", "start": DAYS[1]}, "overlap the window"),
        (
            {"compare": "2025-01-01..2025-01-02", "start": DAYS[1]},
            "Choose days from 2026-01-01 to 2026-01-02",
        ),
        (
            {"compare": "previous", "data": pd.DataFrame({"path": ["a"], "conversions": [1]})},
            "give an event log",
        ),
    ],
)
def test_days_that_cannot_be_compared_get_a_remedy(options, remedy):
    with pytest.raises(InputError, match=remedy):
        attribute(**{"data": log({"a": (1, 1)}, {"a": (1, 1)}), "models": "linear"} | options)


def test_channels_that_move_together_are_counted_and_a_launch_is_named():
    events = log(dict.fromkeys("abc", (100, 1)), dict.fromkeys("abcd", (300, 1)))
    text = repr(attribute(events, models="markov", start=DAYS[1], compare="previous"))
    assert "Credit rose beyond chance for 3 of 4 channels.\n  d is new" in text


def test_the_command_prints_the_comparison(tmp_path):
    log({"a": (100, 1)}, {"a": (300, 1)}).to_csv(file := tmp_path / "log.csv", index=False)
    arguments = ("report", file, "--from", DAYS[1], "--compare", f"{DAYS[0]}..{DAYS[0]}")
    assert "a's credit rose by 200 conversions (95% interval" in command(*arguments).stdout
    assert [
        row["conversions_change"] for row in json.loads(command(*arguments, "--format", "json").stdout)
    ] == [200]
