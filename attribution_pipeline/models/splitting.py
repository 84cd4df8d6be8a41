"""Credit from the rule models: as totals per channel, and as a ledger per conversion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints, ratio, renumber, sum_by
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.names import UNATTRIBUTED
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.core.timelines import DAY, GROUPS
from attribution_pipeline.journeys.paths import KEPT_GROUPS, Paths
from attribution_pipeline.models.estimate import Estimate
from attribution_pipeline.models.rules import CHAIN_RULES, CHANNEL_RULES, Context, split
from attribution_pipeline.settings.sections import Model

_SETS_AT_ONCE = 10_000


class Splitter:
    """Converting paths, ready for every rule."""

    def __init__(self, paths: Paths, settings: Model, ages: Floats | None = None) -> None:
        self.paths = paths
        self._rows = np.flatnonzero(paths.conversions != 0)
        self.steps = paths.steps.take(self._rows) if len(self._rows) < len(paths.steps) else paths.steps
        self.outcomes = np.array([paths.conversions[self._rows], paths.revenue[self._rows]])
        self._context = Context(settings, np.empty(0), np.empty(0) if ages is None else ages)

    @classmethod
    def of_conversions(cls, conversions: pa.Table, channels: Sequence[str], settings: Model) -> "Splitter":
        """A splitter of converting journeys, which also know when each touch was."""
        paths = Paths.of_conversions(conversions, channels)
        ended_at = conversions["ended_at"].cast(pa.int64()).to_numpy()
        touched_at = pc.list_flatten(conversions["touched_at"]).cast(pa.int64()).to_numpy()
        return cls(paths, settings, (ended_at[paths.steps.rows] - touched_at) / DAY)

    @cached_property
    def _by_group(self) -> sparse.csr_array:
        """Conversions and then revenue, each as groups x converting paths."""
        return sparse.vstack([self.paths.by_group(name) for name in ("conversions", "revenue")])[
            :, self._rows
        ]

    @cached_property
    def _contains(self) -> sparse.csr_array:
        """Channels x converting paths, with a 1 however often the path has the channel."""
        steps = self.steps
        entries = (np.ones(len(steps.codes), bool), steps.codes, steps.offsets.astype(steps.codes.dtype))
        contains = sparse.csc_array(entries, shape=(len(steps.names), len(steps))).tocsr()
        contains.sum_duplicates()
        return contains

    def parts(self, rule: str, effects: Floats | None) -> sparse.csr_array:
        context = self._context if effects is None else replace(self._context, effects=effects[0])
        return split(rule, self.steps, context)

    def parts_by_touch(self, rule: str, effects: Floats | None) -> Floats:
        """Each touch's part of one conversion. Where a rule credits channels, their touches share equally."""
        parts: Floats = self.parts(rule, effects).data
        if rule not in CHANNEL_RULES:
            return parts
        return (sum_by(self._channel_on_path, parts, 0) / np.bincount(self._channel_on_path))[
            self._channel_on_path
        ]

    @cached_property
    def _channel_on_path(self) -> Ints:
        """A number that the touches of one channel on one path share."""
        steps = self.steps
        return renumber(steps.rows * len(steps.names) + steps.codes, len(steps) * len(steps.names))[1]

    def estimate(self, rule: str, markov: Estimate | None, intervals: bool) -> Estimate:
        parts = self.parts(rule, markov.effects if markov else None)
        credit = self.outcomes @ parts
        if not intervals:
            return Estimate(credit)
        if rule in CHAIN_RULES and markov and markov.effect_replicates is not None:
            return Estimate(credit, self._by_own_effects(markov.effect_replicates[:, 0]))
        from_group = (self._by_group @ parts).toarray().reshape(2, GROUPS, -1).swapaxes(0, 1)
        return Estimate(credit, credit - from_group)

    def _by_own_effects(self, effects: Floats) -> Floats:
        """The weights of markov_per_journey are estimates too, so each replicate splits by its own."""
        # Paths with the same channels split alike, and there are often far fewer such sets than paths.
        by_path, width = self._contains.tocsc(), effects.shape[1]
        sets, which = Sequences(by_path.indptr.astype(np.int64), by_path.indices, self.steps.names).distinct()
        contains = sparse.csr_array((np.ones(len(sets.codes)), sets.codes, sets.offsets), (len(sets), width))
        paths = self._by_group
        amounts = sparse.csr_array(
            (paths.data, which[paths.indices], paths.indptr), (2 * GROUPS, len(sets))
        ).T.tocsr()
        credit = np.zeros((width, 2 * GROUPS))
        for first in range(0, len(sets), _SETS_AT_ONCE):
            some, own = (it[first : first + _SETS_AT_ONCE] for it in (contains, amounts))
            kept = (own.toarray().reshape(-1, GROUPS) @ KEPT_GROUPS).reshape(-1, 2, GROUPS)
            credit += some.T @ ratio(kept, (some @ effects.T)[:, None]).reshape(len(kept), -1)
        return effects[:, None] * credit.reshape(width, 2, GROUPS).T

    def touched(self, amounts: Floats) -> Floats:
        """Each row of amounts per path, summed over the paths that contain each channel."""
        return np.array([self._contains @ amount for amount in amounts], float)


def ledger(
    conversions: pa.Table,
    channels: Sequence[str],
    rules: Sequence[str],
    effects: Floats | None,
    settings: Model,
) -> pa.Table:
    """One row per conversion, rule and channel."""
    conversions = conversions.sort_by([(name, "ascending") for name in _LEDGER_ORDER])
    splitter = Splitter.of_conversions(conversions, channels, settings)
    pathless = np.flatnonzero(splitter.steps.lengths == 0)
    row, model, channel, share = ([np.empty(0, kind)] for kind in (int, int, int, float))
    for number, rule in enumerate(rules):
        parts = splitter.parts(rule, effects).copy()
        parts.sum_duplicates()
        parts.eliminate_zeros()
        entries = parts.tocoo()
        row += [entries.row, pathless]
        model.append(np.full(entries.nnz + len(pathless), number))
        channel += [entries.col, np.full(len(pathless), len(channels))]
        share += [entries.data, np.ones(len(pathless))]

    order = np.argsort(np.concatenate(row), kind="stable")
    rows, models, codes, shares = (np.concatenate(it)[order] for it in (row, model, channel, share))
    day = conversions["day"].to_numpy()
    number_in_day = pa.array(np.arange(len(day)) - np.searchsorted(day, day) + 1).cast(pa.string())
    keys = pc.binary_join_element_wise(conversions["day"].cast(pa.string()), number_in_day, "/")
    return pa.table(
        {
            "conversion_key": keys.take(rows),
            "day": conversions["day"].take(rows),
            "converted_at": conversions["ended_at"].take(rows),
            "user_id": conversions["user_id"].take(rows),
            "conversion_id": conversions["conversion_id"].take(rows),
            "model": pa.array(rules, pa.string()).take(models),
            "channel_key": pa.array([*channels, UNATTRIBUTED]).take(codes),
            "conversions": shares,
            "revenue": shares * splitter.outcomes[1][rows],
        }
    )


_LEDGER_ORDER = ("ended_at", "user_id", "conversion_id", "revenue", "path")
