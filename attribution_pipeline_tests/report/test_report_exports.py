import csv
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline.report import exports, workbook
from attribution_pipeline.report.exports import write_report


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_files_hold_the_credit_table(project, tmp_path):
    assert write_report(project, tmp_path / "new") == tmp_path / "new" / "report.html"
    expected = project.credit.to_pandas()[["model", "channel", "conversions", "revenue_low"]]
    written = [
        pd.read_csv(tmp_path / "new/credit.csv"),
        pd.read_excel(tmp_path / "new/report.xlsx", "Credit", engine="openpyxl"),
    ]
    for table in written:
        table.columns = table.columns.str.lower().str.replace(" ", "_")
        pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False, rtol=1e-12)
    assert pd.read_csv(tmp_path / "new/history.csv").window_end.nunique() == 4
    changes = pd.read_csv(tmp_path / "new/comparison.csv").set_index("channel").conversions_change
    assert dict(changes) == pytest.approx({"Search": 0, "Podcast": 60, "Radio": -60, "Print": -1})


def test_the_files_hold_every_goal_and_segment(b2b, deals, tmp_path):
    write_report(b2b, tmp_path, ledger=True)
    expected = dict(deals.event.value_counts().drop("visit"))
    for name in ("credit", "segment_credit", "daily_credit", "conversion_credit", "paths", "path_lengths"):
        table = pd.read_csv(tmp_path / f"{name}.csv")
        table = table[table.model == "linear"] if "model" in table else table
        assert dict(table.groupby("goal").conversions.sum()) == pytest.approx(expected), name
    channels = pd.read_excel(tmp_path / "report.xlsx", "Channels", engine="openpyxl")
    assert dict(channels.groupby("Goal").Conversions.sum()) == pytest.approx(expected)


def test_names_stay_text(awkward, awkward_names, tmp_path):
    write_report(awkward, tmp_path)
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert {cell.value for cell in book["Channels"]["A"][1:]} == {*awkward_names}
    assert not [it for sheet in book for row in sheet for it in row if it.data_type == "f" or it.hyperlink]
    with (tmp_path / "credit.csv").open(encoding="utf-8", newline="") as file:
        written = {row["channel"] for row in csv.DictReader(file)}
    assert written == {f"'{name}" if name[0] in "=-" else name for name in awkward_names}
    assert '"=' not in (tmp_path / "paths.csv").read_text("utf-8")


def test_only_the_ledger_brings_user_ids_and_nothing_stale_stays(tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "out"
    good = "user_id,timestamp,channel,revenue\n" + "".join(
        f"secret{n},2026-01-01 10:00,A,5\n" for n in range(50)
    )
    log.write_text(good + "x,secret50,A,5\n")
    settings = {"input.on_bad_rows": "quarantine", "compute.scratch_dir": str(tmp_path)}
    result = attribute(log, settings=settings)
    result.save(out, ledger=True)
    assert {name for name, data in contents(out).items() if b"secret1" in data} == {"conversion_credit.csv"}
    result.save(out)
    with ZipFile(out / "report.xlsx") as book:
        everything = b"".join([*contents(out).values(), *map(book.read, book.namelist())])
    assert not [text for text in ("secret1", "secret50", str(tmp_path)) if text.encode() in everything]
    assert list(pd.read_csv(out / "quarantine.csv").line) == [52]
    log.write_text(good)
    attribute(log).save(out)
    assert not (out / "quarantine.csv").exists()


def test_the_users_own_files_are_never_replaced_or_removed(overcredited, tmp_path):
    (tmp_path / "history.csv").write_text("mine")
    (tmp_path / "paths.csv").write_text("mine")
    with pytest.raises(InputError, match=r"would replace paths\.csv"):
        write_report(overcredited, tmp_path)
    assert contents(tmp_path) == {"history.csv": b"mine", "paths.csv": b"mine"}
    (tmp_path / "paths.csv").unlink()
    write_report(overcredited, tmp_path)
    assert (tmp_path / "history.csv").read_text() == "mine"


def test_a_failure_leaves_the_earlier_report_whole(overcredited, awkward, tmp_path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    write_report(overcredited, tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(exports, "page_of", fail)
    with pytest.raises(OSError, match="No space"):
        write_report(awkward, tmp_path)
    assert contents(tmp_path) == before


def test_a_cut_sheet_says_so(of_paths, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 20)
    write_report(of_paths([(f"c{n // 10} > d{n % 10}", 1, 1, 1) for n in range(50)]), tmp_path)
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    said = "Paths holds the first 20 of 50 rows. paths.csv has them all."
    assert said in [cell.value for cell in book["Summary"]["A"]]
    assert (book["Paths"].max_row, len(pd.read_csv(tmp_path / "paths.csv"))) == (21, 50)
