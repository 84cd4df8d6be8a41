"""Every user's touches and conversions in order: what journeys are cut from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats, Ints
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.sequences import offsets_of

DAY = 86_400_000_000
"""Times are microseconds since 1970 in UTC, and a lookback's day is always 24 hours."""

GROUPS = 40
"""Users are dealt into this many groups by a hash of their id, for intervals and held-out tests."""


@dataclass(frozen=True)
class Timelines:
    """One entry per event, sorted by user and then in order. An entry that is both is the touch first."""

    user: Ints
    """Never decreases; numbers may be skipped."""
    group: Ints
    time: Ints
    channel: Ints
    """A place in `channels`, or -1 where the entry is no touch."""
    converts: Bools
    revenue: Floats
    channels: Sequence[str]

    def between(self, since: int, end: int) -> tuple[Ints, Ints]:
        """For each user with entries in `[since, end)`, the first of those and the one after the last."""
        inside = (self.time >= since) & (self.time < end)
        goes_on = np.zeros(len(inside) + 1, bool)
        goes_on[1:-1] = inside[:-1] & inside[1:] & self._same_user
        return np.flatnonzero(inside > goes_on[:-1]), np.flatnonzero(inside > goes_on[1:]) + 1

    # Many windows are fitted to one set of timelines, so these are worked out once.
    @cached_property
    def _same_user(self) -> Bools:
        return np.equal(self.user[:-1], self.user[1:])

    @cached_property
    def conversions(self) -> Ints:
        """The entries that convert."""
        return np.flatnonzero(self.converts)

    @cached_property
    def only_conversions(self) -> Self:
        return self.where(self.conversions)

    @cached_property
    def touches_before(self) -> Ints:
        """The number of touches before each entry."""
        return np.cumsum(np.append(False, self.channel >= 0), dtype=np.int32)

    @cached_property
    def summed_times(self) -> Ints:
        """The sum of the times before each entry. Sums wrap around, and their differences are still exact."""
        return offsets_of(self.time)

    def where(self, entries: Ints | Bools | slice) -> Self:
        columns: list[Any] = [self.user, self.group, self.time, self.channel, self.converts, self.revenue]
        if not isinstance(entries, slice) and entries.dtype == bool:
            entries = np.flatnonzero(entries)  # Once, and not for each column.
        return type(self)(*(it[entries] for it in columns), channels=self.channels)  # type: ignore[misc]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Parts that have no user in common, as one."""
        channels = sorted({name for part in parts for name in part.channels})
        place = {name: code for code, name in enumerate(channels)}
        first_users = np.cumsum([0] + [part.user[-1] + 1 if len(part.user) else 0 for part in parts[:-1]])
        recoded = [np.array([*map(place.get, part.channels), -1], np.int32)[part.channel] for part in parts]
        return cls(
            user=np.concatenate(
                [part.user + int(first) for part, first in zip(parts, first_users, strict=True)]
            ),
            group=np.concatenate([part.group for part in parts]),
            time=np.concatenate([part.time for part in parts]),
            channel=np.concatenate(recoded),
            converts=np.concatenate([part.converts for part in parts]),
            revenue=np.concatenate([part.revenue for part in parts]),
            channels=channels,
        )
