"""Arithmetic for the assets' checks."""

from math import isclose

import pyarrow as pa
import pyarrow.compute as pc

_TOLERANCE = 1e-9


def sums_by(rows: pa.Table, key: str, value: str) -> dict[str, float]:
    """The sum for each key. A null value makes its sum unequal to any number."""
    sums = rows.group_by(key).aggregate([(value, "sum", pc.ScalarAggregateOptions(skip_nulls=False))])
    totals = sums[f"{value}_sum"].cast(pa.float64()).fill_null(float("nan"))
    return dict(zip(sums[key].to_pylist(), totals.to_pylist(), strict=True))


def are_equal(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
