import numpy as np
import pytest

from attribution_pipeline.core.names import channel_key
from attribution_pipeline.models.timing import sought_out, verdicts

MARKOV = np.array([3000.0, 3000, 1000, 2990, 10, 0])
TIMING = np.array([20.0, 1600, 2600, 775, 5, 0])
NONE = np.zeros(6)
AGREES, LESS, MORE = "timing agrees", "timing suggests less", "timing suggests more"
TEST, THIN = "needs a test", "too little data"


def test_a_direction_needs_a_gap_that_timings_own_errors_cannot_explain():
    assert verdicts(TIMING, MARKOV, NONE, NONE) == [LESS, AGREES, MORE, TEST, THIN, THIN]


def test_a_larger_share_of_fewer_conversions_is_not_more():
    assert verdicts(TIMING / 4, MARKOV, NONE, NONE)[2] == TEST


def test_orders_during_the_touchs_own_visit_do_not_make_a_case_for_more():
    assert verdicts(TIMING, MARKOV, NONE + 0.7, NONE)[2] == TEST


def test_where_timing_finds_little_for_most_channels_it_does_not_ask_for_less():
    markov, none = np.full(5, 1000.0), np.zeros(5)
    assert verdicts(np.array([100, 1200, 1200, 1200, 1300.0]), markov, none, none)[0] == LESS
    assert verdicts(np.array([100, 200, 200, 2200, 2300.0]), markov, none, none)[0] == TEST


def test_a_sought_out_channel_always_needs_a_test():
    assert verdicts(TIMING, MARKOV, NONE, NONE + 1) == [TEST] * 6


def test_the_same_shares_of_a_few_orders_say_nothing():
    assert verdicts(TIMING / 1000, MARKOV / 1000, NONE, NONE) == [THIN] * 6


def test_no_timing_credit_says_nothing():
    assert verdicts(NONE, MARKOV, NONE, NONE) == [THIN] * 6


def test_unsteady_replicates_withhold_a_verdict():
    steady = np.tile(TIMING, (40, 1))
    swing = np.outer([1, -1] * 20, [0, 300, -300, 0, 0, 0])
    assert verdicts(TIMING, MARKOV, NONE, NONE, steady) == verdicts(TIMING, MARKOV, NONE, NONE)
    assert verdicts(TIMING, MARKOV, NONE, NONE, steady + swing)[:3] == [LESS, THIN, THIN]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Brand Search", "Paid Search - Branded", "US_brand_exact", "Re-Targeting", "Meta remarketing"], 1),
        (["Coupons", "Voucher sites", "Cashback", "Abandoned cart email"], 1),
        (["Non-Brand Search", "nonbrand", "Unbranded", "Brand awareness", "Brand video", "Brandon"], 0),
        (["Paid Search", "Store marketing", "Cartoon Network"], 0),
    ],
)
def test_names_that_say_a_channel_is_sought_out(names, expected):
    assert sought_out([*map(channel_key, names)], np.zeros(len(names))).tolist() == [expected] * len(names)


def test_trailing_other_visits_says_so_too():
    assert sought_out(["a", "b", "c"], np.array([0, 0.25, 0.9])).tolist() == [0, 0.5, 1]
