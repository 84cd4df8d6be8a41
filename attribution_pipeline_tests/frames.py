"""Random logs as frames with further columns, and ways to compare the tables made of them."""

import random

import pandas as pd

from attribution_pipeline_tests.random_logs import random_rows, table_of

RULES = ["markov_per_journey", "first_touch", "last_non_direct", "position_based", "time_decay", "shapley"]
MODELS = ["markov", *RULES]


def random_log(seed, **options):
    return table_of(random_rows(seed, **options)).to_pandas()


def dealt(seed, choices, count):
    return random.Random(f"{seed} {choices}").choices(choices, k=count)


def assert_same(one, other, ignore=()):
    """The same rows in any order."""

    def tidy(frame):
        frame = frame.drop(columns=[it for it in ignore if it in frame])
        keys = frame.map(lambda it: str(round(it, 6) + 0.0) if isinstance(it, float) else str(it))
        return frame.loc[keys.sort_values([*frame]).index].reset_index(drop=True)

    pd.testing.assert_frame_equal(tidy(one), tidy(other), rtol=1e-8, atol=1e-8, check_dtype=False)


def credit_of(result, model="last_touch", measure="conversions", **where):
    """Each channel's figure, unless it is zero."""
    rows = result.segment_credit if "segment" in where else result.credit
    for column, value in (where | {"model": model}).items():
        rows = rows[rows[column] == value]
    return {
        name: round(it, 6) for name, it in zip(rows.channel, rows[measure], strict=True) if it and it == it
    }
