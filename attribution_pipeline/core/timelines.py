"""Every user's touches and conversions in order: what journeys are cut from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from attribution_pipeline.core.arrays import Bools, Floats, Ints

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

    def where(self, entries: Ints | Bools | slice) -> Self:
        columns = (self.user, self.group, self.time, self.channel)
        user, group, time, channel = (column[entries] for column in columns)
        return type(self)(
            user, group, time, channel, self.converts[entries], self.revenue[entries], self.channels
        )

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
