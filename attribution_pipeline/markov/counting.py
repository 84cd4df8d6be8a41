"""Paths -> transition counts, at any order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from attribution_pipeline.core.arrays import Ints, renumber, sum_by
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.limits import MAX_STATES, refuse_above
from attribution_pipeline.core.sequences import Sequences, offsets_of
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.journeys.paths import MEASURES, Paths
from attribution_pipeline.markov.chain import Chain
from attribution_pipeline.markov.group_counts import GroupCounts


@dataclass(frozen=True)
class Walks:
    """The paths as walks over the states of one order. State 0 is (start)."""

    paths: Paths
    order: int
    touches: Ints
    """States x order: each state's channel codes, padded in front with -1."""
    source: Ints
    target: Ints
    move: Ints
    """The transition (a place in `source` and `target`) that each touch makes."""
    end: Ints
    """The state in which each path ends; 0 for an empty one, which stays out of the chain."""

    @cached_property
    def states(self) -> Sequences:
        real = self.touches >= 0
        return Sequences(offsets_of(real.sum(axis=1)), self.touches[real], self.paths.channels)

    @cached_property
    def chain(self) -> Chain:
        paths = self.paths
        moves = (paths.conversions + paths.non_conversions) @ self._moves()
        endings = [sum_by(self.end, getattr(paths, name), len(self.touches)) for name in MEASURES]
        for ending in endings:
            ending[0] = 0
        return Chain(self.order, self.states, self.source, self.target, moves, *endings)

    def _moves(self) -> sparse.csr_array:
        """Paths x transitions: how often each path makes each."""
        entries = (np.ones(len(self.move)), self.move, self.paths.steps.offsets)
        return sparse.csr_array(entries, (len(self.paths.steps), len(self.source)))

    def counts_by_group(self) -> GroupCounts:
        shares, states, moves = self.paths.shares, len(self.touches), self._moves()
        journeys = self.paths.by_group("conversions") @ moves + self.paths.by_group("non_conversions") @ moves
        cells, cell = renumber(self.end[shares.path] * GROUPS + shares.group, states * GROUPS)
        state, group = np.divmod(cells, GROUPS)
        endings = (sum_by(cell, getattr(shares, name), len(cells)) * (state > 0) for name in MEASURES)
        return GroupCounts(
            self.chain,
            journeys,
            *(
                sparse.csr_array((it[it != 0], (group[it != 0], state[it != 0])), (GROUPS, states))
                for it in endings
            ),
        )


def walks_by_order(paths: Paths) -> Iterator[Walks]:
    """Orders 1, 2, ... in turn: the transitions of one order are the states of the next."""
    steps, width = paths.steps, len(paths.channels)
    walked = slice(None) if steps.lengths.all() else np.flatnonzero(steps.lengths)
    firsts, lasts = steps.offsets[:-1][walked], steps.offsets[1:][walked] - 1
    touches = np.arange(-1, width)[:, None]
    # Each touch's state, less one. `shorter` is each state as it was at the order below.
    state, shorter = steps.codes, np.zeros(width + 1, np.int64)
    lower_moves: Ints = np.arange(width)
    order = 1
    while True:
        key: Ints = np.empty(len(state), np.int32 if len(touches) * width < 2**31 else np.int64)
        key[1:] = state[:-1]
        key[firsts] = -1
        key += 1
        key *= width
        key += steps.codes
        moves, move = renumber(key, len(touches) * width)
        source, channel = np.divmod(moves, max(width, 1))
        target = np.searchsorted(lower_moves, shorter[source] * width + channel) + 1
        end = np.zeros(len(steps), np.int64)
        end[walked] = state[lasts] + 1
        yield Walks(paths, order, touches, source, target, move, end)

        order += 1
        refuse_too_many_states(len(moves), order)
        touches = np.vstack([np.full(order, -1), np.column_stack([touches[source], channel])])
        state, shorter, lower_moves = move, np.concatenate([[0], target]), moves


def refuse_too_many_states(count: int, order: int) -> None:
    refuse_above(MAX_STATES, count, f"states at order {order}", "Use a lower order or fewer channels.")


def walk(paths: Paths, order: int) -> Walks:
    return next(islice(walks_by_order(paths), order - 1, None))
