"""`[publish]`, to Postgres and as Parquet."""

import io
import shutil
from functools import cache, partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from attribution_pipeline import InputError
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.publishing.destinations import publish
from attribution_pipeline.publishing.tables import publications
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.projects import TABLES, add_file, build, day, events_of, make_project, query
from attribution_pipeline_tests.servers import run_sql

LINEAR = {"model": {"models": ["markov", "linear"], "intervals": False}}
TOTALS = """SELECT day::text, sum(revenue)::numeric(12, 2)::float8 FROM {} WHERE model = 'linear'
    GROUP BY 1 ORDER BY 1"""


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """A project, and the same one after a new day and a late order. Both are named `shop`."""
    old = make_project(tmp_path_factory.mktemp("old") / "shop", 4, **LINEAR)
    build(old)
    new = shutil.copytree(old, tmp_path_factory.mktemp("new") / "shop")
    late = f"late,,{day(3)} 10:00Z,The Last Channel\0!,1,1000,late-1\n"
    add_file(new, "late.csv", late + events_of(day(4)))
    build(new)
    return old, new


def publish_from(folder, **settings):
    pipeline = Pipeline(Project.open(folder, {"publish": settings}), ASSETS)
    latest = max(pipeline.store.partitions("attribution_report"))
    return publish(
        pipeline.project, publications(pipeline.project.settings.publish.tables, pipeline.store, latest)
    )


@cache
def totals(folder):
    return [*query(folder, TOTALS.format("daily_credit")).itertuples(index=False, name=None)]


def test_only_changed_days_are_replaced_and_views_and_grants_stand(versions, database, relay):
    old, new = versions
    to = partial(publish_from, to="env:SHOP_DB", schema='Our "BI"')
    table = '"Our ""BI""".daily_credit'
    assert {name: len(days) for name, days in to(old).items()} == {"daily_credit": 4, "attribution_report": 2}
    assert to(old) == {}
    assert run_sql(
        database, "SELECT count(*) FROM information_schema.columns WHERE column_name = 'user_id'"
    ) == [(0,)]
    run_sql(database, f"CREATE VIEW mine AS {TOTALS.format(table)}", f"GRANT SELECT ON {table} TO PUBLIC")
    writers = f"SELECT DISTINCT day::text, xmin::text FROM {table}"
    before = run_sql(database, writers)
    changes = to(new)["daily_credit"]
    assert run_sql(database, "SELECT * FROM mine") == totals(new) != totals(old)
    untouched = {when for when, _ in {*before} & {*run_sql(database, writers)}}
    assert untouched == {when for when, _ in before} - {*changes} != set()
    assert run_sql(database, f"SELECT has_table_privilege('public', '{table}', 'SELECT')") == [(True,)]

    run_sql(database, f"DELETE FROM {table} WHERE day = '{day(0)}' AND channel = 'Email'")
    assert to(new) == {"daily_credit": [str(day(0))]}
    run_sql(database, f"ALTER TABLE {table} DROP campaign, ADD note text")
    assert len(to(new)["daily_credit"]) == 5
    to(old)
    assert run_sql(database, "SELECT * FROM mine") == totals(old)
    run_sql(database, f"ALTER TABLE {table} ALTER conversions TYPE bigint")
    with pytest.raises(InputError, match="is bigint, and must be double precision"):
        to(new)


def in_postgres(value):
    if isinstance(value, list):
        return [*map(in_postgres, value)]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def test_every_table_arrives_with_its_values(versions, database):
    names = [it.name for it in TABLES if it.name not in ("journeys", "paths", "latest_report")] + [
        "attribution_latest"
    ]
    publish_from(versions[1], to=database, tables=names)
    assert publish_from(versions[1], to=database, tables=names) == {}
    with duckdb.connect(versions[1] / "warehouse/attribution.duckdb", read_only=True) as db:
        for name in names:
            rows = db.sql(f"FROM {name}").to_arrow_table().to_pylist()
            stored = [tuple(map(in_postgres, it.values())) for it in rows]
            published = run_sql(database, f"SELECT * FROM attribution.{name}")
            assert sorted(published, key=lambda it: str(it[:4])) == sorted(
                stored, key=lambda it: str(it[:4])
            ), name


def test_what_it_did_not_make_is_left_alone(versions, database, tmp_path):
    run_sql(
        database,
        "CREATE SCHEMA attribution",
        "CREATE TABLE attribution.attribution_report AS SELECT 42 AS mine",
    )
    with pytest.raises(InputError, match=r"attribution\.attribution_report at .* was not made by publishing"):
        publish_from(versions[0], to=database)
    assert run_sql(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'attribution'") == [
        ("attribution_report",)
    ]

    to = partial(publish_from, to=database, tables="daily_credit")
    to(versions[0])
    other = shutil.copytree(versions[1], tmp_path / "other", ignore=shutil.ignore_patterns("publisher.json"))
    with pytest.raises(InputError, match="is published by the project 'shop'"):
        to(other)
    table = "attribution.daily_credit"
    run_sql(database, f"ALTER TABLE {table} RENAME TO old", f"CREATE TABLE {table} AS TABLE attribution.old")
    with pytest.raises(InputError, match="was not made by publishing"):
        to(versions[1])

    (tmp_path / "out/daily_credit").mkdir(parents=True)
    (tmp_path / "out/daily_credit/mine.parquet").touch()
    with pytest.raises(InputError, match="was not made by publishing"):
        publish_from(versions[0], to=str(tmp_path / "out"))
    assert [it.name for it in (tmp_path / "out").rglob("*")] == ["daily_credit", "mine.parquet"]


def test_a_server_that_is_killed_during_a_publish_keeps_the_old_rows(versions, postgres, database, relay):
    (old, new), seen = versions, []
    published = partial(run_sql, database, TOTALS.format("attribution.daily_credit"))
    publish_from(old, to="env:SHOP_DB")
    relay.cut(after=b"The Last Channel", at_once=lambda: (seen.append(published()), postgres.kill()))
    try:
        with pytest.raises(InputError, match="After 4 tries"):
            publish_from(new, to="env:SHOP_DB")
    finally:
        postgres.start()
    assert [published()] == seen == [totals(old)]
    relay.cut(after=b"The Last Channel", times=2)
    publish_from(new, to="env:SHOP_DB")
    assert (published(), relay.cuts) == (totals(new), 2)


def parquet_totals(folder):
    parts = [pq.read_table(io.BytesIO(it.read_bytes())) for it in (folder / "daily_credit").glob("*.parquet")]
    return duckdb.from_arrow(pa.concat_tables(parts)).query("rows", TOTALS.format("rows")).fetchall()


def test_a_folder_changes_all_at_once(versions, tmp_path, monkeypatch):
    (old, new), to = versions, partial(publish_from, to=str(tmp_path))
    to(old)
    (tmp_path / "daily_credit/notes.txt").write_text("mine")
    (tmp_path / "daily_credit").chmod(0o750)
    first = (tmp_path / f"daily_credit/{day(0)}.parquet").stat().st_ino

    def fill_the_disk(path, target):
        if target.name == f"{day(4)}.parquet":
            raise OSError("No space left on device")
        replace(path, target)

    replace = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fill_the_disk)
        with pytest.raises(InputError, match="No space left"):
            to(new)
    assert parquet_totals(tmp_path) == totals(old)
    (tmp_path / "daily_credit").rename(
        tmp_path / ".daily_credit.retired"
    )  # As a kill during the swap leaves it.
    to(new)
    assert (parquet_totals(tmp_path), to(new)) == (totals(new), {})
    assert (tmp_path / f"daily_credit/{day(0)}.parquet").stat().st_ino == first
    assert (
        (tmp_path / "daily_credit/notes.txt").read_text(),
        (tmp_path / "daily_credit").stat().st_mode & 0o777,
    ) == ("mine", 0o750)
    assert sorted(it.name for it in tmp_path.iterdir()) == ["attribution_report", "daily_credit"]


def test_a_bucket_gets_the_changed_days_and_a_cut_upload_is_made_up(versions, bucket, s3_relay):
    (old, new), to = versions, partial(publish_from, to=f"{bucket}results", tables="daily_credit")
    to(old)
    assert (parquet_totals(bucket / "results"), to(old)) == (totals(old), {})
    s3_relay.cut(after=f"results/daily_credit/{day(4)}.parquet".encode(), times=100)
    with pytest.raises(InputError, match="After 4 tries"):
        to(new)
    s3_relay.cut(after=None)
    assert str(day(0)) not in to(old)["daily_credit"]
    assert parquet_totals(bucket / "results") == totals(old)
    to(new)
    assert parquet_totals(bucket / "results") == totals(new)
    to(old)
    assert parquet_totals(bucket / "results") == totals(old)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"to": "out", "tables": "daily_credits"}, "Did you mean 'daily_credit'"),
        ({"to": "out", "tables": "journeys"}, "cannot be published"),
        ({"to": "warehouse/tables"}, "outside the warehouse"),
        ({"to": "events/out"}, "lies within the input"),
        (
            {"to": "mysql://me:sesame@127.0.0.1/bi"},
            r"me:\*\*\*@.* published to Postgres, a folder or a bucket",
        ),
        ({"to": "dbname=bi password=sesame"}, r"password=\*\*\* is not a URL"),
    ],
)
def test_bad_settings_are_told(versions, settings, message):
    with pytest.raises(InputError, match=message):
        publish_from(versions[0], **settings)
