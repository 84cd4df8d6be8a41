"""The chances of meeting each set of states in a large chain, and how each group of users sways them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints, ratio, renumber, sum_by
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.markov.junctions import Junctions
from attribution_pipeline.markov.solving import Solution, Steps, System

_EXACT = 3e-10
_FINE = 1e-7
_ROUGH = 1e-2
_SETS_PER_BLOCK = 32
_LINKS_WORTH_GUESSING = 12
_SETS_WORTH_CORRECTING = 1000
_MOST_THREADS = 4


class HittingChances:
    """z[j] is the chance that a walk which arrives at junction j has come over a cut link."""

    def __init__(self, junctions: Junctions) -> None:
        self._junctions = junctions
        source, target = junctions.source, junctions.target
        self._came_by = junctions.flow / junctions.entries[target]
        self._backwards = Steps.of(target, source, self._came_by * (source > 0), len(junctions))
        # A residual counted in journeys bounds the error in conversions, as each converts at most once.
        self._journeys = np.append(junctions.entries[:-1], junctions.entries[-2])

    def effects(self) -> Floats:
        """2 x sets: z where the conversions and the revenue collect."""
        junctions = self._junctions
        # With few links, a product costs less than the guess that would spare it.
        is_dense = len(junctions.flow) > _LINKS_WORTH_GUESSING * len(junctions)
        lengths = self._backwards.lengths() if is_dense else None
        if lengths is None or junctions.cuts.shape[0] < _SETS_WORTH_CORRECTING:
            found = self._each_block(lambda it: self._met(replace(it, lengths=lengths), _EXACT).x[-2:].copy())
        else:
            found = self._corrected_effects(lengths)
        if lengths is None:
            return found
        # A set that leads to no conversion, or to no revenue, has an effect of exactly zero on that.
        leads = (self._backwards.reached_from(len(junctions) + end)[junctions.target] for end in (-2, -1))
        return np.where([junctions.cuts @ it for it in leads], found, 0)

    def _corrected_effects(self, lengths: Floats) -> Floats:
        """Two more solves, which all the sets share, let each set's own stop earlier."""
        junctions = self._junctions
        # Without cuts, a residual would add just its journeys' worth to the effect. With that added, only the
        # walks that go on over a cut link are wrong, and their error is at most the residuals on their way.
        worth = np.array([self._uncut_worth(end) for end in (-2, -1)])
        over_link = junctions.flow * worth[0, junctions.target] * lengths[junctions.source]

        def corrected(system: System) -> Floats:
            reach = sum_by(system.cut_in, over_link[system.cut], system.width) * junctions.entries[-2]
            met, residual = self._met(replace(system, lengths=lengths), _EXACT, reach)
            return met[-2:] + worth * junctions.entries @ residual

        return self._each_block(corrected)

    def influences(self, by_group: sparse.csr_array) -> Floats:
        """Groups x 2 x sets: to first order, what each group adds to the effects.

        `by_group` has each group's moves, conversions and revenue. One more journey over a link brings
        its own z to the link's end in place of the usual one. That matters as far as a walk goes on from
        there to convert without another cut.
        """
        junctions, groups = self._junctions, by_group.shape[0]
        size, flows = len(junctions), by_group[:, junctions.last_step].tocsc()
        made = flows.tocoo()
        cells, cell = renumber(made.row.astype(np.int64) * size + junctions.target[made.col], groups * size)
        group, junction = np.divmod(cells, size)
        arrivals = sparse.csc_array((made.data, (cell, made.col)), (len(cells), flows.shape[1]))
        places = np.tile(cell, 2), np.append(junctions.source[made.col], junctions.target[made.col])
        changes = sparse.csr_array((np.append(made.data, -made.data), places), (len(cells), size), np.float32)
        ones = np.ones(len(cells), np.float32)
        in_group = sparse.csr_array((ones, (group, np.arange(len(cells)))), (groups, len(cells)))
        forwards = self._forwards

        def sway(system: System) -> Floats:
            met = self._met(system, _ROUGH).x
            brought = changes @ met.astype(np.float32)
            unmet = 1 - met[junctions.source[system.cut], system.cut_in]
            over_cuts = arrivals[:, system.cut].tocoo()
            place = over_cuts.row.astype(np.int64) * system.width + system.cut_in[over_cuts.col]
            np.add.at(brought.ravel(), place, (over_cuts.data * unmet[over_cuts.col]).astype(np.float32))
            onward, swayed = replace(system, steps=forwards), []
            for end in (-2, -1):
                worth = self._worth(onward, end).astype(np.float32).take(junction, axis=0)
                worth *= brought
                swayed.append(in_group @ worth)
            return np.stack(swayed, axis=1, dtype=float)

        return self._each_block(sway)

    def without_returns(self, by_group: sparse.csr_array) -> tuple[Floats, Floats]:
        """The effects and influences if no walk met a set twice. The effects tell how far that is so.

        Cuts then change neither what a journey is worth nor how z spreads, so a few solves serve all sets.
        """
        junctions, none = self._junctions, np.zeros(0, np.int64)
        source, target, size = junctions.source, junctions.target, len(junctions)
        cuts, flows = junctions.cuts.astype(float), by_group[:, junctions.last_step]
        from_link, to_link = (
            sparse.csr_array((np.ones(len(it)), it, np.arange(len(it) + 1)), (len(it), size))
            for it in (source, target)
        )
        given = cuts @ (to_link * self._came_by[:, None])
        spread = System(
            Steps.of(source, target, self._came_by * (source > 0), size), none, none, flows.shape[0]
        )
        effects, influences, ones = [], [], np.ones(size)
        for end in (-2, -1):
            worth = self._uncut_worth(end)[target]
            valued = sparse.csr_array(flows * worth)
            # The solver's test of convergence needs positive columns, so gains and losses go apart.
            gained, lost = (
                spread.solve((valued @ it).toarray().T.copy(), ones, ones, _FINE).x
                for it in (from_link, to_link)
            )
            effects.append(cuts @ (junctions.flow * worth))
            influences.append((valued @ cuts.T).toarray() + (given @ (gained - lost)).T)
        return np.array(effects), np.stack(influences, axis=1)

    @cached_property
    def _forwards(self) -> Steps:
        junctions = self._junctions
        whole = np.append(np.ones(len(junctions) - 2), junctions.entries[-2:])[junctions.target]
        chance = ratio(junctions.flow / whole, junctions.entries[junctions.source])
        return Steps.of(junctions.source, junctions.target, chance, len(junctions))

    def _met(self, system: System, error: float, reach: Floats | None = None) -> Solution:
        size, cut = len(self._junctions), system.cut
        place = self._junctions.target[cut] * system.width + system.cut_in
        given = sum_by(place, self._came_by[cut], size * system.width).reshape(size, -1)
        return system.solve(
            given, self._journeys, self._journeys * (np.arange(size) == size - 2), error, reach
        )

    def _uncut_worth(self, end: int) -> Floats:
        none = np.zeros(0, np.int64)
        return self._worth(System(self._forwards, none, none, 1), end, _FINE)[:, 0]

    def _worth(self, onward: System, end: int, error: float = _ROUGH / 10) -> Floats:
        """The part of all conversions, or of all revenue, that a journey at each junction makes uncut."""
        at_end = np.zeros((len(self._junctions), onward.width))
        at_end[end] = 1
        worth = onward.solve(at_end - onward @ at_end, self._journeys, self._journeys, error).x
        worth[end] = 1 / (self._junctions.entries[end] or 1)
        return worth

    def _each_block(self, work: Callable[[System], Floats]) -> Floats:
        cuts = self._junctions.cuts

        def run(first: int) -> Floats:
            bounds: Ints = cuts.indptr[first : first + _SETS_PER_BLOCK + 1]
            cut_in = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            return work(
                System(self._backwards, cuts.indices[bounds[0] : bounds[-1]], cut_in, len(bounds) - 1)
            )

        if cuts.shape[0] <= _SETS_PER_BLOCK:
            return run(0)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            return np.concatenate(list(pool.map(run, range(0, cuts.shape[0], _SETS_PER_BLOCK))), axis=-1)
