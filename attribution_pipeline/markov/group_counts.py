"""The chain's counts for each group of users, from which its intervals are worked out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from attribution_pipeline.core.arrays import renumber
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.journeys.paths import KEPT_GROUPS
from attribution_pipeline.markov.chain import Chain, numbered_states


@dataclass(frozen=True)
class GroupCounts:
    """Each matrix has a row per group. `moves` has a column per transition, and the others one per state."""

    chain: Chain
    moves: sparse.csr_array
    conversions: sparse.csr_array
    revenue: sparse.csr_array
    non_conversions: sparse.csr_array

    def chains_without_each_group(self) -> Iterator[Chain]:
        names = ("moves", "conversions", "revenue", "non_conversions")
        kept = {name: KEPT_GROUPS @ getattr(self, name).toarray() for name in names}
        return (replace(self.chain, **{name: it[g] for name, it in kept.items()}) for g in range(GROUPS))

    def table(self) -> pa.Table:
        """One row per transition and group that made it."""
        made = sparse.hstack([self.moves, self.conversions, self.non_conversions], format="csc").tocoo()
        state = made.col - len(self.chain.moves)
        converts = np.flatnonzero((state >= 0) & (state < len(self.chain.states)))
        revenue = np.zeros(made.nnz)
        revenue[converts] = self.revenue.toarray()[made.row[converts], state[converts]]
        columns = {"user_group": made.row.astype(np.int8), "journeys": made.data, "revenue": revenue}
        return pa.table(self.chain.transitions(made.col) | columns)

    @classmethod
    def from_table(cls, rows: pa.Table, order: int) -> Self:
        """The inverse of `table`."""
        states, source, target = numbered_states(rows)
        group, journeys, revenue = (rows[name].to_numpy() for name in ("user_group", "journeys", "revenue"))
        size, inside = len(states), target < len(states)
        pairs, move = renumber(source[inside].astype(np.int64) * size + target[inside], size**2)
        moves = sparse.csr_array((journeys[inside], (group[inside], move)), (GROUPS, len(pairs)))
        endings = [
            sparse.csr_array((amounts[ends], (group[ends], source[ends])), (GROUPS, size))
            for amounts, ends in (
                (journeys, target == size),
                (revenue, target == size),
                (journeys, target > size),
            )
        ]
        sums = (it.sum(axis=0) for it in (moves, *endings))
        return cls(Chain(order, states, pairs // size, pairs % size, *sums), moves, *endings)
