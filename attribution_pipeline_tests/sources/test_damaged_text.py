"""Damage that a parser would pass over in silence, crash on, or quote."""

import gzip
import io
import json
import traceback
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.sources.formats.delimited import Delimited

HEADER = "user_id,timestamp,channel,revenue,notes\n"
ORDER = "secret,2026-03-01 11:00,Email,100,\n"
RECORD = '{"user_id": "secret", "time": "2026-03-01", "channel": "A", "revenue": 5}\n'
STRAYS = {
    "in a column that is read": ('a,2026-03-01 10:00,"Sale,0,\n', 'b,2026-03-01 12:00,TV 55",7,\n'),
    "in a column that is not": ('a,2026-03-01 10:00,A,0,"Call\n', 'b,2026-03-01 12:00,B,7,55"\n'),
    "in the first column": ('"a,2026-03-01 10:00,A,0,\n', 'b",2026-03-01 12:00,B,7,\n'),
    "making a short row": ('a,2026-03-01 10:00,"Sale,0,\n', 'b,2026-03-01 12:00,B,7,55"\n'),
    "making a long row": ('a,2026-03-01 10:00,A,0,"Call\n', 'b,2026-03-01 12:00,TV 55",7,\n'),
    "before a separator": ('"a, b,2026-03-01 10:00,A,0,\n', 'b",2026-03-01 12:00,B,7,\n'),
}


def logged(error):
    return "".join(traceback.format_exception(error.value.with_traceback(None)))


@pytest.mark.parametrize("where", STRAYS)
@pytest.mark.parametrize(("before", "between"), [(0, 0), (0, 5), (9000, 9000)])
def test_two_stray_quotes_cost_one_line(read, where, before, between):
    opening, closing = STRAYS[where]
    text = HEADER + ORDER * before + opening + ORDER * between + closing
    with pytest.raises(InputError, match=rf"file\.csv, line {before + 2}\b.*quote") as error:
        read(text)
    assert "secret" not in logged(error)
    events = read(text, on_bad_rows="quarantine")
    assert events.conversions == [100] * (before + between) + [7]
    assert [it["line"] for it in events.reading.quarantined] == [before + 2]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_stray_quotes_in_a_file_without_times(read, line_end):
    text = 'channel;spend\n"Sale;1\nEmail;2,5\nTV 55";4\n'.replace("\n", line_end)
    assert read(text, "spend", on_bad_rows="quarantine")["spend"] == [2.5, 4]


@pytest.mark.parametrize(
    "cell",
    [
        "Jane Doe\n1 Main St, Apt 2, Springfield, IL, 62701\nUSA",
        "Sizes\n1, 2, 3, 4, 5\n\nThanks",
        "Called\nOn Monday, no answer, again, 2026-03-02, left a message, sorry",
        'Sent\n{""id"": 1}\nby the app',
        'Say ""hello""\r\nand, then, wave, good, bye',
    ],
)
def test_real_cells_of_several_lines(read, cell):
    row = "u,2026-03-01 10:00,A,5"
    assert read(HEADER + f'{row},"{cell}"\n' * 3).conversions == [5] * 3
    assert read("copy,user_id,timestamp,channel,revenue\n" + f'"{cell}",{row}\n' * 3).conversions == [5] * 3


def test_usual_cells_of_several_lines_keep_the_quick_reader(read, monkeypatch):
    monkeypatch.setattr(Delimited, "scan_irregular", None)
    row = 'u,2026-03-01 10:00,"A",5,"Jane Doe\n1 Main St, Springfield"\n'
    assert read(HEADER + row * 20_000).conversions == [5] * 20_000


@pytest.mark.parametrize("rest", ["", "\n", "\n" + ORDER], ids=["unended", "last", "in the middle"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_line_that_is_longer_than_duckdbs_buffer(read, rest, pack):
    text = HEADER + ORDER * 500 + ORDER.rstrip() + "x" * 40_000_000 + rest
    with pytest.raises(InputError, match="line 502 passes the limit"):
        read(pack(text.encode()))


def test_json_lines_that_start_in_the_middle_of_a_line(read):
    assert read(RECORD[20:] + RECORD * 2, on_bad_rows="quarantine").conversions == [5, 5]


def test_an_oversized_line_of_json(read):
    with pytest.raises(InputError, match="line 5001 passes the limit"):
        read(RECORD * 5000 + RECORD.replace("A", "A" * 40_000_000))


@pytest.mark.parametrize("depth", [60, 900, 5000])
@pytest.mark.parametrize("layout", ["{}", "[{}]", "\ufeff[{}]"])
def test_the_limit_on_nesting(read, depth, layout):
    with pytest.raises(InputError, match="deeper than the limit of 50"):
        read(layout.format(RECORD.replace("5", '{"a":' * depth + "1" + "}" * depth)))


def test_nesting_within_the_limit(read):
    assert read(RECORD.replace("5", '5, "a":' + '{"a":' * 49 + "1" + "}" * 49)).conversions == [5]


def test_nested_keys_count_towards_the_limit(read):
    for text in (
        "".join(json.dumps({"properties": {f"key {it}": 1}}) + "\n" for it in range(2001)),
        json.dumps({"properties": {f"key {it}": 1 for it in range(50_000)}}),
    ):
        with pytest.raises(InputError, match="more keys than the limit"):
            read(text)


def test_json_keys_that_differ_only_in_case(read):
    assert read(RECORD.replace("5", '5, "note": 1, "Note": 2')).conversions == [5]
    events = read(RECORD.replace("revenue", "Revenue") + RECORD.replace("user_id", "User_ID"))
    assert (events.conversions, events["user_id"]) == ([5, 5], ["secret", "secret"])


def parquet_with_a_broken_letter():
    out, ids = io.BytesIO(), pa.array([b"u"] * 500 + [b"secret\xff"]).view(pa.string())
    table = pa.table({"user_id": ids, "time": ["2026-03-01"] * 501, "channel": ["A"] * 501})
    pq.write_table(table, out, row_group_size=250)
    return out.getvalue()


def workbook_with_a_broken_cell():
    book, whole, out = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["#N/A"])
    book.save(whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b't="e"><v>#N/A', b't="secret"><v>secret'))
    return out.getvalue()


@pytest.mark.parametrize(
    "make", [parquet_with_a_broken_letter, workbook_with_a_broken_cell, lambda: f"[{RECORD} secret]"]
)
def test_a_librarys_complaint_does_not_quote_the_row(read, make):
    with pytest.raises(InputError, match=r"^file\.csv") as error:
        read(make())
    assert "secret" not in logged(error)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01 10:00:00,d1,secret,display,click\n2026-03-02 10:00:00,d1,secret,email,click\n",
        "secret;1772359200;email;purchase\n" * 3,
        "secret\t13.03.2026\tEmail\n",
        "secret > B,3,100\nEmail,1,50\nsecret,1,2\n",
    ],
)
def test_a_file_with_no_header(read, text):
    with pytest.raises(InputError, match=r"file\.csv seems to have no header row") as error:
        read(text)
    assert "secret" not in logged(error)


def test_a_workbook_with_no_header(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["secret", "2026-03-01 10:00", "Display"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"a\.xlsx seems to have no header row"):
        read(tmp_path / "a.xlsx")


def test_a_header_may_hold_numbers_and_dates(read):
    assert read("channel,spend,2025,2026-03-01\nEmail,5,4,3\n", "spend")["spend"] == [5]
    names = {"user_id": "0", "timestamp": "1", "channel": "2"}
    assert read("0,1,2\n7,2026-03-01,A\n", columns=names)["user_id"] == ["7"]
