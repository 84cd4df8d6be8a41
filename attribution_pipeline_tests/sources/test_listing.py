import pytest

from attribution_pipeline.sources.finding import list_inputs


@pytest.fixture
def listed(tmp_path):
    def listed(names, *patterns):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        listing = list_inputs(patterns or ["."], tmp_path)
        files = [str(path.relative_to(tmp_path)) for path in listing.files]
        return files, {str(path.relative_to(tmp_path)): why for path, why in listing.skipped.items()}

    return listed


@pytest.mark.parametrize("pattern", [".", "*", "**", "**/*"])
def test_every_file_is_read_or_named_or_hidden(listed, pattern):
    data = ["000000_0", "1.csv", "2.csv.zip", "4.csv.bz2", "5.json.zst", "a/export-000000000003"]
    hidden = [".gitkeep", ".DS_Store", "a/_SUCCESS", "a/_committed_12", "~$a.xlsx", "__MACOSX/1.csv"]
    unknown = ["README", "README.txt", "LICENSE", "Makefile", "SHA256SUMS", "a/notes.md", "6.csv.xz"]
    others = dict.fromkeys(unknown, "not a known type") | {
        "7.csv.crdownload": "unfinished",
        "users_20260301.json": "GA4",
        "a/pseudonymous_users_20260301-000000000000": "GA4",
    }
    files, skipped = listed([*data, *hidden, *others], pattern)
    assert files == data
    assert skipped.keys() == others.keys()
    assert all(others[name] in why for name, why in skipped.items())


def test_a_file_that_is_asked_for_is_not_skipped(listed):
    names = ["a.dat", "b.log", "users_20260301.csv"]
    assert listed(names, ".", "*.dat", "b.log", "users_20260301.csv") == (names, {})


@pytest.mark.parametrize("pattern", [".", "*/*.parquet"])
def test_a_folder_of_ga4_users(listed, pattern):
    files, skipped = listed(["events_20260301/0.parquet", "users_20260301/0.parquet"], pattern)
    assert files == ["events_20260301/0.parquet"]
    assert len(skipped) == 1


def test_a_link_to_a_folder_is_named(listed, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    assert listed(["a.csv"]) == (["a.csv"], {"loop": "a link to a folder"})


@pytest.mark.parametrize(
    ("final", "intraday"),
    [
        ("events_20260301-000000000001", "events_intraday_20260301-000000000000"),
        ("a/events_20260301/part-0.parquet", "a/events_intraday_20260301/part-0.parquet"),
        ("events_20260301/events_20260301_0.json", "events_intraday_20260301.json"),
        ("daily/events_20260301.json", "intraday/events_intraday_20260301.json"),
        ("shop.events_20260301.json", "shop.events_intraday_20260301.json"),
    ],
)
def test_a_final_file_supersedes_its_own_intraday_file(listed, final, intraday):
    assert listed([final, intraday]) == ([final], {intraday: "superseded by its day's final file"})


@pytest.mark.parametrize(
    "names",
    [
        ["a/events_20260301.json", "b/events_intraday_20260301.json"],
        ["a/events_20260301/part-0.parquet", "b/events_intraday_20260301/part-0.parquet"],
        ["a_events_20260301.json", "b_events_intraday_20260301.json"],
        ["events_20260301.json", "events_intraday_20260302.json"],
    ],
)
def test_a_final_file_hides_no_other_property_or_day(listed, names):
    assert listed(names) == (names, {})
