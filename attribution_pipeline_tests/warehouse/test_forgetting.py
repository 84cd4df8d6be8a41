"""`attribution forget`: nothing of a person stays, and everyone else's figures are as if they never came."""

import gzip
import shutil

import pyarrow as pa
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.core.sql import scratch_database
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.pipeline.forgetting import forget
from attribution_pipeline.settings.forgotten import Forgotten
from attribution_pipeline.sources.forgetting.id_lists import read_ids
from attribution_pipeline.sources.forgetting.rows import FORGOTTEN
from attribution_pipeline.sources.forgetting.searching import may_hold_forgotten
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.crashes import kill_at
from attribution_pipeline_tests.projects import (
    add_sources,
    build,
    command,
    configure,
    files_with,
    query,
    read,
)
from attribution_pipeline_tests.remote.shop import run_sqlite
from attribution_pipeline_tests.warehouse.test_migration import unpack

SETTINGS = {
    "model": {"models": ["markov", "linear"], "intervals": False},
    "journeys": {"lookback_days": 5},
    "schedule": {"start": "2026-03-24"},
}
HEADER = "user_id,device_id,email,timestamp,channel,revenue,order_id,note\n"
# Ada is known by a user id, two addresses, her phone, a tablet that a map names, and a shared laptop.
ADA = ["ada-user", "ada@work.example", "ada@home.example", "ada-phone", "ada-tablet", "the-laptop"]
OTHERS = {
    22: "bob,the-laptop,,2026-03-22 08:00,Search,,,\ncyd,cyd-phone,,2026-03-22 09:00,Email,,,\n",
    23: "bob,bob-phone,,2026-03-23 08:00,Email,40,o2,\n,lone-phone,,2026-03-23 09:00,Social,,,\n",
    24: "cyd,cyd-phone,,2026-03-24 09:00,Search,5,o3,\n",
}
HERS = {
    22: ",ada-phone,,2026-03-22 10:00,Social,,,\n,ada-tablet,,2026-03-22 11:00,Radio,,,\n"
    "ada-user,the-laptop,,2026-03-22 12:00,Email,,,\nada-user,ada-phone,,soon,Email,,,\n",
    23: "ada-user,ada-phone,Ada@Work.example,2026-03-23 10:00,Email,100,o1,\n"
    "ada@home.example,,,2026-03-23 11:00,Search,7,o4,\n",
    24: "ada-user,ada-phone,,2026-03-24 10:00,Radio,,,\n",
}
MAP = "user_id,device_id,email\ncyd,cyd-phone,cyd@home.example\n"
HER_MAP = "ada-user,ada-tablet,ada@home.example\n"


def export(folder, days, with_ada=True):
    rows = "".join(OTHERS[it] + HERS[it] * with_ada for it in days)
    (folder / "events/export.csv.gz").write_bytes(gzip.compress((HEADER + rows).encode()))


def shop(folder):
    """Its export has rolled, so that only a kept version has the first day."""
    options = {"keep_history": True, "on_bad_rows": "quarantine", "identities": ["map.csv"]}
    configure(folder, input=options, **SETTINGS)
    (folder / "map.csv").write_text(MAP + HER_MAP)
    export(folder, (22, 23))
    read(folder)
    export(folder, (23, 24))
    build(folder)
    return folder


def forget_in(folder, *ids):
    pipeline = Pipeline(Project.open(folder), ASSETS)
    with pipeline.writing(print):
        return forget(pipeline, ids, print)


def left_of(folder, *ids):
    packed = [
        it
        for it in folder.glob("warehouse/**/*.gz")
        if any(i.encode() in gzip.decompress(it.read_bytes()) for i in ids)
    ]
    return files_with(folder / "warehouse", *ids) + packed


def credit(folder):
    rows = query(
        folder, "SELECT channel, conversions, revenue FROM attribution_latest WHERE model = 'linear'"
    )
    return rows.set_index("channel").T.to_dict("list")


def forgotten_rows(folder):
    lines = attribute(folder).reconciliation.set_index("reason")
    return lines.loc[FORGOTTEN, ["rows", "revenue"]].tolist()


# Bob's 40 and Cyd's 5, each split over a search and an email.
WITHOUT_ADA = {"Email": [1, 22.5], "Search": [1, 22.5], "Social": [0, 0]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = shop(tmp_path_factory.mktemp("shop"))
    (folder / "ids.txt").write_text("ADA@home.example\nnobody\n")
    return folder


def test_nothing_of_a_person_stays_and_their_later_rows_are_left_out(built, tmp_path):
    folder = shutil.copytree(built, tmp_path / "shop")
    places = {
        str(it).removeprefix(f"{folder}/warehouse/").replace("tables/", "").split("/")[0]
        for it in left_of(folder, *ADA)
    }
    assert places >= {"files", "history", "raw_events", "journeys", "conversion_credit"}
    said = command("forget", folder / "ids.txt", folder)
    assert "Forgot 2 ids, and 5 more joined to them.\nNo row has 1 id " in said.stdout
    assert "yours to clean" in said.stdout
    assert left_of(folder, *ADA) == []
    assert not any(it in said.output + (folder / "forgotten.txt").read_text() for it in ADA)
    assert credit(folder) == WITHOUT_ADA
    assert forgotten_rows(folder) == [8, 214]  # Both versions have her two orders.

    # Her id in a column that is not read keeps a copy of the file out of the history too.
    (folder / "events/a.csv").write_text(f"{HEADER},ada-tablet,,2026-03-24 12:00,Radio,9,o5,\n")
    (folder / "events/b.csv").write_text(
        f"{HEADER}dee,,,2026-03-24 12:00,Social,,,/invite?by=ada%40work.example\n"
    )
    (folder / "events/c.csv").write_text(f"{HEADER}eve,,,2026-03-24 12:00,Social,,,\n")
    assert {it.name: it.reading.left_out for it in read(folder)[1].files}["events/a.csv"] == {
        FORGOTTEN: [1, 9]
    }
    for name in "abc":
        (folder / f"events/{name}.csv").unlink()
    build(folder)
    assert left_of(folder, *ADA, "ada%40") == []
    assert [it.name for it in folder.glob("warehouse/history/*/*")] == ["c.csv"]
    assert credit(folder) == WITHOUT_ADA
    assert {"dee", "eve"} < {*query(folder, "FROM raw_events").user_id}

    once = attribute(None, config=folder / "attribution.toml").reconciliation.set_index("reason")
    assert once.loc[FORGOTTEN, ["rows", "revenue"]].tolist() == [3, 107]
    export(folder, (23, 24), with_ada=False)
    assert len(read(folder)[1].events.files) == 4  # Cleaning the input loses no rows.
    (folder / "forgotten.txt").unlink()
    with pytest.raises(InputError, match=r"forgotten\.txt is missing"):
        read(folder)


def test_ids_that_a_person_first_uses_later_are_forgotten_unless_they_are_shared(built, tmp_path):
    folder = shutil.copytree(built, tmp_path / "shop")
    forget_in(folder, "ada-user")
    anonymous = "".join(f",{it},,2026-03-24 11:00,Radio,,,\n" for it in ("new-phone", "new-tv", "kiosk"))
    (folder / "events/a.csv").write_text(
        f"{HEADER}{anonymous},,ada@new.example,2026-03-24 11:30,Radio,9,o5,\n"
    )
    build(folder)
    logins = ["ada-user,new-phone,ada@new.example", "ada-user,kiosk,", "dee,kiosk,"]
    (folder / "events/b.csv").write_text(
        HEADER + "".join(f"{it},2026-03-24 12:00,Social,,,\n" for it in logins)
    )
    (folder / "map.csv").write_text(f"{MAP}ada-user,new-tv,\n")
    build(folder)
    assert left_of(folder, *ADA, "new-phone", "new-tv", "ada@new") == []
    assert query(folder, "FROM raw_events WHERE device_id = 'kiosk'").channel.tolist() == ["Radio", "Social"]
    assert credit(folder) == WITHOUT_ADA | {"Radio": [0, 0]}
    assert forgotten_rows(folder) == [8 + 5, 214 + 9]


@pytest.mark.parametrize("point", ["files/*.parquet", "tables/journeys"])
def test_a_kill_is_made_up_by_running_it_again_even_while_a_file_is_bad(built, tmp_path, point):
    folder = shutil.copytree(built, tmp_path / "shop")
    kill_at(point, "forget", folder / "ids.txt", folder)
    (folder / "events/bad.csv").write_text("no,known,columns\n1,2,3\n")
    assert forget_in(folder, "ada@home.example").unknown == 0
    assert left_of(folder, *ADA) == []
    (folder / "events/bad.csv").unlink()
    build(folder)
    assert (credit(folder), forgotten_rows(folder)) == (WITHOUT_ADA, [8, 214])


def test_a_warehouse_of_format_1_loses_the_person_and_keeps_its_only_copies(tmp_path):
    folder = unpack(tmp_path / "project")
    forget_in(folder, "a1", "a2", "a5")
    build(folder)
    people = {*query(folder, "FROM raw_events").user_id}
    assert people == {f"{letter}{number}" for letter in "abc" for number in range(1, 7)} - {"a1", "a2", "a5"}
    assert (
        files_with(
            folder / "warehouse", *(spelled for it in "125" for spelled in (f"'a{it}'", f"a{it},2026"))
        )
        == []
    )
    assert query(folder, "FROM mine WHERE model = 'linear'").revenue.sum() == pytest.approx(
        234 - 10 - 20 - 50
    )


def test_a_users_number_is_not_a_devices_and_colleagues_stay(tmp_path):
    rows = [(7, 12, "acme"), ("", 12, ""), (12, 7, "acme"), ("", 7, ""), ("ada-user", 3, "")]
    configure(tmp_path, **SETTINGS | {"journeys": {"unit": "account_id"}})
    lines = [
        f"{user},{device},{account},2026-03-24 1{hour}:00,Email,5\n"
        for hour, (user, device, account) in enumerate(rows)
    ]
    (tmp_path / "events/a.csv").write_text(
        f"user_id,device_id,account_id,timestamp,channel,revenue\n{''.join(lines)}"
    )
    build(tmp_path)
    assert forget_in(tmp_path, "7", "ada-user").joined == 2
    assert left_of(tmp_path, "ada-user") == []
    build(tmp_path)
    left = query(tmp_path, "SELECT user_id, device_id, account_id FROM raw_events").fillna("")
    assert left.to_numpy().tolist() == [["12", "7", "acme"], ["", "7", ""]]


def test_fetched_rows_of_a_person_are_not_kept(tmp_path):
    def refreshed():
        record = read(tmp_path)[1]
        assert left_of(tmp_path, "ada-user") == []
        return [sum(day.rows for day in it.days.values()) for it in record.files]

    people = ", ".join(
        f"('{user}', '2026-03-2{day} 10:00', 'Email', 5)"
        for day, user in enumerate(["bob", "ada-user", "bob", "cyd"])
    )
    run_sqlite(
        tmp_path / "shop.db",
        "CREATE TABLE t (user_id, ts, channel, revenue)",
        f"INSERT INTO t VALUES {people}",
    )
    source = {"database": "sqlite:///shop.db", "table": "t", "recent_days": 1}
    add_sources(configure(tmp_path), source | {"kind": "events"}, source | {"kind": "conversions"})
    read(tmp_path)
    forget_in(tmp_path, "ada-user")
    assert refreshed() == [1, 0, 1, 1, 3]
    run_sqlite(
        tmp_path / "shop.db",
        "INSERT INTO t VALUES ('ada-user', '2026-03-24 10:00', 'Email', 5)",
        "INSERT INTO t VALUES ('dee', '2026-03-24 11:00', 'Ads', 5)",
    )
    assert refreshed() == [1, 0, 1, 1, 1, 4]
    # Other settings need the files that were not kept, so those days are fetched again.
    (tmp_path / "attribution.toml").write_text(
        (tmp_path / "attribution.toml").read_text().replace("[input]", '[input]\nrefunds = "ignore"')
    )
    assert refreshed() == [1, 0, 1, 1, 1, 4]


def test_an_id_is_found_however_it_is_written(tmp_path):
    assert read_ids("Jose\u0301@x.example".encode(), "ids.txt") == ["jos\u00e9@x.example"]
    keys = ["auth0|a1", "a+b@x.example", "o'neil@x.example", "ada-user", "device 7766554", "josé", "12"]
    Forgotten().with_keys(keys).save(configure(tmp_path))
    settings = Project.open(tmp_path).settings

    def is_found(cell):
        rows = pa.table({"user_id": ["bob"], "timestamp": ["2026-03-24"], "channel": ["Ads"], "note": [cell]})
        return may_hold_forgotten(db, rows, settings, settings.entries[0])

    hers = [
        '{"by":"auth0|a1"}',
        "/?to=%2Fin%3Fe%3Da%252Bb%2540x.example",
        "Ask O'Neil@x.example.",
        "100%ff /u/ref_ada-user.html",
        '{"by":"Hi\\njos\\u00e9"}',
        '{"by":7766554}',
        7766554,
    ]
    with scratch_database() as db:
        assert [it for it in hers if not is_found(it)] == []
        assert not is_found("12 of auth0|a12 and ada-users")


@pytest.mark.parametrize(
    "content",
    [
        b"u1\nAda@Example.com\n\nu1\n",
        '\ufeffUser ID\r\n"u1";;\r\n ada@example.com\u00a0\r\n'.encode("utf-16-le"),
        b'# Asked on Monday\remail\r="u1"\rada@example.com',
    ],
)
def test_a_list_is_read_however_it_was_saved(content):
    assert read_ids(content, "ids.txt") == ["u1", "ada@example.com"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n", "has no ids"),
        (b"u1\nu2,2026-01-01", "line 2 has several"),
        (b"1.23E+15", "rounded"),
        (b"PK\3\4", "not a text"),
    ],
)
def test_a_list_that_could_miss_someone_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_ids(content, "ids.txt")
