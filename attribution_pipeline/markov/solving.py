"""Solves x = M x + b for a block of columns at once, where each column lacks a few entries of M."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from attribution_pipeline.core.arrays import Bools, Floats, Ints, ratio
from attribution_pipeline.core.caching import cached_property

_Block = NDArray[np.floating[Any]]
_ROUNDING = 1e-14
# Each round solves for the residual of the one before. Single precision is twice as quick, and is enough
# unless walks are very long.
_ROUNDS = (np.float32,) * 4 + (np.float64,) * 6
_GAIN_PER_ROUND = {np.float32: 3e-6, np.float64: 1e-10}
_STEPS_PER_ROUND = 80


@dataclass(frozen=True)
class Steps:
    """M, with an entry for each link."""

    row: Ints
    column: Ints
    chance: Floats
    matrices: dict[Any, sparse.csr_array]

    @classmethod
    def of(cls, row: Ints, column: Ints, chance: Floats, size: int) -> Self:
        some = np.flatnonzero(chance)
        places = row[some].astype(np.int32), column[some].astype(np.int32)
        system = sparse.eye_array(size, format="csr") - sparse.csr_array((chance[some], places), (size, size))
        return cls(row, column, chance, {np.float64: system, np.float32: system.astype(np.float32)})

    def lengths(self) -> Floats | None:
        """About how many states a walk from each one visits. None if walks are too long to tell quickly."""
        from scipy.sparse.linalg import bicgstab

        system = self.matrices[np.float64]
        with np.errstate(all="ignore"):
            lengths, has_failed = bicgstab(
                system, np.ones(system.shape[0]), rtol=1e-4, maxiter=_STEPS_PER_ROUND
            )
        return None if has_failed else lengths

    def reached_from(self, state: int) -> Bools:
        from scipy.sparse.csgraph import breadth_first_order

        links = self.matrices[np.float64]
        found = np.zeros(links.shape[0], bool)
        found[breadth_first_order(links, state, return_predecessors=False)] = True
        return found


class Solution(NamedTuple):
    x: Floats
    residual: Floats


@dataclass(frozen=True)
class System:
    """I - M for each column of a block. Column `cut_in[i]` lacks the link `cut[i]`."""

    steps: Steps
    cut: Ints
    cut_in: Ints
    width: int
    lengths: Floats | None = None
    """With `Steps.lengths`, solves take a third fewer products, but zeros come out as rounding errors."""

    @cached_property
    def _lacking(self) -> tuple[Ints, Ints, dict[Any, Floats]]:
        """Places in the flattened block to add to and to read from, and the chances between them."""
        steps, real = self.steps, self.steps.chance[self.cut] > 0
        cut, cut_in = self.cut[real], self.cut_in[real]
        rows, columns = (side[cut] * self.width + cut_in for side in (steps.row, steps.column))
        return rows, columns, {kind: steps.chance[cut].astype(kind) for kind in steps.matrices}

    def __matmul__(self, block: _Block) -> _Block:
        rows, columns, chances = self._lacking
        product: _Block = self.steps.matrices[block.dtype.type] @ block
        np.add.at(product.ravel(), rows, chances[block.dtype.type] * block.take(columns))
        return product

    def solve(
        self, given: Floats, weights: Floats, watched: Floats, error: float, reach: Floats | None = None
    ) -> Solution:
        """Refines x until each column's weighted residual is within `error` times its `watched @ x`.

        Its largest residual times its `reach` may be within that instead. A column that the rounds do not
        settle is solved by sparse LU factorisation.
        """
        x, residual = np.zeros_like(given), given.copy()
        for kind in (*_ROUNDS, None):
            size = np.abs(residual)
            left, scale = np.einsum("i,ij->j", weights, size), size.max(axis=0)
            left = left if reach is None else np.minimum(left, scale * reach)
            allowed = np.einsum("i,ij->j", error * watched + _ROUNDING * weights, x)
            if not (unsettled := left > allowed).any() or kind is None:
                break
            needed = ratio(allowed, left)[unsettled].min() or error
            unit: _Block = (residual * ratio(1.0 * unsettled, scale)).astype(kind)
            x += scale * self._roughly(unit, weights, max(needed / 4, _GAIN_PER_ROUND[kind]))
            residual = given - self @ x
        for column in np.flatnonzero(unsettled).tolist():
            x[:, column], residual[:, column] = self._factorised(column, given[:, column]), 0
        return Solution(x, residual)

    def _roughly(self, residual: _Block, weights: Floats, gain: float) -> _Block:
        """A step that shrinks the residual to `gain` times its size, or zeros if BiCGSTAB diverges.

        The whole block is solved as one vector, since its columns have nearly the same matrix.
        """
        from scipy.sparse.linalg import LinearOperator, bicgstab

        def times(vector: _Block) -> _Block:
            return (self @ vector.reshape(residual.shape)).ravel()

        share = (weights / weights.sum()).astype(residual.dtype)

        def guess(vector: _Block) -> _Block:
            """A column's mean is what steps are slowest to remove, and it spreads as far as walks go."""
            if self.lengths is None:
                return vector
            block = vector.reshape(residual.shape)
            guessed: _Block = np.einsum("i,j->ij", self.lengths.astype(block.dtype) - 1, share @ block)
            guessed += block
            return guessed.ravel()

        given = residual.ravel()
        operator, helper = (LinearOperator((given.size,) * 2, it, dtype=given.dtype) for it in (times, guess))
        with np.errstate(all="ignore"):
            step, has_failed = bicgstab(operator, given, rtol=gain, maxiter=_STEPS_PER_ROUND, M=helper)
            helps = not has_failed or np.linalg.norm(given - times(step)) < np.linalg.norm(given)
        return step.reshape(residual.shape) if helps else np.zeros_like(residual)

    def _factorised(self, column: int, given: Floats) -> Floats:
        from scipy.sparse.linalg import spsolve

        chance = self.steps.chance.copy()
        chance[self.cut[self.cut_in == column]] = 0
        whole = Steps.of(self.steps.row, self.steps.column, chance, len(given)).matrices[np.float64]
        x: Floats = spsolve(whole.tocsc(), given)
        return x
