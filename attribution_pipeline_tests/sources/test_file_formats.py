"""One log, saved in every format and in the ways that people and spreadsheets save text."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import literal
from attribution_pipeline.settings import Settings, load_settings
from attribution_pipeline.sources import open_source, read_events
from attribution_pipeline.sources.finding import list_inputs

NAMES = ["user_id", "timestamp", "channel", "conversion", "revenue"]
ROWS = [
    ["007", datetime(2026, 3, 13, 9), "Référence #1", 0, None],
    ["7", datetime(2026, 3, 14, 9, 30), 'Email, "weekly"', 1, 1234.5],
]
EXPECTED = [
    {"user_id": "007", "occurred_at": datetime(2026, 3, 13, 9, tzinfo=UTC), "channel": "Référence #1"},
    {
        "user_id": "7",
        "occurred_at": datetime(2026, 3, 14, 9, 30, tzinfo=UTC),
        "channel": 'Email, "weekly"',
        "is_conversion": True,
        "revenue": 1234.5,
    },
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
TABLE = pa.Table.from_pylist(RECORDS)


def text(rows=(NAMES, *ROWS), lineterminator="\n", **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator=lineterminator, **dialect).writerows(rows)
    return out.getvalue()


def json_lines():
    return "".join(json.dumps(it, default=str, ensure_ascii=False) + "\n" for it in RECORDS)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SAVED = {
    "plain": text(),
    "semicolons and decimal commas": text(delimiter=";").replace("1234.5", "1.234,5"),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "CRLF": text(lineterminator="\r\n"),
    "CR": text(lineterminator="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 2),
    "no last line end": text().rstrip(),
    "BOM": text().encode("utf_8_sig"),
    "UTF-16": text(delimiter="\t").encode("utf_16"),
    "UTF-16 without a BOM": text().encode("utf_16_le"),
    "Windows": text().encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "gzipped Windows": gzip.compress(text().encode("cp1252")),
    "titles": 'Channel report\n"March 1, 2026 - March 31, 2026"\n\n' + text(),
    "Excel's separator line": "sep=;\n" + text(delimiter=";"),
    "comments": "# Export\n# ---\n" + text() + "# End\n",
    "blank rows": text([NAMES, [], ROWS[0], [""] * 5, ROWS[1], [" "], []]),
    "totals": text() + "Total,,,1,1234.5\n",
    "unlabelled totals": text() + ",,,,1234.5\n",
    "a footnote": text() + "\nExported by the shop on Monday\n",
    "a second table": text() + "\nDay,Visits\n1,5\n",
    "pasted files": text([NAMES, ROWS[0], NAMES, ROWS[1]]),
    "trailing separators": text([[*row, ""] for row in (NAMES, *ROWS)]),
    "short rows": text([NAMES, ROWS[0][:4], ROWS[1]]),
    "padding": text([NAMES, *([f" {row[0]}\u00a0", f"{row[1]} ", f"{row[2]}\t", *row[3:]] for row in ROWS)]),
    "other spellings of names": text(
        [["User ID", "EVENT_TIME", " Marketing-Channel", "IsConversion", "Value"], *ROWS]
    ),
    "reversed columns": text([row[::-1] for row in (NAMES, *ROWS)]),
    "JSON Lines": json_lines(),
    "JSON Lines with a BOM": json_lines().encode("utf_8_sig"),
    "JSON Lines under comments": "# Export\n// March\n" + json_lines(),
    "JSON Lines in a code fence": f"```json\n{json_lines()}```\n",
    "gzipped JSON Lines": gzip.compress(json_lines().encode()),
    "a JSON array": json.dumps(RECORDS, default=str, indent=2),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_saved_in_any_usual_way(read, way):
    assert read(SAVED[way]).rows == EXPECTED


@pytest.mark.parametrize("name", ["Łódź", "Feë Döfé", "€10", "広告", "Promo 👨‍🎨", "含挺表ォコゴオ"])
def test_utf_8_is_never_taken_for_another_encoding(read, tmp_path, name):
    assert read(text().replace("Référence #1", name))["channel"][0] == name
    (tmp_path / "a.toml").write_bytes(f'[journeys]\ndrop_channels = ["{name}"]'.encode())
    assert load_settings(tmp_path / "a.toml").journeys.drop_channels == (name,)


@pytest.mark.parametrize("encoding", ["utf_8_sig", "utf_16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_settings_saved_in_any_usual_way(tmp_path, encoding, line_end):
    lines = ["[journeys]", 'drop_channels =\u00a0["Référence"]']
    (tmp_path / "a.toml").write_bytes(line_end.join(lines).encode(encoding))
    assert load_settings(tmp_path / "a.toml").journeys.drop_channels == ("Référence",)


def test_an_accent_far_into_a_windows_file(read):
    late = text([NAMES, *[ROWS[1]] * 2000, ROWS[0]])
    assert read(late.encode("cp1252")).rows[-1] == EXPECTED[0]


def test_an_encoding_can_be_set(read):
    polish = text().replace("Référence #1", "Łódź").encode("cp1250")
    assert read(polish, encoding="cp1250")["channel"][0] == "Łódź"


FRAMES = {
    "Arrow": lambda: TABLE,
    "pandas": lambda: pd.DataFrame(RECORDS),
    "pandas with an index": lambda: pd.DataFrame(RECORDS).set_index("timestamp"),
    "pandas categories": lambda: pd.DataFrame(RECORDS).astype({"channel": "category", "conversion": bool}),
    "pandas objects": lambda: pd.DataFrame(RECORDS, dtype=object),
    "pandas with other objects": lambda: pd.DataFrame(RECORDS).assign(extra=[[1, "a"], [2]], wave=1j),
    "Polars": lambda: pl.DataFrame(RECORDS),
    "lazy Polars": lambda: pl.LazyFrame(RECORDS).cast({"channel": pl.Categorical}),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames(read, kind):
    assert read(FRAMES[kind]()).rows == EXPECTED


def test_parquet_under_a_name_that_looks_like_a_pattern(read, tmp_path):
    pq.write_table(TABLE, tmp_path / "it's [1].parquet")
    pq.write_table(TABLE[:1], tmp_path / "it's 1.parquet")
    assert read(tmp_path / "it's [1].parquet").rows == EXPECTED


def test_a_workbook_gives_each_role_its_sheet(read, tmp_path):
    log = [["March"], [], NAMES, *ROWS, ["Total", None, None, None, 1234.5]]
    path = workbook(
        tmp_path / "a.xlsx", Notes=[["Read me"]], Log=log, Cost=[["Channel", "Spend"], ["Email", 5]]
    )
    assert read(path).rows == EXPECTED
    assert read(path, "spend").rows == [{"channel": "Email", "spend": 5}]


def test_the_titles_above_a_header(tmp_path):
    above = [["Campaign report", ""], [], ["", " "], ["Period:", "March 1, 2026 - March 31, 2026"]]
    (tmp_path / "a.csv").write_text(text([*above, NAMES, ROWS[1]]))
    for path in (tmp_path / "a.csv", workbook(tmp_path / "a.xlsx", Log=[*above, NAMES, ROWS[1]])):
        titles = open_source(path, Settings()).sheet.titles
        assert titles == ["Campaign report", "Period: March 1, 2026 - March 31, 2026"]
    assert not open_source(TABLE, Settings()).sheet.titles


def test_a_workbooks_whole_numbers_are_ids_without_a_point(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", Log=[NAMES, [123456789012, *ROWS[1][1:]]])
    assert read(path)["user_id"] == ["123456789012"]


def test_a_workbooks_error_names_its_row(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", Log=[["March"], NAMES, ROWS[1], [*ROWS[1][:4], "#DIV/0!"]])
    with pytest.raises(InputError, match=r"a\.xlsx, row 4, column revenue: '#DIV/0!'"):
        read(path)


def test_a_duckdb_file_with_several_tables(read, tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as db:
        db.from_arrow(TABLE).create("log")
        db.execute("CREATE TABLE products AS SELECT 1 AS sku")
    assert read(path).rows == EXPECTED
    with duckdb.connect(path) as db:
        db.execute("CREATE TABLE old AS FROM log LIMIT 1")
    with pytest.raises(InputError, match=r"'log', 'old'.*input\.table"):
        read(path)
    assert read(path, table="old").rows == EXPECTED[:1]


def test_a_json_key_that_first_appears_late(read):
    touch = '{"user_id": 1, "time": "2026-03-01", "channel": "A"}\n'
    assert read(touch * 3000 + touch.replace("}", ', "revenue": 5}')).conversions == [5]


@pytest.mark.parametrize("options", ["FORMAT csv", "FORMAT parquet, ROW_GROUP_SIZE 4096"])
def test_a_file_read_by_several_threads_keeps_its_order(db, tmp_path, options):
    log = """SELECT i::VARCHAR AS user_id, '2026-03-01 09:00' AS timestamp, 'channel ' || i % 8 AS channel,
        repeat('x', 100) AS remark FROM range(200000) AS rows(i)"""
    db.execute(f"COPY ({log}) TO {literal(tmp_path / 'log')} ({options})")
    read_events(db, open_source(tmp_path / "log", Settings()), "events")
    assert db.sql("SELECT count_if(user_id::INT = rowid) FROM events").fetchall() == [(200_000,)]


def test_folders_and_globs(tmp_path):
    wanted = ["a.csv", "b.CSV.gz", "deep/c.parquet", "events_20260301.json", "events_intraday_20260302.json"]
    others = [".hidden.csv", "~$a.xlsx", "d.csv.part", "notes.md", "events_intraday_20260301.json"]
    (tmp_path / "deep").mkdir()
    for name in wanted + others:
        (tmp_path / name).touch()
    assert list_inputs([".", "a.csv"], tmp_path).files == [tmp_path / name for name in wanted]
    assert list_inputs(["**/*.parquet", "*.csv"], tmp_path).files == [
        tmp_path / "a.csv",
        tmp_path / "deep/c.parquet",
    ]
    with pytest.raises(InputError, match=r"missing\.csv does not exist"):
        list_inputs(["missing.csv"], tmp_path)
