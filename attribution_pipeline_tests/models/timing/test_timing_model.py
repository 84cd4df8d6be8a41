from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from attribution_pipeline.core.timelines import DAY, GROUPS, Timelines
from attribution_pipeline.models.timing import estimate, poisson, sample
from attribution_pipeline.simulate import simulate

COLUMNS = ("user", "group", "time", "channel", "converts", "revenue")


def timelines_of(user, time, channel, names, revenue=1.0):
    """Rows with channel -1 are orders."""
    user, time, channel = (np.asarray(column, np.int64) for column in (user, time, channel))
    columns = user, user % GROUPS, time, channel, channel < 0, (channel < 0) * revenue * 1.0
    rows = np.lexsort((channel < 0, time, user))
    return Timelines(*(column[rows] for column in columns), names)


def keep(timelines, rows):
    return replace(timelines, **{name: getattr(timelines, name)[rows] for name in COLUMNS})


def fit(timelines, first_day=0, lookback=30):
    """With its arrays in the order of the timelines' channels."""
    timing = estimate([timelines], first_day * DAY, 60 * DAY, lookback * DAY, intervals=True)
    places = np.searchsorted(timing.channels, timelines.channels)
    arrays = {name: it[..., places] for name, it in vars(timing).items() if isinstance(it, np.ndarray)}
    return replace(timing, channels=timelines.channels, **arrays)


def plain(effects=(0, 0.03, 0.06), delay=1.0, users=20_000, baseline=0.05, values=None, seed=0):
    """A log in which each touch causes an order with its channel's chance, and the orders caused."""
    rng = np.random.default_rng(seed)
    touches, effects = 5 * users, np.array(effects)
    user, channel = rng.integers(users, size=touches), rng.integers(len(effects), size=touches)
    time = rng.uniform(0, 60, touches)
    ordered = time + rng.exponential(delay, touches)
    causes = (rng.random(touches) < effects[channel]) & (ordered < 60)
    anyway = int(baseline * users)
    worth = np.ones(len(effects)) if values is None else np.array(values)
    log = timelines_of(
        np.r_[user, user[causes], rng.integers(users, size=anyway)],
        np.r_[time, ordered[causes], rng.uniform(0, 60, anyway)] * DAY,
        np.r_[channel, np.full(causes.sum() + anyway, -1)],
        [f"c{code}" for code in range(len(effects))],
        np.r_[np.zeros(touches), worth[channel[causes]], np.ones(anyway)],
    )
    return log, np.bincount(channel[causes], minlength=len(effects))


@cache
def world(name, users):
    simulation = simulate(name, users, seed=7)
    events, names = simulation.events.to_pandas(), simulation.truth["channel"].to_pylist()
    time = (events.timestamp - pd.Timestamp("2026-01-01")) // pd.Timedelta(microseconds=1)
    channel = pd.Index(names).get_indexer(events.channel)
    log = timelines_of(events.user_id.str[1:].astype(int), time, channel, names, events.revenue.to_numpy())
    return log, simulation.truth["conversions"].to_numpy()


def misallocated(credit, truth):
    return np.abs(credit / credit.sum() - truth / truth.sum()).sum() / 2


def assert_close(credit, truth):
    assert misallocated(credit, truth) < 0.05
    assert credit.sum() == pytest.approx(truth.sum(), rel=0.1)


def standard_errors(replicates):
    return np.sqrt((GROUPS - 1) * replicates.var(0))


@pytest.mark.parametrize("name", ["quick", "slow", "visits", "shop", "return-visits"])
def test_credit_follows_the_truth_of_a_world(name):
    log, truth = world(name, 70_000)
    timing, orders = fit(log), log.converts.sum()
    assert_close(timing.conversions, truth * min(1, orders / truth.sum()))
    assert timing.conversions[log.channels.index("Display")] < 0.03 * timing.conversions.sum()
    assert timing.conversions.sum() <= orders * (1 + 1e-12)
    assert timing.revenue.sum() <= log.revenue.sum() * (1 + 1e-12)


@pytest.mark.parametrize("delay", [0.1, 1, 5])
def test_the_delay_is_the_median(delay):
    assert fit(plain(delay=delay)[0]).delay_days[2] == pytest.approx(delay * np.log(2), rel=0.2)


def test_revenue_follows_each_channels_order_values():
    log, truth = plain(delay=0.02, values=(1, 3, 1))
    assert fit(log).revenue[1:] == pytest.approx(truth[1:] * [3, 1], rel=0.1)


def test_a_later_window_counts_only_its_own_orders():
    log, truth = plain()
    assert_close(fit(log, first_day=30).conversions, truth / 2)


def test_a_log_that_begins_inside_the_window_gives_the_same_result():
    log, _ = plain(users=3000)
    assert fit(log, first_day=-40).conversions == pytest.approx(fit(log).conversions, rel=1e-9)


@pytest.mark.parametrize("lookback", [1, 7, 365])
def test_any_lookback_that_holds_the_delays_will_do(lookback):
    log, truth = plain(delay=0.1)
    assert_close(fit(log, lookback=lookback).conversions, truth)


@pytest.mark.parametrize("clock", ["dates", "a few times", "a clock change", "orders at the day's end"])
def test_chance_meetings_on_one_day_earn_nothing(clock):
    log, truth = plain(baseline=0.3)
    dates = log.time // DAY * DAY
    time = {
        "dates": dates,
        "a few times": np.where(log.user % 100, dates, log.time),
        "a clock change": dates + (dates > 20 * DAY) * DAY // 24,
        "orders at the day's end": np.where(log.converts, dates + DAY - 1, log.time),
    }[clock]
    assert_close(fit(timelines_of(log.user, time, log.channel, log.channels)).conversions, truth)


def test_a_row_that_is_both_is_the_touch_and_then_the_order():
    log, truth = plain(delay=0, baseline=0)
    both = keep(replace(log, converts=np.roll(log.converts, -1)), ~log.converts)
    assert fit(both).conversions == pytest.approx(truth, abs=0.01 * truth.sum())


def test_a_log_that_stops_at_each_users_first_order():
    log, _ = plain(effects=(0, 0.02, 0.04))
    assert misallocated(fit(stopped_at_the_first_order(log)).conversions, np.array([0, 1, 2])) < 0.05


def stopped_at_the_first_order(log):
    earlier_orders = pd.Series(log.converts).groupby(log.user).cumsum().to_numpy() - log.converts
    return keep(log, earlier_orders == 0)


def test_where_people_buy_once_only_those_who_would_never_buy_are_lost():
    def buyers(effects):
        return stopped_at_the_first_order(plain(effects)[0]).converts.sum()

    lost = buyers((0, 0.06, 0.12)) - np.array([buyers((0, 0, 0.12)), buyers((0, 0.06, 0))])
    credit = fit(stopped_at_the_first_order(plain((0, 0.06, 0.12))[0])).conversions
    assert credit[1:] == pytest.approx(lost, rel=0.12)


def test_no_single_repeat_order_makes_the_credit_leap():
    log, _ = plain((0, 0.06, 0.12), users=3000)
    repeats = np.flatnonzero(log.converts & pd.Series(log.user * log.converts).duplicated().to_numpy())
    totals = [
        fit(keep(log, ~np.isin(np.arange(len(log.user)), repeats[kept:]))).conversions.sum()
        for kept in range(20)
    ]
    assert np.abs(np.diff(np.log(totals))).max() < 0.01


def visiting(brings, ad_days=(0, 60), visit_days=(0, 60), chases=0.0):
    """A log in which ads bring about visits and a tenth of visits end in an order, and the ads' orders."""
    rng, users = np.random.default_rng(0), 20_000
    ad_user, ad_time = rng.integers(users, size=60_000), rng.uniform(*ad_days, 60_000)
    brought = rng.random(60_000) < brings
    user = np.r_[ad_user[brought], rng.integers(users, size=40_000)]
    time = np.r_[ad_time[brought] + rng.exponential(4, brought.sum()), rng.uniform(*visit_days, 40_000)]
    orders, chased = (rng.random(len(user)) < chance for chance in (0.1, chases))
    log = timelines_of(
        np.r_[ad_user, user, user[orders], user[chased]],
        np.r_[ad_time, time, time[orders] + 0.005, time[chased] + rng.exponential(2, chased.sum())] * DAY,
        np.repeat([0, 1, -1, 2], [len(ad_user), len(user), orders.sum(), chased.sum()]),
        ["ad", "visit", "chaser"],
    )
    return keep(log, log.time < 60 * DAY), (orders & (time < 60))[: brought.sum()].sum()


def test_an_ad_earns_the_orders_of_the_few_visits_that_it_brings_about():
    log, truth = visiting(brings=0.08)
    timing = fit(log)
    assert timing.conversions[0] == pytest.approx(truth, rel=0.25)
    assert timing.in_visit_share[:2] == pytest.approx([0, 1], abs=0.05)


def test_an_ad_that_merely_ran_before_a_busy_season_earns_nothing():
    log, _ = visiting(brings=0, ad_days=(0, 35), visit_days=(20, 60))
    assert fit(log).conversions[0] < 0.03 * log.converts.sum()


def test_an_ad_that_follows_visits_is_found_to_trail_them():
    trailing = fit(visiting(brings=0.08, chases=0.5)[0]).trailing
    assert trailing[0] < 0.02
    assert trailing[2] > 0.2


def test_an_idle_ad_that_runs_on_sale_days_earns_nothing():
    (log, _), rng = plain(), np.random.default_rng(1)
    user, time = rng.integers(20_000, size=43_000), rng.choice([10, 30, 50], 43_000) + 2 * rng.random(43_000)
    channel = np.r_[log.channel, np.repeat([3, -1], [40_000, 3000])]
    with_sales = timelines_of(np.r_[log.user, user], np.r_[log.time, time * DAY], channel, list("abcd"))
    assert fit(with_sales).conversions[3] < 100


@pytest.mark.parametrize("channels", [500, 5000])
def test_campaigns_without_effect_get_less(channels):
    log, truth = plain(effects=np.tile([0, 0.2], channels // 2), delay=0.05, users=40_000)
    credit = fit(log).conversions
    assert credit[::2].sum() < (0.1 if channels == 500 else 0.25) * credit.sum()
    assert credit.sum() == pytest.approx(truth.sum(), rel=0.1)


def test_a_bot_changes_nothing():
    log, _ = plain(users=2000)
    bot = np.linspace(0, 59 * DAY, 100_000)
    user, channel = np.r_[log.user, np.full(len(bot), 5000)], np.r_[log.channel, np.ones(len(bot))]
    with_bot = timelines_of(user, np.r_[log.time, bot], channel, log.channels)
    assert fit(with_bot).conversions == pytest.approx(fit(log).conversions, rel=1e-9)


@pytest.mark.parametrize("sampled", [False, True])
def test_the_numbering_of_users_and_channels_does_not_matter(monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr(sample, "_MAX_TOUCHES", 5000)
    log, _ = world("visits", 10_000)
    place = np.array([8, 6, 5, 3, 2, 1, 7])
    channel = np.where(log.converts, -1, place[log.channel])
    other = replace(log, user=10**6 - 3 * log.user, channel=channel, channels=list("abcdefghi"))
    first, second = fit(log), fit(keep(other, np.argsort(other.user, kind="stable")))
    for name in ("conversions", "revenue", "delay_days", "conversions_without_group"):
        assert getattr(second, name)[..., place] == pytest.approx(getattr(first, name), rel=1e-9)
    assert not second.conversions[[0, 4]].any()


def test_a_sample_of_a_large_log_is_scaled_back_up(monkeypatch):
    monkeypatch.setattr(sample, "_MAX_ORDERS", 5000)
    monkeypatch.setattr(sample, "_MAX_TOUCHES", 50_000)
    log, truth = plain(users=60_000)
    assert_close(fit(log).conversions, truth)


def test_under_the_full_prior_replicates_move_as_refits_do(monkeypatch):
    monkeypatch.setattr(poisson, "_PRIOR_IN_REPLICATES", 1)
    log, _ = plain(effects=(0.02, 0.03, 0.06), users=8000)
    timing = fit(log)
    refits = np.array([fit(keep(log, log.group != group)).conversions for group in range(GROUPS)])
    assert np.corrcoef(refits[:, 2], timing.conversions_without_group[:, 2])[0, 1] > 0.9
    assert timing.conversions_without_group.mean(0) == pytest.approx(refits.mean(0), rel=0.01)


def test_intervals_cover_the_truth_even_at_zero():
    covered = []
    for seed in range(30):
        log, truth = plain(users=3000, seed=seed)
        timing = fit(log)
        errors = standard_errors(timing.conversions_without_group)
        covered.append(np.abs(timing.conversions - truth) < 2 * errors)
        assert errors[2] < 0.2 * truth[2]
    assert np.mean(covered, axis=0).min() >= 0.8


def test_thin_data_shrink_toward_no_difference():
    fitted, counted = [], []
    for seed in range(20):
        log, truth = plain(effects=[0.03] * 8, users=300, seed=seed)
        fitted.append(misallocated(fit(log).conversions, np.ones(8)))
        counted.append(misallocated(truth, np.ones(8)))
    assert np.mean(fitted) < np.mean(counted)


def test_orders_that_ignore_touches_are_left_to_the_baseline():
    log, _ = plain(effects=(0, 0, 0), baseline=0.4)
    assert fit(log).conversions.sum() < 0.05 * log.converts.sum()


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (lambda log: log.user < 0, "fewer than 30"),
        (lambda log: ~log.converts, "fewer than 30"),
        (lambda log: log.converts, "fewer than 30"),
        (lambda log: log.user < 50, "fewer than 30"),
        (lambda log: log.time < 1.9 * DAY, "less than 2 days"),
        (lambda log: np.isin(log.user, log.user[log.converts]), "100% of users convert"),
    ],
)
def test_it_declines_with_a_reason(rows, reason):
    log, _ = plain()
    timing = fit(keep(log, rows(log)))
    assert reason in timing.declined
    assert timing.conversions.tolist() == [0, 0, 0]
