"""How far each channel's credit can be trusted, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.models import time_to_event
from attribution_pipeline.models.estimate import Estimate
from attribution_pipeline.settings.sections import TIME_TO_EVENT

if TYPE_CHECKING:
    from attribution_pipeline.analysis.stages import Analysis

FEW_CONVERSIONS, FEW_ORDERS = "too little data", "a few orders dominate revenue"
NARROW = "path table: interval too narrow"
ENOUGH_CONVERSIONS = 30
_ENOUGH_EQUAL_ORDERS = 50


def cautions(analysis: Analysis, touched: Floats) -> list[str | None]:
    """Each channel's caution, if any. `touched` has the conversions of the journeys that contain it."""
    dominated = np.zeros(len(touched), bool)
    if analysis.evidence.conversions is not None:
        orders = analysis.timed_splitter
        revenue = orders.outcomes[1]
        total, squares = orders.touched(np.array([revenue, revenue**2]))
        # Kish's effective sample size: the number of equal orders whose sum would vary as much.
        equal_orders = ratio(total**2, squares, np.inf)
        dominated = equal_orders < np.minimum(_ENOUGH_EQUAL_ORDERS, touched / 4)
    narrow = analysis.evidence.conversions is None and analysis.settings.model.intervals
    return [
        FEW_CONVERSIONS if count < ENOUGH_CONVERSIONS else FEW_ORDERS if few else NARROW if narrow else None
        for count, few in zip(touched.tolist(), dominated.tolist(), strict=True)
    ]


def verdicts(analysis: Analysis) -> list[str | None]:
    """Whether `time_to_event` bears out each channel's Markov credit. Empty if that model was not run."""
    evidence = analysis.evidence
    if evidence.timing is None or not analysis.settings.model.wants(TIME_TO_EVENT):
        return []
    if TIME_TO_EVENT not in analysis.models:
        return [FEW_CONVERSIONS] * len(evidence.paths.channels)
    ours, theirs = analysis.estimate(TIME_TO_EVENT), analysis.estimate("markov")
    return [*time_to_event.verdicts(evidence.timing, evidence.paths.channels, ours, theirs)]


def revenue_verdicts(analysis: Analysis) -> list[str]:
    """The verdicts on revenue, which is measured in orders of the mean value so that the same rules apply."""
    evidence, (count, revenue) = analysis.evidence, analysis.totals.credit[:, 0]
    rows = analysis.credit.filter(pc.field("model") == "markov")
    markov = time_to_event.columns(rows, evidence.paths.channels, "revenue")
    timing, orders = analysis.estimate(TIME_TO_EVENT), count / revenue
    replicates = None if timing.credit_replicates is None else timing.credit_replicates[:, 1:] * orders
    ours, theirs = Estimate(timing.credit[1:] * orders, replicates), Estimate(markov * orders)
    return time_to_event.verdicts(evidence.timing, evidence.paths.channels, ours, theirs)
