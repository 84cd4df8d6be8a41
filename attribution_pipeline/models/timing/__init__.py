"""The time_to_event model: conversions lost without a channel, from when touches and conversions happen.

`orders` fits what touches cause by themselves and `visits` how they help later visits to close, both with the
regression in `effects`. `returns` counts the visits that they bring about. An order here is a conversion.
A kind is a channel, or all small channels together.
"""

from attribution_pipeline.models.timing.intent import sought_out
from attribution_pipeline.models.timing.model import Timing, estimate
from attribution_pipeline.models.timing.verdict import verdicts

__all__ = ["Timing", "estimate", "sought_out", "verdicts"]
