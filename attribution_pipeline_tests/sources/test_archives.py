import bz2
import gc
import gzip
import io
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources import open_source
from attribution_pipeline.sources.formats import packing, spreadsheets

CSV = b"user_id,timestamp,channel,revenue\nu,2026-03-01 09:00,A,2.5\n"
RECORD = {"user_id": "u", "timestamp": "2026-03-01 09:00", "channel": "A", "revenue": 2.5}


def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def xlsx():
    book = openpyxl.Workbook()
    book.active.append([*RECORD])
    book.active.append([*RECORD.values()])
    return written(book.save)


CONTENTS = {
    "CSV": CSV,
    "UTF-16": CSV.decode().encode("utf_16"),
    "JSON": str(RECORD).replace("'", '"').encode(),
    "Parquet": written(lambda out: pq.write_table(pa.Table.from_pylist([RECORD]), out)),
    "xlsx": xlsx(),
}
PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": lambda content: zipped({"report": content}),
}


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("content", CONTENTS)
def test_any_format_in_any_packing_whatever_its_name(read, content, packer):
    assert read(PACKERS[packer](CONTENTS[content])).conversions == [2.5]


@pytest.mark.parametrize("codec", ["gzip", "bz2", "zstd"])
def test_joined_streams_are_read_to_the_end(read, codec):
    pack = PACKERS[codec]
    assert read(pack(CSV) + pack(b"v,2026-03-02 09:00,B,4\n")).conversions == [2.5, 4]


@pytest.mark.parametrize("codec", ["gzip", "bz2", "zstd"])
@pytest.mark.parametrize("content", ["CSV", "JSON"])
def test_a_stream_that_is_cut_short(read, codec, content):
    pack = PACKERS[codec]
    line = CONTENTS[content].splitlines()[-1] + b"\n"
    whole = pack(CONTENTS[content].rstrip() + b"\n" + line * 20_000)
    with pytest.raises(InputError, match=r"file\.csv cannot be read"):
        read(whole + pack(line * 20_000)[:-15])


def test_what_comes_with_a_zipped_file_is_ignored(read):
    extras = dict.fromkeys(["a/", "__MACOSX/a/._b.csv", "a/.DS_Store", "a/_SUCCESS", "README.txt"], "")
    assert read(zipped(extras | {"a/b.csv.gz": gzip.compress(CSV)})).conversions == [2.5]


def tarred(out):
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def with_password():
    archive = bytearray(zipped({"a.csv": CSV}))
    archive[archive.index(b"PK\x01\x02") + 8] |= 1
    return bytes(archive)


REFUSED = {
    "holds 2 data files": zipped({"a.csv": CSV, "b.dat": CSV}),
    "holds 0 data files": zipped({}),
    "one archive inside another": zipped({"a.zip": zipped({"a.csv": CSV})}),
    "is a tar archive": written(tarred),
    "has a password": with_password(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_archive_that_cannot_be_read_whole(read, message):
    with pytest.raises(InputError, match=rf"^file\.csv .*{message}.*Unpack it"):
        read(REFUSED[message])


@pytest.mark.parametrize("packer", ["zip", "bz2"])
def test_the_limits_hold_for_what_is_unpacked(read, monkeypatch, packer):
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=r"^file\.csv unpacks to more than the limit of 1 GB"):
        read(PACKERS[packer](xlsx()))
    monkeypatch.setattr(packing, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=r"^file\.csv unpacks to more than the limit"):
        read(PACKERS[packer](CSV * 100))


def test_the_unpacked_copy_goes_with_its_source(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"a.csv": CSV}))
    source = open_source(tmp_path / "a.zip", Settings())
    copy = source.sheet.unpacked.path
    assert copy.read_bytes() == CSV
    del source
    gc.collect()
    assert not copy.parent.exists()
