"""Windows share their counts, and files are read together, with the results that each would give alone."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

from attribution_pipeline import attribute
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.pipeline import running_counts
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.projects import (
    QUICK,
    add_file,
    build,
    configure,
    day,
    events_of,
    make_project,
    query,
    read,
)

MOVE = ["from_state", "to_state"]


@pytest.mark.parametrize("order", [1, 3])
def test_counts_carried_from_window_to_window_equal_a_report_on_each(tmp_path, monkeypatch, order):
    carried, changed = [], running_counts._changed
    monkeypatch.setattr(running_counts, "_changed", lambda *tables: carried.append(1) or changed(*tables))
    model, schedule = QUICK["model"] | {"order": order}, {"window_days": 14, "start": day(13)}
    folder = make_project(tmp_path, 19, model=model, schedule=schedule)
    # A channel leaves the windows, and with it an order so large that subtracting it would lose the cents.
    add_file(folder, "rare.csv", f"rich,,{day(1)} 10:00Z,Print,0,,\nrich,,{day(1)} 11:00Z,Email,1,9e14,big\n")
    add_file(folder, f"{day(16)}.csv", "")
    build(folder)
    assert len(carried) == 5
    for last in map(day, range(13, 19)):
        stored = query(folder, f"FROM transition_counts WHERE window_end = '{last}'").set_index(MOVE)
        report = attribute(config=folder / "attribution.toml", start=last - pd.Timedelta(days=13), end=last)
        expected = report.transitions.assign(**{it: report.transitions[it].str.lower() for it in MOVE})
        assert stored.journeys.to_dict() == expected.set_index(MOVE).journeys.to_dict()
        credit = query(folder, f"FROM attribution_report WHERE window_end = '{last}'")
        revenue = report.credit.set_index("channel").revenue.to_dict()
        assert credit.set_index("channel").revenue.to_dict() == pytest.approx(revenue, rel=1e-9)


def cached(folder):
    cache, (_, record) = FileCache(Project.open(folder)), read(folder)
    return {it.name: (it.reading, it.days, pq.read_table(cache.rows_of(it))) for it in record.files}


def test_files_that_are_read_together_are_cached_as_if_each_were_alone(tmp_path, monkeypatch):
    def project(name):
        folder = make_project(tmp_path / name, 8, compute={"threads": 1})
        add_file(folder, f"{day(2)}.csv", "")
        add_file(folder, f"{day(4)}.csv", f"{events_of(day(4))},,,,,,\n{events_of(day(5), seed=1)}")
        return folder

    together = cached(project("together"))
    monkeypatch.setattr("attribution_pipeline.events.reading._BATCH_FILES", 1)
    assert together == cached(project("alone"))
    assert [len(rows) for *_, rows in together.values()] == [60, 60, 0, 60, 120, 60, 60, 60]


def test_every_bad_file_of_a_group_is_named_and_the_others_are_not_read_again(tmp_path):
    folder = configure(tmp_path, compute={"threads": 1})
    for number in range(6):
        add_file(
            folder,
            f"{number}.csv",
            events_of(day(number))
            + f"u,d,soon{number},Email,0,,\nu,d,{day(number)},Email,0,,\n" * (number in (1, 4)),
        )
    with pytest.raises(InputError, match=r"(?s)1\.csv, line 62.*4\.csv, line 62"):
        read(folder)
    assert len([*(folder / "warehouse/files").glob("*.parquet")]) == 4
