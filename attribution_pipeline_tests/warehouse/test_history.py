"""Stored history is safe from deleted, cut and rolling files."""

import re

import pytest

from attribution_pipeline import InputError
from attribution_pipeline_tests.crashes import kill_at
from attribution_pipeline_tests.projects import (
    QUICK,
    add_file,
    assert_same_tables,
    build,
    command,
    configure,
    day,
    events_of,
    query,
    snapshot,
)


def roll(folder, first, last):
    add_file(folder, "export.csv", "".join(events_of(day(n), rows=200) for n in range(first, last + 1)))


def rows_by_day(folder):
    return query(folder, "SELECT count(*) AS n FROM raw_events GROUP BY day ORDER BY day").n.tolist()


@pytest.fixture
def folder(tmp_path):
    roll(configure(tmp_path, **QUICK), 0, 3)
    build(tmp_path)
    return tmp_path


def test_a_rolling_file_stops_the_refresh_until_the_loss_is_accepted(folder):
    before = snapshot(folder)
    roll(folder, 1, 4)
    message = command("refresh", folder, code=2).stderr
    assert re.search(rf"{day(0)}: 200 of 200 rows, .* of events/export.csv", message)
    assert str(day(1)) not in message
    assert "--accept-removals" in message
    assert "input.keep_history = true" in message
    assert_same_tables(snapshot(folder), before)
    command("refresh", folder, "--accept-removals")
    assert query(folder, "SELECT min(day) AS first FROM journeys")["first"].dt.date[0] == day(1)


def test_keeping_history_after_the_warning_loses_nothing(folder):
    roll(folder, 1, 4)
    configure(folder, input={"keep_history": True}, **QUICK)
    build(folder)
    roll(folder, 3, 5)
    build(folder)
    assert rows_by_day(folder) == [200] * 6
    configure(folder, input={"keep_history": True, "timezone": "UTC"}, **QUICK)
    build(folder, rebuild=True)
    assert sum(rows_by_day(folder)) == 1200
    configure(folder, input={"timezone": "UTC"}, **QUICK)
    with pytest.raises(InputError, match="nothing changed"):
        build(folder)


@pytest.mark.parametrize(("lost", "stops"), [(2, False), (3, True)])
def test_only_a_loss_of_over_one_percent_stops_it(folder, lost, stops):
    file = folder / "events/export.csv"
    lines = file.read_text().splitlines(keepends=True)
    touches = [number for number, line in enumerate(lines) if line.endswith(",0,,\n")]
    file.write_text("".join(line for number, line in enumerate(lines) if number not in touches[-lost:]))
    command("refresh", folder, code=2 if stops else 0)
    assert rows_by_day(folder)[-1] == (200 if stops else 198)


def test_corrected_values_and_rows_moved_to_other_files_are_no_loss(folder):
    (folder / "events/export.csv").unlink()
    for n in range(4):
        add_file(folder, f"{n}.csv", events_of(day(n), rows=200).replace("Social", "Paid Social"))
    build(folder)
    assert "Paid Social" in set(query(folder, "FROM attribution_latest").channel)


def test_other_rows_do_not_make_up_for_lost_ones(folder):
    add_file(folder, "export.csv", "".join(events_of(day(n), seed=1, rows=300) for n in range(4)))
    with pytest.raises(InputError, match="nothing changed"):
        build(folder)


def test_spend_is_guarded_too_and_restated_spend_counts_once(folder):
    def export(days, amount):
        (folder / "spend.csv").write_text(
            "date,channel,spend\n" + "".join(f"{day(n)},Email,{amount}\n" for n in days)
        )

    export([0, 1, 2], 10)
    build(configure(folder, input={"spend": ["spend.csv"]}, **QUICK))
    export([1, 2, 3], 11)
    with pytest.raises(InputError, match=rf"{day(0)}: 1 of 1 rows of spend.csv"):
        build(folder)
    build(configure(folder, input={"spend": ["spend.csv"], "keep_history": True}, **QUICK))
    assert query(folder, "FROM channel_spend ORDER BY day").spend.tolist() == [10, 11, 11, 11]


def orders_of(days, amounts=(10,)):
    rows = (f"o{n}-{k},u{k},{day(n)} 12:00,{it}\n" for n in days for k, it in enumerate(amounts))
    return "order_id,user_id,timestamp,revenue\n" + "".join(rows)


@pytest.fixture
def shop(tmp_path):
    """Its orders are under 1% of each day's rows."""
    roll(configure(tmp_path, input={"conversions": ["orders"]}, **QUICK), 0, 3)
    (tmp_path / "orders").mkdir()
    (tmp_path / "orders/all.csv").write_text(orders_of(range(4)))
    build(tmp_path)
    return tmp_path


def test_an_orders_file_that_rolls_or_is_deleted_stops_the_refresh(shop):
    before, lost = snapshot(shop), f"{day(0)}: 1 of 1 rows, 1 of 1 orders, 10 of 10 revenue of orders/all.csv"
    (shop / "orders/all.csv").write_text(orders_of([3]))
    assert lost in command("refresh", shop, code=2).stderr
    (shop / "orders/all.csv").unlink()
    with pytest.raises(InputError, match=lost):
        build(shop)
    assert_same_tables(snapshot(shop), before)


def test_revenue_is_guarded_on_its_own(shop):
    (shop / "orders/all.csv").write_text(orders_of(range(4), [10] * 199 + [500]))
    build(shop)
    (shop / "orders/all.csv").write_text(orders_of(range(4), [10] * 199))
    with pytest.raises(InputError, match=f"{day(0)}: 500 of 2,490 revenue of orders/all.csv"):
        build(shop)


def test_orders_among_touches_are_guarded_on_their_own(folder):
    file = folder / "events/export.csv"
    file.write_text(re.sub(r"(?m)^.*,1,10,o.*\n", "", file.read_text(), count=1))
    with pytest.raises(InputError, match=rf"{day(0)}: 1 of \d+ orders of events/export.csv"):
        build(folder)


def test_a_small_source_cannot_hide_behind_a_large_one(folder):
    add_file(folder, "podcast.csv", f"listener,,{day(1)} 10:00,Podcast,0,,\n")
    build(folder)
    (folder / "events/podcast.csv").unlink()
    with pytest.raises(InputError, match=f"{day(1)}: 1 of 1 rows of events/podcast.csv"):
        build(folder)


@pytest.mark.parametrize("point", ["tables/input_files/record.json", "tables/raw_events"])
def test_a_version_that_a_killed_refresh_copied_is_kept(folder, point):
    build(configure(folder, input={"keep_history": True}, **QUICK))
    roll(folder, 3, 5)
    kill_at(point, "refresh", folder)
    roll(folder, 6, 6)
    build(folder)
    assert rows_by_day(folder) == [200] * 7
