"""A table or a query in Postgres as a source."""

import re
import sys
from datetime import UTC, datetime

import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.projects import (
    assert_same_tables,
    build,
    command,
    day,
    files_with,
    make_project,
    query,
    read,
    snapshot,
)
from attribution_pipeline_tests.remote.shop import EVENTS, QUICK, fill_postgres, project_on, rows_by_day
from attribution_pipeline_tests.servers import PASSWORD, free_port, run_sql

LINEAR = {"models": "linear", "intervals": False}


def on(number):
    return f"""("timestamp" AT TIME ZONE 'Europe/Berlin')::date = '{day(number)}'"""


def test_a_refresh_fetches_just_the_days_that_changed_and_equals_files(tmp_path, database, relay):
    fill_postgres(database, range(5))
    folder = project_on(tmp_path / "table", EVENTS)
    assert read(folder)[0] == ["events: fetched 300 rows of 5 days"]
    assert read(folder)[0] == []
    fill_postgres(database, [5])
    relay.sent.clear()
    assert read(folder)[0] == ["events: fetched 60 rows of 1 day"]
    # Each row has one device. The first hundred rows come too, to show what the columns are.
    assert len(re.findall(rb"\0\0\0[\2\3]d\d", relay.sent)) == 60 + 100
    build(folder)
    build(files := make_project(tmp_path / "files", **QUICK))
    assert_same_tables(snapshot(folder), snapshot(files))

    first = "ctid = (SELECT min(ctid) FROM events WHERE {})".format
    run_sql(
        database,
        f"UPDATE events SET channel = 'Radio' WHERE {first(on(0))}",
        f"INSERT INTO events VALUES ('late', NULL, '{day(2)} 12:00Z', 'Radio', 0)",
        f"DELETE FROM events WHERE {first(on(4))}",
    )
    assert read(folder, accept_removals=True)[0] == ["events: fetched 180 rows of 3 days"]
    assert build(folder)["raw_events"] == [day(0), day(2), day(4)]
    assert query(folder, "SELECT count(*) AS n FROM raw_events WHERE channel = 'Radio'").n[0] == 2


def test_two_rows_that_swap_a_value_are_a_change(tmp_path, database, relay):
    run_sql(
        database,
        "CREATE TABLE events (user_id text, ts timestamp, channel text, conversion bool)",
        "INSERT INTO events VALUES ('a', '2026-03-22 10:00', 'Email', true)",
        "INSERT INTO events VALUES ('b', '2026-03-22 10:01', 'Ads', false)",
    )
    read(folder := project_on(tmp_path, EVENTS))
    run_sql(database, "UPDATE events SET channel = CASE user_id WHEN 'a' THEN 'Ads' ELSE 'Email' END")
    assert read(folder)[0] == ["events: fetched 2 rows of 1 day"]


@pytest.mark.parametrize(
    "time",
    [
        """"timestamp" AT TIME ZONE 'Europe/Berlin'""",
        """("timestamp" AT TIME ZONE 'Europe/Berlin')::date""",
        """("timestamp" AT TIME ZONE 'Europe/Berlin')::text""",
        '(extract(epoch FROM "timestamp") * 1000)::bigint',
        'extract(epoch FROM "timestamp")',
    ],
)
def test_days_are_told_apart_by_any_type_of_time(tmp_path, database, relay, time):
    fill_postgres(database, range(6, 8))
    select = f"SELECT user_id, {time} AS timestamp, channel, conversion FROM events; -- The clocks change."
    read(folder := project_on(tmp_path, {"kind": "events", "database": "env:SHOP_DB", "query": select}))
    run_sql(database, f"UPDATE events SET channel = 'Radio' WHERE {on(7)}")
    said, record = read(folder)
    assert (said, rows_by_day(record)) == (
        ["the events query: fetched 60 rows of 1 day"],
        {day(6): 60, day(7): 60},
    )


def test_vanishing_rows_stop_a_refresh_and_keep_history_holds_them(tmp_path, database, relay):
    fill_postgres(database, range(3))
    source = EVENTS | {"table": "public.events", "set": {"campaign": "spring"}}
    plain, keeping = (
        project_on(tmp_path / "a", source),
        project_on(tmp_path / "b", source, input={"keep_history": True}),
    )
    read(plain), read(keeping)
    run_sql(database, f"DELETE FROM events WHERE {on(0)}")
    with pytest.raises(InputError, match=f"{day(0)}: 60 of 60 rows.* of database/public/events {day(0)}"):
        read(plain)
    assert [*rows_by_day(read(plain, accept_removals=True)[1])] == [day(1), day(2)]
    kept = read(keeping)[1]
    assert rows_by_day(kept) == {day(number): 60 for number in range(3)}
    assert all("campaign" in it.reading.columns for it in kept.files)
    # A day that only grows leaves no versions behind.
    run_sql(database, f"INSERT INTO events VALUES ('late', NULL, '{day(2)} 12:00Z', 'Radio', 0)")
    assert [*rows_by_day(read(keeping)[1]).values()] == [60, 60, 61]


def test_rows_with_no_time_are_quarantined(tmp_path, database, relay):
    fill_postgres(database, range(2))
    folder = project_on(tmp_path, EVENTS, input={"on_bad_rows": "quarantine"})
    read(folder)
    run_sql(
        database, "INSERT INTO events VALUES ('x', NULL, NULL, 'Email'), ('y', NULL, 'infinity', 'Email')"
    )
    said, record = read(folder)
    assert said == ["events: fetched 2 rows"]
    assert [len(it.reading.quarantined) for it in record.files] == [2, 0]


def test_each_type_is_read_as_what_it_means(database, relay):
    person, long_id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", 12345678901234567890123
    run_sql(
        database,
        'CREATE SCHEMA "My.Shop"; SET search_path = "My.Shop"',
        "CREATE DOMAIN price AS money; CREATE TYPE network AS ENUM ('Email', 'Ads')",
        """CREATE TABLE "Vi'sits""; --" (user_id uuid, ts timestamptz, properties jsonb, at point)""",
        f"""INSERT INTO "Vi'sits""; --" VALUES
            ('{person}', '2026-01-01 09:00+00', '{{"channel": "Email"}}', '(1,2)'),
            ('{person}', '2026-01-01 09:45+00', '{{"channel": "Ads"}}', NULL)""",
        "CREATE TABLE orders (order_id numeric, user_id uuid, created_at timestamp, total price,"
        " refunded numeric)",
        f"""INSERT INTO orders VALUES ({long_id}, '{person}', '2026-01-01 10:30', 1234.56, 1.005),
            ({long_id + 1}, '{person}', '2026-01-01 11:30', 10, NULL)""",
        "CREATE TABLE costs (day date, channel network, spend real)",
        "INSERT INTO costs VALUES ('2026-01-01', 'Email', 19.99), ('2026-01-01', 'Ads', 5)",
    )
    tables = {"events": '''"Vi'sits""; --"''', "conversions": "orders", "spend": "costs"}
    sources = [EVENTS | {"kind": kind, "table": f'"My.Shop".{name}'} for kind, name in tables.items()]
    # The first order is at 09:30 UTC, between the two visits. The decimal mark is of other files.
    settings = {"sources": sources, "input.timezone": "Europe/Berlin", "input.decimal": ","}
    result = attribute(None, **LINEAR, settings=settings)
    credit = result.credit.set_index("channel")[["revenue", "spend"]].T.to_dict("list")
    assert credit == {"Email": [pytest.approx(1233.555, rel=1e-12), 19.99], "Ads": [10, 5]}
    ledger = result.ledger.sort_values("converted_at")
    assert ledger.conversion_id.tolist() == [str(long_id), str(long_id + 1)]
    assert ledger[["user_id", "converted_at"]].iloc[0].tolist() == [
        person,
        datetime(2026, 1, 1, 9, 30, tzinfo=UTC),
    ]


def test_orders_and_spend_are_read_whole_though_fetched_by_day(tmp_path, database, relay):
    fill_postgres(database, range(3))
    run_sql(
        database,
        "CREATE TABLE costs (day date, channel text, spend numeric)",
        f"INSERT INTO costs VALUES ('{day(0)}', 'Email', 5)",
        "CREATE TABLE people AS SELECT 'u1' AS user_id, 'u1@example.com' AS email",
    )
    others = [
        EVENTS | {"kind": "spend", "table": "costs"},
        EVENTS | {"kind": "identities", "table": "people"},
    ]
    read(folder := project_on(tmp_path, EVENTS, *others))
    run_sql(database, f"INSERT INTO costs VALUES ('{day(2)}', 'Email', 7)")
    said, record = read(folder)
    assert said == ["costs: fetched 1 row of 1 day"]
    # The day between them is a pause inside the table's span, and not a gap between two exports.
    assert ([*record.spend.digests], len(record.lookups.files)) == ([day(0), day(1), day(2)], 1)


def test_a_server_that_is_killed_during_a_read_loses_nothing(tmp_path, postgres, database, relay):
    fill_postgres(database, range(3))
    read(folder := project_on(tmp_path, EVENTS))
    fill_postgres(database, range(3, 5))
    run_sql(database, f"INSERT INTO events VALUES ('the-last-row', NULL, '{day(4)} 20:00Z', 'Email', 0)")
    relay.cut(after=b"the-last-row", at_once=postgres.kill)
    try:
        with pytest.raises(InputError, match="After 4 tries: Cannot connect"):
            read(folder)
    finally:
        postgres.start()
    assert files_with(folder, str(day(3))) == []
    relay.cut(after=b"the-last-row", times=2)
    assert rows_by_day(read(folder)[1]) == {day(number): 60 + (number == 4) for number in range(5)}
    assert relay.cuts == 2
    relay.cut(after=b"the-last-row")
    result = attribute(None, **LINEAR, settings={"sources": [EVENTS]})
    assert (relay.cuts, result.reconciliation.rows[0]) == (1, 301)


def refused(tmp_path, **source):
    (tmp_path / "attribution.toml").unlink(missing_ok=True)
    entry = {name: it for name, it in (EVENTS | source).items() if it}
    run = command("report", "--config", project_on(tmp_path, entry) / "attribution.toml", code=2)
    assert "sesame" not in run.output
    return run.stderr


def test_each_problem_gets_its_own_message_with_no_password(tmp_path, postgres, database, relay, monkeypatch):
    fill_postgres(database, [0])
    written = re.sub("sesame[^@]*", PASSWORD, database)
    assert 'relation "missing" does not exist' in refused(tmp_path, database=written, table="missing")
    assert "password authentication failed" in refused(
        tmp_path, database=database.replace("sesame", "sesame2")
    )
    assert "Connection refused" in refused(tmp_path, database=postgres.url(port=free_port()))
    assert "variable OTHER_DB is not set" in refused(tmp_path, database="env:OTHER_DB")
    assert "is not a database URL" in refused(tmp_path, database="host=127.0.0.1 password=sesame")
    assert "valid string" in refused(tmp_path, database=[database])
    assert "either table or query" in refused(tmp_path, query="SELECT 1")
    run_sql(database, "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM events; SELECT 1' LANGUAGE sql")
    assert "read-only transaction" in refused(tmp_path, table=None, query="SELECT wipe()")
    assert run_sql(database, "SELECT count(*) FROM events") == [(60,)]
    with pytest.raises(InputError, match="invalid input syntax") as caught:
        attribute(
            None,
            settings={"sources": [EVENTS | {"table": None, "query": "SELECT device_id::int FROM events"}]},
        )
    assert re.search(r'"d\d+"', str(caught.value))
    assert not re.search(r'"d\d+"', caught.value.for_logs)
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    assert "needs the extra `postgres`" in refused(tmp_path)
