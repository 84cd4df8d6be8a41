"""Objects in a bucket as input files."""

import sys

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.projects import HEADER, command, day, events_of, read
from attribution_pipeline_tests.remote.shop import (
    EVENTS,
    fill_postgres,
    fill_sqlite,
    project_on,
    rows_by_day,
    write_csv,
)
from attribution_pipeline_tests.servers import free_port, s3_environment


def upload(bucket, days):
    for number in days:
        write_csv(bucket / f"events/{day(number)}.csv", [number])


def test_the_same_events_give_the_same_credit_from_anywhere(tmp_path, bucket, s3_relay, database, relay):
    def credit(data=None, **source):
        settings = {"sources": [EVENTS | source]} if data is None else {}
        return attribute(
            data, models="markov,first_touch,time_decay", intervals=False, settings=settings
        ).credit

    upload(bucket, range(4))
    fill_postgres(database, range(4))
    fill_sqlite(tmp_path / "shop.db", range(4))
    expected = credit(write_csv(tmp_path / "events.csv", range(4)))
    for found in (
        credit(f"{bucket}events/*.csv"),
        credit(),
        credit(database=f"sqlite:///{tmp_path}/shop.db"),
    ):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-12)
    s3_relay.sent.clear()
    command("report", f"{bucket}events", "--models", "linear", "--from", day(2), "--compare", "previous")
    assert s3_relay.sent.count(HEADER.encode()) == 4  # Both windows come from one download.


def test_a_refresh_lists_afresh_and_downloads_only_what_changed(tmp_path, bucket, s3_relay):
    upload(bucket, range(3))
    for name in ("_SUCCESS", "notes.pdf", "late.csv.part", ".hidden/old.csv"):
        (bucket / "events" / name).write_text("not data")
    (bucket / "events/google_ads/export.csv").write_text(f"day,campaign,cost\n{day(0)},Spring,5\n")
    command(
        "init",
        tmp_path,
        "--from",
        f"{bucket}events",
        "--spend",
        f"{bucket}events/google_ads/",
        "--set",
        "input.timezone=Europe/Berlin",
    )
    said, record = read(tmp_path)
    assert rows_by_day(record) == {day(number): 60 for number in range(3)}
    assert ([*record.skipped], record.spend.files[0].reading.platform) == (
        ["late.csv.part", "notes.pdf"],
        "google_ads",
    )

    upload(bucket, range(4))
    (bucket / f"events/{day(1)}.csv").write_text(HEADER + events_of(day(1), rows=70))
    s3_relay.sent.clear()
    said, record = read(tmp_path)
    assert (said, s3_relay.sent.count(HEADER.encode())) == ([f"{bucket}events: downloaded 2 of 5 objects"], 2)
    assert [*rows_by_day(record).values()] == [60, 70, 60, 60]
    assert len([*tmp_path.glob("warehouse/fetched/*")]) == 5

    (bucket / f"events/{day(0)}.csv").unlink()
    with pytest.raises(InputError, match=f"60 of 60 rows.* of {bucket}events/{day(0)}.csv"):
        read(tmp_path)


def test_a_download_that_is_cut_is_tried_again_and_never_read_in_part(tmp_path, bucket, s3_relay):
    (bucket / "all.csv").write_text(f"{HEADER}{events_of(day(0))}the-last-row,,{day(0)} 10:00Z,Email,0,,\n")
    folder = project_on(tmp_path, {"kind": "events", "files": f"{bucket}all.csv"})
    s3_relay.cut(after=b"the-last-row", times=100)
    with pytest.raises(InputError, match=r"After 4 tries: The connection to .* was lost"):
        read(folder)
    assert not [it for it in folder.glob("warehouse/fetched/**/*") if it.is_file()]
    s3_relay.cut(after=b"the-last-row", times=2)
    assert (rows_by_day(read(folder)[1]), s3_relay.cuts) == ({day(0): 61}, 2)


def test_each_problem_gets_its_own_message(bucket, monkeypatch):
    def refused(url):
        return command("report", url, code=2).stderr

    assert "does not exist" in refused("s3://no-such-bucket/*.csv")
    assert "does not exist" in refused(f"{bucket}missing.csv")
    assert "No data file matches" in refused(f"{bucket}*.csv")
    assert "s3://key:***@bucket/a.csv has a login" in refused("s3://key:sesame@bucket/a.csv")
    assert "through [[sources]]" in refused("postgresql://me@127.0.0.1/shop")
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_environment(free_port())["AWS_ENDPOINT_URL"])
    assert "Cannot connect" in refused(f"{bucket}*.csv")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "AWS_ACCESS_KEY_ID" in refused(f"{bucket}*.csv")
    monkeypatch.setitem(sys.modules, "s3fs", None)
    assert "needs the extra `s3`" in refused("s3a://bucket/a.csv")
