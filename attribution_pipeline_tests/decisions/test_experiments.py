from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.decisions import EXPERIMENTS_SCHEMA, experiments
from attribution_pipeline.sources.tables import REPORTED_SCHEMA

SPEND = pa.Table.from_pylist(
    [
        *(
            {"day": date(2026, 6, day), "channel": "Paid Social", "channel_key": "paid social", "spend": day}
            for day in range(1, 31)
        ),
        {"day": date(2026, 6, 30), "channel": "Video", "channel_key": "video", "spend": 5},
        {"day": None, "channel": "Print", "channel_key": "print", "spend": 5},
    ]
)
ROW = {
    "file": "t.csv",
    "line": 7,
    "channel": "paid  SOCIAL",
    "start": date(2026, 6, 2),
    "end": date(2026, 6, 4),
}
STATED = {"incremental_conversions": 100, "standard_error": 20}
RANGE = {"incremental_conversions": 100, "low": 60, "high": 140}
COUNTS = {"test_users": 8000, "test_conversions": 400, "control_users": 2000, "control_conversions": 80}


def read(*rows):
    return experiments(pa.Table.from_pylist([ROW | row for row in rows], REPORTED_SCHEMA), SPEND).to_pylist()


def test_spend_is_that_of_the_tests_days_unless_given():
    assert [test["spend"] for test in read(STATED, STATED | {"spend": 70})] == [2 + 3 + 4, 70]


@pytest.mark.parametrize(("confidence", "z"), [(None, 1.95996), (0.9, 1.64485), (90, 1.64485), (80, 1.28155)])
def test_an_interval_gives_the_error(confidence, z):
    assert read(RANGE | {"confidence": confidence})[0]["standard_error"] == pytest.approx(40 / z, rel=1e-5)


def test_counts_give_the_effect_and_the_spread_of_repeated_tests():
    rng = np.random.default_rng(0)
    repeats = rng.binomial(8000, 0.05, 100_000) - 4 * rng.binomial(2000, 0.04, 100_000)
    (test,) = read(COUNTS)
    assert test["incremental_conversions"] == pytest.approx(400 - 4 * 80)
    assert test["standard_error"] == pytest.approx(repeats.std(), rel=0.01)


def test_a_negative_lift_is_a_result():
    assert read(COUNTS | {"control_conversions": 110})[0]["incremental_conversions"] == pytest.approx(-40)


def test_a_test_that_two_files_list_counts_once():
    assert [test["file"] for test in read(STATED, STATED | {"file": "copy.csv"})] == ["t.csv"]


def test_no_tests_give_an_empty_table():
    assert experiments(REPORTED_SCHEMA.empty_table(), SPEND) == EXPERIMENTS_SCHEMA.empty_table()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (STATED | {"channel": "Paid Socail"}, "Did you mean 'Paid Social'"),
        (STATED | {"channel": "Radio"}, "choose from: Paid Social, Print, Video"),
        (STATED | {"channel": " "}, "no channel"),
        (STATED | {"start": None}, "no start"),
        (STATED | {"end": date(2026, 6, 1)}, "before its start"),
        (STATED | {"channel": "Video"}, "its spend covers only 2026-06-30"),
        (STATED | {"spend": 0}, "no spend from"),
        (STATED | {"channel": "Print"}, "has no dates"),
        (STATED | {"start": date(2026, 5, 20)}, "spend covers only"),
        (STATED | {"standard_error": 0}, "error of zero"),
        (STATED | {"standard_error": -1}, "cannot be negative"),
        (STATED | {"incremental_conversions": float("nan")}, "finite"),
        (STATED | {"standard_error": None}, "no full result"),
        (RANGE | {"low": 100, "high": 100}, "error of zero"),
        (RANGE | {"low": 120}, "not between"),
        (RANGE | {"confidence": 100}, "confidence is 100"),
        (RANGE | {"confidence": 0.05}, "confidence is 0.05"),
        (COUNTS | {"control_conversions": -1}, "control_conversions is -1"),
        (COUNTS | {"control_users": 0}, "control_users is 0"),
        (COUNTS | {"test_users": 300}, "test_users is 300"),
        (COUNTS | {"control_users": None}, "no full result"),
        (COUNTS | {"test_conversions": 0, "control_conversions": 0}, "nobody converted"),
    ],
)
def test_a_test_that_cannot_be_used_is_named(row, cause):
    with pytest.raises(InputError, match=f"^t.csv, line 7: .*{cause}"):
        read(STATED | {"line": 2}, row)
