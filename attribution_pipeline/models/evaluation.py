"""How well each order predicts journeys that it has not seen, and the order to use.

Users are split into five folds, and each fold is predicted from the other four. A prediction is the
state's own counts blended with the order below, so an unseen state falls back to a shorter one.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints, ratio, sum_by
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.journeys.paths import Paths
from attribution_pipeline.markov.counting import Walks, walks_by_order

HIGHEST_ORDER = 5
_FOLDS = 5
_PRIOR_JOURNEYS = 4.0 ** np.arange(0, 7)
_CLEARLY = 3.0
"""Standard errors by which a higher order must win. Several are tried, so two would mislead too often."""
_MOST_STATES = 200_000
_FEWEST_JOURNEYS = 10
"""With as many touches as the order. Without them it is the order below, and a second blend seems to win."""
_IN_FOLD = sparse.csr_array(1.0 * (np.arange(GROUPS) % _FOLDS == np.arange(_FOLDS)[:, None]))

EVALUATION_SCHEMA = pa.schema(
    {
        "model": pa.string(),
        "order": pa.int32(),
        "states": pa.int64(),
        "log_loss": pa.float64(),
        "outcome_log_loss": pa.float64(),
        "roc_auc": pa.float64(),
        "top_decile_lift": pa.float64(),
        "chosen": pa.bool_(),
    }
)


@dataclass(frozen=True)
class _Fit:
    chances: Floats
    """Folds x cases: the chance of each case, learnt without the fold."""
    loss: Floats
    """The summed log loss of each group of users."""


def evaluate(paths: Paths) -> pa.Table:
    """A row per order, then the first- and last-touch baselines. `chosen` is what "auto" takes."""
    rows, losses = [], []
    lower: tuple[Walks, _Fit, Floats] | None = None
    with suppress(InputError):  # An order with too many states is simply not a candidate.
        for walks in islice(walks_by_order(paths), HIGHEST_ORDER):
            size = len(walks.touches)
            long_enough = (paths.conversions + paths.non_conversions) @ (paths.steps.lengths >= walks.order)
            if size == 1 or (lower and (size > _MOST_STATES or long_enough < _FEWEST_JOURNEYS)):
                break
            by_group = walks.counts_by_group()
            conversions, others = by_group.conversions, by_group.non_conversions
            counts = sparse.hstack([by_group.moves, conversions, others], format="csr")
            state = np.concatenate([walks.source, np.arange(size), np.arange(size)])
            if lower:
                shorter = np.concatenate([[0], lower[0].target])
                below = len(lower[0].source)
                case = np.concatenate(
                    [walks.target - 1, below + shorter, below + len(lower[0].touches) + shorter]
                )
                prior, prior_rate = lower[1].chances.take(case, axis=1), lower[2].take(shorter, axis=1)
            else:
                prior, prior_rate = np.full((_FOLDS, len(state)), 1 / (size + 1)), None
            fit = _fit(counts, state, prior)
            rate, scores = _score_outcomes(conversions, others, prior_rate)
            log_loss = fit.loss.sum() / counts.data.sum()
            rows.append(
                {"model": "markov", "order": walks.order, "states": size - 1, "log_loss": log_loss} | scores
            )
            losses.append(fit.loss)
            lower = walks, fit, rate
    chosen = _lowest_not_rejected(losses)
    rows = [row | {"chosen": row["order"] == chosen} for row in rows]
    return pa.Table.from_pylist(rows + _baselines(paths) if rows else [], EVALUATION_SCHEMA)


def chosen_order(evaluation: pa.Table) -> int:
    return next((int(row["order"]) for row in evaluation.to_pylist() if row["chosen"]), 1)


def _fit(counts: sparse.csr_array, state: Ints, prior: Floats) -> _Fit:
    """Predict each case (a column of `counts`) from its state, with the best of a few prior weights."""
    group, size = np.repeat(np.arange(GROUPS), np.diff(counts.indptr)), counts.shape[1]
    cell = group % _FOLDS * size + counts.indices
    held_out = sum_by(cell, counts.data, _FOLDS * size).reshape(_FOLDS, size)
    seen = held_out.sum(axis=0) - held_out
    visits = np.array([sum_by(state, fold, 0) for fold in seen]).take(state, axis=1)
    asked = np.flatnonzero(held_out > 0)
    times, own, base, total = (it.take(asked) for it in (held_out, seen, prior, visits))
    weight = max(_PRIOR_JOURNEYS, key=lambda weight: times @ np.log((own + weight * base) / (total + weight)))
    seen += weight * prior
    visits += weight
    chances = np.divide(seen, visits, out=seen)
    return _Fit(chances, sum_by(group, -counts.data * np.log(chances.take(cell)), GROUPS))


def _score_outcomes(
    conversions: sparse.csr_array, others: sparse.csr_array, prior_rate: Floats | None
) -> tuple[Floats, dict[str, float | None]]:
    """Predict whether a journey converted from the state in which it ended."""
    size = conversions.shape[1]
    won, lost = (_IN_FOLD @ conversions).toarray(), (_IN_FOLD @ others).toarray()
    if prior_rate is None:
        prior_rate = np.full(won.shape, (won.sum() + 0.5) / (won.sum() + lost.sum() + 1))
    counts = sparse.hstack([conversions, others], format="csr")
    fit = _fit(counts, np.tile(np.arange(size), 2), np.hstack([prior_rate, 1 - prior_rate]))
    rate = fit.chances[:, :size]
    # Folds are ranked apart: pooled, a fold with more conversions would get the lower rates.
    ranked = [_rank(*fold) for fold in zip(rate, won, lost, strict=True) if fold[1].any() and fold[2].any()]
    auc, lift = np.mean(ranked, axis=0) if ranked else (None, None)
    return rate, {
        "outcome_log_loss": fit.loss.sum() / counts.data.sum(),
        "roc_auc": auc,
        "top_decile_lift": lift,
    }


def _rank(score: Floats, won: Floats, lost: Floats) -> tuple[float, float]:
    """ROC AUC, and the conversion rate of the top tenth over that of all. Ties share their place."""
    _, level = np.unique(-score.round(12), return_inverse=True)
    wins, losses = (np.cumsum(np.append(0, sum_by(level, side, 0))) for side in (won, lost))
    auc = np.trapezoid(wins / wins[-1], losses / losses[-1])
    return float(auc), float(10 * np.interp(0.1, (wins + losses) / (wins[-1] + losses[-1]), wins / wins[-1]))


def _baselines(paths: Paths) -> list[dict[str, object]]:
    steps = paths.steps
    walked = np.flatnonzero(steps.lengths)
    conversions, others = paths.by_group("conversions"), paths.by_group("non_conversions")
    rows: list[dict[str, object]] = []
    for model, touch in (
        ("first_touch", steps.offsets[walked]),
        ("last_touch", steps.offsets[walked + 1] - 1),
    ):
        entries = (np.ones(len(walked)), (walked, steps.codes[touch]))
        channel = sparse.csr_array(entries, shape=(len(steps), len(steps.names)))
        _, scores = _score_outcomes(conversions @ channel, others @ channel, None)
        rows.append({"model": model, "states": len(steps.names), "chosen": False, **scores})
    return rows


def _lowest_not_rejected(losses: list[Floats]) -> int:
    for order, loss in enumerate(losses, 1):
        gains = loss - np.array(losses[order - 1 :])
        errors = np.maximum(gains.std(axis=1, ddof=1) * np.sqrt(GROUPS), 1e-9 * loss.sum())
        if not (ratio(gains.sum(axis=1), errors) > _CLEARLY).any():
            return order
    return 1
