"""Where every row and every unit of revenue that was read ended up."""

from collections.abc import Iterable, Sequence
from math import fsum, isclose
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.arrays import sum_by
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log_files import LogFile
from attribution_pipeline.events.outcomes import CONVERSION, COPY, OUTCOMES, TOUCH
from attribution_pipeline.sources.tables import Reading

READ, USED, LEFT_OUT = "read", "used", "left out"
_TOLERANCE = 1e-9


class Line(NamedTuple):
    """One line of the reconciliation. The lines that are used and left out add up to those read."""

    status: str
    reason: str
    rows: int
    revenue: float


def reconcile(readings: Sequence[Reading], later: Iterable[Line]) -> list[Line]:
    """Joins what reading the files counted to the lines of the `later` steps, with one line per reason."""
    lines = [Line(READ, "rows in the input", it.rows_read, it.revenue_read) for it in readings]
    lines += [Line(READ, "conversions made from journey outcomes", it.rows_made, 0) for it in readings]
    lines += later
    lines += [Line(LEFT_OUT, reason, *amounts) for it in readings for reason, amounts in it.left_out.items()]
    totals: dict[tuple[str, str], tuple[int, float]] = {}
    for status, reason, rows, revenue in lines:
        earlier = totals.get((status, reason), (0, 0.0))
        totals[status, reason] = (earlier[0] + rows, earlier[1] + revenue)
    merged = [Line(*key, rows, round(revenue, 9) + 0.0) for key, (rows, revenue) in totals.items()]
    return sorted(
        (it for it in merged if it.rows or it.revenue), key=lambda it: (READ, USED, LEFT_OUT).index(it.status)
    )


def reconcile_log(files: Sequence[LogFile], counts: pa.Table, copies: pa.Table, window: Window) -> list[Line]:
    """Reconciles event logs.

    `counts` has the window's rows by outcome, and `copies` the rows that were dropped because another file
    has them too. No line is worked out as the remainder of the others, so their sum is a real check.
    """
    lines = _outcome_lines(counts)
    lines += [Line(LEFT_OUT, COPY, it["rows"], it["revenue"]) for it in copies.to_pylist()]
    days = [(day, totals) for file in files for day, totals in file.days.items()]
    lines += [Line(LEFT_OUT, "outside the window", *it[:2]) for day, it in days if day not in window]
    return reconcile([file.reading for file in files], lines)


def _outcome_lines(counts: pa.Table) -> list[Line]:
    totals = counts.group_by("outcome").aggregate([("rows", "sum"), ("revenue", "sum")]).to_pylist()
    lines = []
    for row in sorted(totals, key=lambda row: OUTCOMES.index(row["outcome"])):
        outcome, rows, revenue = row["outcome"], row["rows_sum"], row["revenue_sum"]
        if outcome == TOUCH:
            lines.append(Line(LEFT_OUT, "revenue on a touch that is no conversion", 0, revenue))
            revenue = 0.0
        lines.append(Line(USED if outcome in (CONVERSION, TOUCH) else LEFT_OUT, outcome, rows, revenue))
    return lines


def imbalance(lines: Sequence[Line], credit: pa.Table, conversions: float | None = None) -> str | None:
    """Checks that read = used + left out, and that each model credits exactly what was used.

    Returns a description of the first mismatch, or None. A path table's rows are not single conversions, so
    for one the caller gives the number of `conversions`.
    """
    conversions = (
        sum(it.rows for it in lines if it.reason == CONVERSION) if conversions is None else conversions
    )
    scale = fsum(abs(it.revenue) for it in lines)

    def differ(one: float, other: float, size: float) -> bool:
        return not isclose(one, other, rel_tol=_TOLERANCE, abs_tol=1e-6 + _TOLERANCE * size)

    for name, size in (("rows", 0.0), ("revenue", scale)):
        read, rest = (
            fsum(getattr(it, name) for it in lines if (it.status == READ) == side) for side in (True, False)
        )
        if differ(read, rest, size):
            return f"The input has {name} of {read:,.2f}, and {rest:,.2f} are used or left out."
    used = {"conversions": conversions, "revenue": fsum(it.revenue for it in lines if it.status == USED)}
    models = credit["model"].combine_chunks().dictionary_encode()
    for name, total in used.items():
        sums = sum_by(models.indices.to_numpy(), credit[name].to_numpy(), 0)  # A null makes its sum NaN.
        for model, credited in zip(models.dictionary.to_pylist(), sums, strict=True):
            if differ(credited, total, 0):
                return f"{model} credits {credited:,.2f} {name}, and {total:,.2f} are used."
    return None
