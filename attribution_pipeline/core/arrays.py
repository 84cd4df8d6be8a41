"""Array types, and the array operations that several stages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def ratio(top: Floats, bottom: Floats | float, otherwise: float = 0.0) -> Floats:
    """`top / bottom`, or `otherwise` where `bottom` is not above zero."""
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    quotient: Floats = np.divide(
        top, bottom, out=np.full(shape, otherwise, float), where=np.greater(bottom, 0)
    )
    return quotient


def sum_by(keys: Ints, weights: Floats, size: int) -> Floats:
    return np.bincount(keys, weights, size).astype(float, copy=False)


def is_sorted(key: Ints) -> bool:
    return bool((key[1:] >= key[:-1]).all())


def sort_order(key: Ints, order: Ints | None = None) -> Ints:
    """The stable order that sorts the key. Given an `order`, it sorts those entries, from that order.

    Each key is packed into one number with its place, since numpy sorts numbers many times faster than it
    finds a stable order. A key that is too wide for that is sorted in parts, from its low bits up.
    """
    key = key if order is None else key.take(order)
    if is_sorted(key):
        return np.arange(len(key)) if order is None else order
    bits = (len(key) - 1).bit_length()
    left, places = np.subtract(key, key.min(), dtype=np.int64), np.arange(len(key))
    while True:
        is_last = int(left.max()).bit_length() + bits <= 64
        packed = (left << bits | places).view(np.uint64)
        packed.sort()
        step: Ints = packed.view(np.int64) & (1 << bits) - 1
        order = step if order is None else order.take(step)
        if is_last:
            return order
        left = left[step] >> 64 - bits


def renumber(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """The different keys (all below `bound`) in order, and each key's place among them."""
    if bound > 4 * len(keys) + 10_000:
        return np.unique(keys, return_inverse=True)
    present = np.zeros(bound, bool)
    present[keys] = True
    distinct = np.flatnonzero(present)
    place = np.empty(bound, np.int64)
    place[distinct] = np.arange(len(distinct))
    return distinct, place[keys]
