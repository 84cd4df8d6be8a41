"""A bounded share of users' timelines, for the model that needs every event of a user."""

from dataclasses import dataclass
from typing import Self

from attribution_pipeline.core.arrays import Ints
from attribution_pipeline.core.timelines import Timelines

MAX_EVENTS = 12_000_000
_TICKETS = 2**16


@dataclass(frozen=True)
class Sample:
    """Each user has a ticket from their id's hash, and is kept if it is within the share."""

    parts: list[tuple[Timelines, Ints]]
    share: float = 1.0

    def __add__(self, other: Self) -> Self:
        """Joins two samples and halves the share until they fit. The order of adding does not matter."""
        share = min(self.share, other.share)
        both = type(self)(self._cut_to(share).parts + other._cut_to(share).parts, share)
        while sum(len(tickets) for _, tickets in both.parts) > MAX_EVENTS and both.share * _TICKETS > 1:
            both = both._cut_to(both.share / 2)
        return both

    def _cut_to(self, share: float) -> Self:
        if share == self.share:
            return self
        kept = ((timelines, tickets, tickets < share * _TICKETS) for timelines, tickets in self.parts)
        return type(self)([(timelines.where(it), tickets[it]) for timelines, tickets, it in kept], share)
