"""The route for any database that SQLAlchemy reaches, tried on SQLite."""

import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.projects import day, read
from attribution_pipeline_tests.remote.shop import fill_sqlite, project_on, rows_by_day, run_sqlite

EVENTS = {"kind": "events", "database": "sqlite:///shop.db", "table": "events", "recent_days": 2}
UTC = {"input": {"timezone": "UTC"}}


def count_by_day(file):
    rows = run_sqlite(file, "SELECT substr(timestamp, 1, 10), count(*) FROM events GROUP BY 1")
    return dict(rows)


def held(record):
    return {str(when): rows for when, rows in rows_by_day(record).items()}


def test_a_refresh_fetches_recent_days_and_says_how_to_get_more(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DB", "sqlite:///shop.db")
    fill_sqlite(file := tmp_path / "shop.db", range(5))
    before = read(project_on(tmp_path, EVENTS | {"database": "env:SHOP_DB"}, **UTC))[1]
    assert held(before) == count_by_day(file)
    assert read(tmp_path)[1].state == before.state

    old, recent = (
        f"INSERT INTO events VALUES ('u', NULL, '{day(it)} 12:00Z', 'Radio', 0, NULL, NULL)" for it in (2, 3)
    )
    run_sqlite(file, recent)
    fill_sqlite(file, range(5, 9))
    expected = count_by_day(file)
    run_sqlite(file, old)
    (said,), record = read(tmp_path)
    fetched = sum(rows for when, rows in expected.items() if when >= str(day(3)))
    assert said.startswith(f"events: fetched {fetched} rows from {day(3)} on.")
    assert "recent_days" in said
    assert held(record) == expected
    assert held(read(tmp_path, afresh=True)[1]) == count_by_day(file)

    (tmp_path / "live").mkdir()
    run_sqlite(file := file.rename(tmp_path / "live/shop.db"), old.replace("Radio", "Print"))
    monkeypatch.setenv("SHOP_DB", "sqlite:///live/shop.db")
    assert held(read(tmp_path)[1]) == count_by_day(file)  # It is another database, so no day stands.

    run_sqlite(file, f"DELETE FROM events WHERE timestamp >= '{day(8)}'")
    with pytest.raises(InputError, match=f"{day(8)}: .* of database/events {day(8)}"):
        read(tmp_path)


def test_types_that_show_only_in_later_rows_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("attribution_pipeline.remote.drivers._ROWS_PER_FETCH", 2)
    rows = [(1, "NULL"), (2, "NULL"), (3, 5), (4, 6), ("'x'", 0.25), (6, "''")]
    values = ", ".join(
        f"({user}, {1767261600 + 86400 * n}, 'a:b%', {it})" for n, (user, it) in enumerate(rows)
    )
    run_sqlite(
        tmp_path / "shop.db",
        'CREATE TABLE "or der" (user_id, ts, channel, revenue)',
        f'INSERT INTO "or der" VALUES {values}',
    )
    for named in (
        {"table": "or der"},
        {"query": """SELECT *, channel FROM "or der" WHERE channel LIKE 'a:b%'; /* a */ -- all"""},
    ):
        source = {"kind": "events", "database": f"sqlite:///{tmp_path}/shop.db"} | named
        credit = attribute(None, models="linear", intervals=False, settings={"sources": [source]}).credit
        assert credit[["channel", "conversions", "revenue"]].to_numpy().tolist() == [["a:b%", 3, 11.25]]
    record = read(project_on(tmp_path, source))[1]
    assert (len(record.files), sum(it.reading.revenue_read for it in record.files)) == (6, 11.25)
    run_sqlite(tmp_path / "shop.db", 'DELETE FROM "or der"')
    with pytest.raises(InputError, match="would lose"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"table": "missing"}, "no such table: missing"),
        ({"database": "sqlite:///missing.db"}, "Cannot connect to sqlite:///missing.db"),
        ({"database": "nosuch://me:sesame@127.0.0.1/shop"}, r"me:\*\*\*@127.0.0.1/shop needs a driver"),
        ({"database": "sqlite:///shop.db?timeout=soon"}, "Cannot use sqlite.*'soon'. Check the URL"),
        ({"table": "local"}, "each refresh would scan all of it"),
    ],
)
def test_problems_are_told_and_nothing_is_written(tmp_path, changes, message):
    view = "CREATE VIEW local AS SELECT 'u' AS user_id, '22.03.2026' AS timestamp, 'Email' AS channel"
    run_sqlite(tmp_path / "shop.db", view)
    with pytest.raises(InputError, match=message):
        read(project_on(tmp_path, EVENTS | changes))
    assert [it.name for it in tmp_path.glob("*.db*")] == ["shop.db"]


@pytest.mark.parametrize("step", ["exec_driver_sql", "close"])
def test_a_connection_that_is_lost_before_or_after_the_query_gets_a_message(tmp_path, monkeypatch, step):
    def lose(*_):
        raise ConnectionResetError("reset by peer")

    fill_sqlite(tmp_path / "shop.db", [0])
    monkeypatch.setattr(f"sqlalchemy.Connection.{step}", lose)
    with pytest.raises(InputError, match=r"After 4 tries: The connection to .* was lost: reset by peer"):
        read(project_on(tmp_path, EVENTS))
