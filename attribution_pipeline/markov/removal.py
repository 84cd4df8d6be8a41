"""Exact removal effects.

Counted journeys leave a state as often as they enter it, so the chain can be run backwards: R[j, i] is
the part of the entries into j that came from i. Let z[j] be the chance that a walk now in j has met a
removed state. Then z = 1 on the removed states, z = 0 at (start), and z = R z elsewhere. What is lost
is z times the conversions (or revenue) made from each state. Nothing is subtracted, so a tiny effect
is as precise as a large one.
"""

from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints, ratio, sum_by
from attribution_pipeline.core.limits import MAX_STATES_ONE_BY_ONE, refuse_above
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.markov.chain import Chain
from attribution_pipeline.markov.group_counts import GroupCounts
from attribution_pipeline.markov.hitting_chances import HittingChances
from attribution_pipeline.markov.junctions import Junctions

_DENSE_STATES = 400
_FEW_RETURNS = 0.02


@dataclass(frozen=True)
class _Backwards:
    """R without its self-loops, which change no z and would cost precision."""

    row: Ints
    column: Ints
    chance: Floats
    entries: Floats
    outcomes: Floats
    """2 x states: each state's part of all conversions, and of all revenue."""

    def sparse(self) -> sparse.csr_array:
        size = len(self.entries)
        return sparse.csr_array((self.chance, (self.row, self.column)), shape=(size, size))

    def inverse(self) -> Floats:
        """(I - R)^-1. Its transpose needs no pivoting, which keeps zeros exact and all else positive."""
        transposed = np.identity(len(self.entries))
        transposed[self.column, self.row] = -self.chance
        return np.linalg.inv(transposed).T.astype(float, copy=False)


def _backwards(chain: Chain) -> _Backwards:
    away = (chain.source != chain.target) & (chain.moves > 0)
    source, target, moves = chain.source[away], chain.target[away], chain.moves[away]
    entries = sum_by(target, moves, len(chain.states))
    outcomes = np.array([ratio(made, made.sum()) for made in (chain.conversions, chain.revenue)])
    return _Backwards(target, source, moves / entries[target], entries, outcomes)


def _inverse_is_cheaper(states: int, moves: int, sets: int) -> bool:
    """One inverse serves every set, but iterating costs only as much as the transitions."""
    return states <= _DENSE_STATES or states**3 <= 40 * sets * (moves + 10 * states)


def set_effects(chain: Chain, set_of_state: Ints, sets: int) -> Floats:
    """2 x sets: the conversion and revenue effect of removing each set. A state in none has -1."""
    if not chain.conversions.any():
        return np.zeros((2, sets))
    if not _inverse_is_cheaper(len(set_of_state), len(chain.moves), sets):
        return np.clip(HittingChances(Junctions.of(chain, set_of_state, sets)).effects(), 0, 1)
    backwards = _backwards(chain)
    inverse = backwards.inverse()
    removed = np.flatnonzero(set_of_state >= 0)
    weight = 1 / inverse.diagonal()
    for shared in np.flatnonzero(np.bincount(set_of_state[removed]) > 1):
        states = np.flatnonzero(set_of_state == shared)
        weight[states] = np.linalg.solve(inverse[np.ix_(states, states)], np.ones(len(states)))
    lost = backwards.outcomes @ inverse * weight
    return np.clip([sum_by(set_of_state[removed], measure[removed], sets) for measure in lost], 0, 1)


class Removal(NamedTuple):
    """The sets of states that a model removes. A channel's effect is the plain mean of its sets'."""

    set_of_state: Ints
    channel_of_set: Ints

    def effects(self, chain: Chain) -> Floats:
        """2 x channels."""
        return self._mean(set_effects(chain, self.set_of_state, len(self.channel_of_set)), chain)

    def effects_without_groups(self, counts: GroupCounts, effects: Floats) -> Floats:
        """Groups x 2 x channels, by one linear step from `effects`."""
        chain = counts.chain
        junctions = Junctions.of(chain, self.set_of_state, len(self.channel_of_set))
        by_group = sparse.hstack([counts.moves, counts.conversions, counts.revenue], format="csr")
        counted, influences = HittingChances(junctions).without_returns(by_group)
        # Only a channel that walks come back to needs solves of its own.
        is_met_again = np.max(self._mean(counted, chain) - effects * (1 + _FEW_RETURNS), axis=0) > 0
        if len(sets := np.flatnonzero(is_met_again[self.channel_of_set])):
            their_own = HittingChances(replace(junctions, cuts=junctions.cuts[sets]))
            influences[..., sets] = their_own.influences(by_group)
        step = self._mean(influences, chain)
        # A set that only one group enters leaves the mean with that group.
        moves = counts.moves.tocoo()
        entered = np.zeros((GROUPS, len(self.channel_of_set) + 1), bool)
        entered[moves.row, self.set_of_state[chain.target[moves.col]]] = True
        remaining = self._mean(1.0 * (entered.sum(axis=0) > entered)[:, None, :-1], chain)
        return ratio(effects - step * GROUPS / (GROUPS - 1), remaining).clip(0, 1)

    def _mean(self, by_set: Floats, chain: Chain) -> Floats:
        width = len(chain.states.names)
        rows = by_set.reshape(prod(by_set.shape[:-1]), -1)
        sums = np.array([sum_by(self.channel_of_set, row, width) for row in rows])
        sets = sum_by(self.channel_of_set, np.ones(len(self.channel_of_set)), width)
        return ratio(sums, sets).reshape(*by_set.shape[:-1], width)


def by_channel(chain: Chain) -> Removal:
    """All the states that end in a channel are removed together."""
    return Removal(chain.last_channel, np.arange(len(chain.states.names)))


def by_state(chain: Chain) -> Removal:
    """Each state is removed alone (Anderl et al.)."""
    remedy = "Use a lower order, or leave markov_state_mean out of the models."
    refuse_above(MAX_STATES_ONE_BY_ONE, len(chain.states) - 1, "states to remove one by one", remedy)
    visited = (chain.visits > 0) & (chain.last_channel >= 0)
    return Removal(np.where(visited, np.cumsum(visited) - 1, -1), chain.last_channel[visited])


def strongest_states(chain: Chain, wanted: int, by: int = 0) -> tuple[Ints, Floats]:
    """The states with the largest effects on conversions (`by` 0) or revenue (1), however large the chain."""
    from scipy.sparse.linalg import lgmres

    backwards = _backwards(chain)
    size = len(chain.states)
    # Counting a walk at each of its visits overstates an effect, which bounds the search.
    system = (sparse.eye_array(size) - backwards.sparse()).T
    bound, failed = lgmres(system, backwards.outcomes[by], rtol=1e-10)
    bound = np.ones(size) if failed else bound * (1 + 1e-6)
    candidates = np.argsort(-bound[1:], kind="stable") + 1
    effects = np.empty((2, 0))
    for first in range(0, size - 1, 2 * wanted) if wanted else ():
        if first and np.sort(effects[by])[-wanted] >= bound[candidates[first]]:
            break
        batch = candidates[first : first + 2 * wanted]
        alone = np.full(size, -1)
        alone[batch] = np.arange(len(batch))
        effects = np.hstack([effects, set_effects(chain, alone, len(batch))])
    best = np.argsort(-effects[by], kind="stable")[:wanted]
    return candidates[best], effects[:, best]
