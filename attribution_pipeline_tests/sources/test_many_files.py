"""Files of one layout are scanned together, and each must still read as it does alone."""

import gzip
import io
from datetime import date

import pandas as pd
import pytest

from attribution_pipeline import attribute, sources
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import connect
from attribution_pipeline.events.log_files import LogInput
from attribution_pipeline.events.reading import load_log
from attribution_pipeline.settings import load_settings
from attribution_pipeline.settings.sources import SourceEntry

HEADER = "user_id,timestamp,channel,conversion,revenue\n"
ODD, FILES = 11, 20


def usual(number):
    """A user's touch and order, within the file's own minute."""
    time = f"2026-03-01 09:{number:02}"
    return f"{HEADER}u{number},{time}:00,Email,0,\nu{number},{time}:30,,1,{number + 1}\n"


def write(folder, contents):
    paths = [folder / f"{number:02}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return paths


def with_odd_one(content):
    return [content if number == ODD else usual(number) for number in range(FILES)]


def load(paths, role="events", **given):
    """The files, and all their rows in order. With one thread, the files are all in one batch."""
    settings = load_settings(overrides={f"input.{key}": value for key, value in given.items()})
    with connect(threads=1) as db:
        log, files = load_log(db, [LogInput(it, SourceEntry.plain(role), True) for it in paths], settings)
        rows = db.sql(f"SELECT * EXCLUDE position FROM {log.source} ORDER BY position").to_arrow_table()
    return files, [{name: it for name, it in row.items() if it is not None} for row in rows.to_pylist()]


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype={"revenue": float})


FORMATS = {
    "CSV": str,
    "gzip": lambda text: gzip.compress(text.encode()),
    "Parquet": lambda text: frame(text).to_parquet(),
    "JSON Lines": lambda text: frame(text).to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("save", FORMATS.values(), ids=FORMATS)
def test_files_of_one_layout_take_one_scan(tmp_path, monkeypatch, save):
    groups, read_events = [], sources.read_events
    monkeypatch.setattr(
        sources,
        "read_events",
        lambda *args: groups.append(args[1].names) or read_events(*args),
        raising=False,
    )
    files, rows = load(write(tmp_path, [save(usual(number)) for number in range(6)]))
    assert groups == [[f"{number:02}.csv" for number in range(6)]]
    assert [(it["file"], it["user_id"]) for it in rows] == [(n // 2, f"u{n // 2}") for n in range(12)]
    assert [(it.reading.rows_read, it.reading.revenue_read) for it in files] == [(2, n + 1) for n in range(6)]
    assert [it.days[date(2026, 3, 1)].revenue for it in files] == [1, 2, 3, 4, 5, 6]


DAMAGE = {
    "x,2026-03-01 10:00,A,1,ten\n": "line 4, column revenue: 'ten' is not a number",
    "x,soon,A,0,\n": "line 4, column timestamp: 'soon' is not a date",
    "x,2026-03-01 10:00,A,B,1,5\n": "line 4: the row has 6 cells",
    'x,2026-03-01 10:00,A,1,"5\n': "line 4: the row has a quote that is never closed",
}


@pytest.mark.parametrize("row", DAMAGE)
def test_a_damaged_file_is_named_with_its_line(tmp_path, row):
    paths = write(tmp_path, with_odd_one(usual(ODD) + row))
    with pytest.raises(InputError, match=rf"\A11.csv, {DAMAGE[row]}[^\n]*\Z"):
        load(paths)
    files, rows = load(paths, on_bad_rows="quarantine")
    assert [[bad["line"] for bad in it.reading.quarantined] for it in files] == [
        [4] * (number == ODD) for number in range(FILES)
    ]
    assert [it["file"] for it in rows] == [row // 2 for row in range(2 * FILES)]


def test_problems_come_in_the_order_of_the_files_and_stop_at_eight(tmp_path):
    contents = [usual(number) + "x,soon,A,0,\n" if number % 2 else "" for number in range(FILES)]
    with pytest.raises(InputError) as error:
        load(write(tmp_path, contents))
    assert [line[:6] for line in str(error.value).splitlines()] == [f"{it:02}.csv" for it in range(8)]


def test_each_file_has_its_own_encoding_date_order_and_decimal_mark(tmp_path):
    rows = [
        ('a,13/04/2026 09:00,A,1,"1,5"\na,02/04/2026 09:00,A,1,"1,234"\n', "utf-8"),
        ('b,04/13/2026 09:00,A,1,1.5\nb,02/04/2026 09:00,A,1,"1,234"\n', "utf-8"),
        ("c,2026-04-13 09:00,Café,1,3\n", "cp1252"),
        ("", "utf-8"),
        ("d,2026-04-13 09:00,Café,1,4\n", "utf-8"),
    ]
    _, read = load(write(tmp_path, [(HEADER + text).encode(encoding) for text, encoding in rows]))
    assert [(f"{it['occurred_at']:%d %b}", it["channel"], it["revenue"]) for it in read] == [
        ("13 Apr", "A", 1.5),
        ("02 Apr", "A", 1.234),
        ("13 Apr", "A", 1.5),
        ("04 Feb", "A", 1234),
        ("13 Apr", "Café", 3),
        ("13 Apr", "Café", 4),
    ]


def test_another_files_dates_do_not_settle_an_open_order(tmp_path):
    paths = write(tmp_path, [f"{HEADER}u,{day}/04/2026,A,1,5\n" for day in (13, 12, 14)])
    with pytest.raises(InputError, match=r"\A01.csv, column timestamp: '12/04/2026' could have[^\n]*\Z"):
        load(paths)


@pytest.mark.parametrize("odd", [usual(3), usual(3) + usual(4).removeprefix(HEADER)], ids=["copy", "overlap"])
def test_rows_that_two_files_hold_count_once(tmp_path, odd):
    paths = write(tmp_path, with_odd_one(odd))
    credit = attribute(paths, models=["last_touch"], intervals=False).credit.set_index("channel")
    revenue = sum(range(1, FILES + 1)) - (ODD + 1)
    assert credit.loc["Email", ["conversions", "revenue"]].tolist() == [FILES - 1, revenue]


# Each has files that one of the reader's steps would mix up, if it did not keep them apart.
SIBLINGS = {
    "event ids": ("channel,event_id,revenue", ["A,1,5", "A,1,5"], ["A,1,7"], ["A,2,1"]),
    "events": ("url,event", ["/,page_view", "/,purchase"], ["/,session_start", "/,refund"], ["/,purchase"]),
    "journeys": ("channel,journey_id,revenue", ["A,1,5", "B,1,5"], ["A,1,7", "B,1,7"], ["A,1,0"]),
    "conversion times": ("channel,conversion_time", ["A,2026-03-09 09:00"], ["B,2026-03-09 09:00"], ["A,"]),
    "line items": ("order_id,sku,total", ["1,a,5", "1,b,6"], ["1,a,5", "1,b,5"] * 5, ["1,a,5"]),
    "currencies": ("channel,revenue,currency", ["A,5,USD"], ["A,5,EUR"], ["A,5,EUR", "A,5,GBP"]),
    "an app for a channel": ("channel,utm_medium,revenue", ["web,cpc,5"], ["Email,cpc,5"], ["web,cpc,0"]),
    "no outcome": ("channel,remark", ["A,1"], ["A,some words"], ["B,2"]),
}


@pytest.mark.parametrize("name", SIBLINGS)
def test_files_read_together_as_they_do_alone(tmp_path, name):
    header, *bodies = SIBLINGS[name]
    footnote = "Made by our tool" + "," * (header.count(",") + 2)
    texts = [
        "\n".join([f"user_id,timestamp,{header}", *(f"u,2026-03-01 09:00,{it}" for it in body), footnote])
        for body in bodies
    ]
    paths, role = write(tmp_path, texts), "conversions" if name == "line items" else "events"
    alone = [load([path], role) for path in paths]
    assert load(paths, role) == (
        [file for (file,), _ in alone],
        [row | {"file": number} for number, (_, rows) in enumerate(alone) for row in rows],
    )
