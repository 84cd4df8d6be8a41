"""Solves x = M x + b for a block of columns at once, where each column lacks a few entries of M."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints, ratio
from attribution_pipeline.core.caching import cached_property

_Block = NDArray[np.floating[Any]]
_ROUNDING = 1e-14
# Each round solves for the residual of the one before. Single precision is twice as quick, and is enough
# unless walks are very long.
_ROUNDS = (np.float32,) * 4 + (np.float64,) * 6
_GAIN_PER_ROUND = {np.float32: 1e-5, np.float64: 1e-10}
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


@dataclass(frozen=True)
class System:
    """I - M for each column of a block. Column `cut_in[i]` lacks the link `cut[i]`."""

    steps: Steps
    cut: Ints
    cut_in: Ints
    width: int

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

    def solve(self, given: Floats, weights: Floats, watched: Floats, error: float) -> Floats:
        """Refines x until each column's weighted residual is within `error` times its `watched @ x`.

        A column that the rounds do not settle is solved by sparse LU factorisation.
        """
        x, residual = np.zeros_like(given), given
        for kind in (*_ROUNDS, None):
            left = np.einsum("i,ij->j", weights, np.abs(residual))
            allowed = np.einsum("i,ij->j", error * watched + _ROUNDING * weights, x)
            if not (unsettled := left > allowed).any() or kind is None:
                break
            needed = ratio(allowed, left)[unsettled].min() or error
            scale = np.abs(residual).max(axis=0)
            unit: _Block = (residual * ratio(1.0 * unsettled, scale)).astype(kind)
            x += scale * self._roughly(unit, max(needed / 4, _GAIN_PER_ROUND[kind]))
            residual = given - self @ x
        for column in np.flatnonzero(unsettled).tolist():
            x[:, column] = self._factorised(column, given[:, column])
        return x

    def _roughly(self, residual: _Block, gain: float) -> _Block:
        """A step that shrinks the residual to `gain` times its size, or zeros if BiCGSTAB diverges.

        The whole block is solved as one vector, since its columns have nearly the same matrix.
        """
        from scipy.sparse.linalg import LinearOperator, bicgstab

        def times(vector: _Block) -> _Block:
            return (self @ vector.reshape(residual.shape)).ravel()

        given = residual.ravel()
        operator = LinearOperator((given.size, given.size), times, dtype=given.dtype)
        with np.errstate(all="ignore"):
            step, has_failed = bicgstab(operator, given, rtol=gain, maxiter=_STEPS_PER_ROUND)
            helps = not has_failed or np.linalg.norm(given - times(step)) < np.linalg.norm(given)
        return step.reshape(residual.shape) if helps else np.zeros_like(residual)

    def _factorised(self, column: int, given: Floats) -> Floats:
        from scipy.sparse.linalg import spsolve

        chance = self.steps.chance.copy()
        chance[self.cut[self.cut_in == column]] = 0
        whole = Steps.of(self.steps.row, self.steps.column, chance, len(given)).matrices[np.float64]
        x: Floats = spsolve(whole.tocsc(), given)
        return x
