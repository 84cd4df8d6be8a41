"""How long before a conversion its user was last touched, where the lookback does not reach that far."""

from datetime import date

import numpy as np

from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.days import EPOCH
from attribution_pipeline.core.timelines import DAY
from attribution_pipeline.events.screening import Screened


def gaps_beyond(lookback_days: float, since: date, events: Screened) -> Floats:
    """The gaps in days, for the conversions from `since` on that come straight after a touch."""
    timelines = events.timelines
    conversion = np.flatnonzero(timelines.converts[1:]) + 1
    conversion = conversion[
        (timelines.channel[conversion] < 0) & (events.day[conversion] >= (since - EPOCH).days)
    ]
    before = conversion - 1
    follows_a_touch = (timelines.user[before] == timelines.user[conversion]) & ~timelines.converts[before]
    days: Floats = (timelines.time[conversion] - timelines.time[before])[follows_a_touch] / DAY
    return days[days > lookback_days]
