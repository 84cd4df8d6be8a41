import gzip
import random
import zipfile

import openpyxl
import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.sources.formats import spreadsheets

HEADER = "user_id,timestamp,channel,conversion,revenue\n"
GOOD = "u,2026-03-01 09:00,A,1,2.5\n"
BAD = {
    "u,2026-03-01 09:00,A,1,ten\n": ("revenue", "ten"),
    "u,2026-03-01 09:00,A,1,NaN\n": ("revenue", "NaN"),
    "u,2026-03-01 09:00,A,2,1\n": ("conversion", "2"),
    "u,yesterday,A,0,\n": ("timestamp", "yesterday"),
    "u,2026-03-01 09:00,A,B,0,1\n": ("", "u,2026-03-01 09:00,A,B,0,1"),
    'u,2026-03-01 09:00,"A,0,\n': ("", 'u,2026-03-01 09:00,"A,0,'),
}


@pytest.mark.parametrize("row", BAD)
def test_an_unreadable_row_is_named_by_its_line_in_the_file(read, row):
    column, value = BAD[row]
    with pytest.raises(InputError) as error:
        read(f'A title\n\n{HEADER}u,2026-03-01 09:00,"two\nlines",0,\n\n{row}{GOOD}')
    assert str(error.value).startswith(
        f"file.csv, line 7{f', column {column}: {value!r}' if column else ': the row'}"
    )
    assert repr(value) not in error.value.for_logs
    assert 'on_bad_rows = "quarantine"' in str(error.value)


@pytest.mark.parametrize("seed", range(8))
def test_quarantine_holds_every_bad_row_and_no_other(read, seed):
    rng = random.Random(seed)
    rows = [GOOD, *rng.choices([GOOD, "\n", *BAD], [20, 2, *[1] * len(BAD)], k=60), GOOD]
    events = read(HEADER + "".join(rows), on_bad_rows="quarantine")
    bad = [(line, *BAD[row]) for line, row in enumerate(rows, 2) if row in BAD]
    assert [(it["line"], it["column"], it["value"]) for it in events.reading.quarantined] == bad
    assert events.conversions == [2.5] * rows.count(GOOD)
    left_out = sum(revenue for _, revenue in events.reading.left_out.values())
    assert events.reading.revenue_read == sum(events.conversions) + left_out


def test_a_broken_json_line(read):
    good = '{"user_id": 1, "time": "2026-03-01", "channel": "A"}\n'
    text = good + '\n{"user_id": 1, "ti\n' + good.replace("03-01", "13-13")
    with pytest.raises(InputError, match=r"line 3: .* is not one whole JSON object"):
        read(text)
    assert [row["line"] for row in read(text, on_bad_rows="quarantine").reading.quarantined] == [3, 4]


def test_quarantine_does_not_hide_a_wrong_column(read):
    with pytest.raises(InputError, match="no row can be read"):
        read(HEADER + "u,soon,A,0,\n" * 3, on_bad_rows="quarantine")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (gzip.compress((HEADER + GOOD * 9).encode())[:-12], "cannot be read"),
        (gzip.compress((HEADER + GOOD * 9000).encode())[:-12], "cannot be read"),
        (b"PAR1 cut short", "cannot be read"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (random.Random(0).randbytes(3000), "file.csv"),
        (b"<html><body>Please log in</body></html>", "no column was recognised"),
        (b'{\n"user_id": 1\n}', "one JSON object on each line"),
    ],
    ids=range(9),
)
def test_damaged_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_what_is_no_table(read):
    with pytest.raises(InputError, match="Cannot read a dict"):
        read({"user_id": [1]})


def test_a_header_alone_has_no_rows(read):
    assert read(HEADER).rows == []


@pytest.mark.parametrize("rows_before", [1, 500])
def test_the_limit_on_a_line(read, rows_before):
    with pytest.raises(InputError, match=f"line {rows_before + 2} passes the limit of 2,000,000"):
        read(HEADER + GOOD * rows_before + GOOD.replace("A", "A" * 2_100_000))


def test_the_limit_on_unreadable_rows(read, monkeypatch):
    monkeypatch.setattr("attribution_pipeline.sources.loading.bad_rows.MAX_QUARANTINED", 3)
    with pytest.raises(InputError, match=r"line 6.*limit of 3 unreadable rows"):
        read(HEADER + GOOD + "u,soon,A,0,\n" * 4, on_bad_rows="quarantine")


def test_the_limit_on_json_keys(read):
    with pytest.raises(InputError, match="more keys than the limit"):
        read("".join(f'{{"key {number}": 1}}\n' for number in range(2001)))


def test_the_limits_on_a_workbook(read, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(tmp_path / "sparse.xlsx")
    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        read(tmp_path / "sparse.xlsx")
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(tmp_path / "large.xlsx")
