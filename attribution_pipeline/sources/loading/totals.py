"""Totals rows in tables whose data rows need not have a time or a name."""

from collections.abc import Sequence

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats

MAYBE_TOTALS = r"(?i)\btotals?\b|^(all|overall|gesamt)"
"""Names of totals, but also of brands and campaigns."""


def unlabelled_totals(
    is_unnamed: Bools, is_suspect: Bools, amounts: Sequence[Floats], is_export: bool
) -> Bools:
    """The first or last row, if it has no name or a suspect one, and holds the sums of the other rows.

    An export's unnamed totals also cover the rows that were not exported, so they may be larger.
    """
    found = np.zeros(len(is_unnamed), bool)
    if len(is_unnamed) < (2 if is_export else 3):
        return found
    for row in (0, -1):
        if is_unnamed[row] or (is_suspect[row] and len(found) > 2):
            own = np.array([column[row] for column in amounts])
            others = np.array([column.sum() for column in amounts]) - own
            fits = (
                np.isclose(own, others, rtol=1e-4, atol=0.011)
                | (own == 0)
                | (is_export & is_unnamed[row] & (own > others))
            )
            found[row] = fits.all() and own.any()
    return found
