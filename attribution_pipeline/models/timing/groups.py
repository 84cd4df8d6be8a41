"""Arrays whose row 0 is for all users and whose row `1 + g` is for all but those of group `g`."""

from math import prod

import numpy as np

from attribution_pipeline.core.arrays import Floats, Ints, sum_by
from attribution_pipeline.core.timelines import GROUPS


def cells_of(places: tuple[Ints, ...], shape: tuple[int, ...]) -> Ints:
    """Each entry's place in a flat array of [group, *shape]. The first of the places is the group."""
    cells = places[0].astype(np.int64)
    for place, size in zip(places[1:], shape, strict=True):
        cells *= size
        cells += place
    return cells


def totals(places: tuple[Ints, ...], shape: tuple[int, ...], weights: Floats | None = None) -> Floats:
    """The sum of the weights in each cell of the shape, for all users and then without each group."""
    return totals_of(cells_of(places, shape), shape, np.ones(len(places[0])) if weights is None else weights)


def totals_of(cells: Ints, shape: tuple[int, ...], weights: Floats) -> Floats:
    by_group = sum_by(cells, weights, GROUPS * prod(shape)).reshape(GROUPS, *shape)
    whole = by_group.sum(0, keepdims=True)
    return np.concatenate([whole, whole - by_group])
