"""Finds the touches that a row of spend paid for, by its campaign or else by its platform."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date
from functools import cache
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.names import channel_key
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.platforms import ad_platform_in, platforms

T = TypeVar("T")


class Touches(NamedTuple):
    """A window's touches of one channel, platform and campaign."""

    channel: str
    platform: str | None
    campaign: str | None
    days: list[date]
    counts: list[int]


def touches_in(counts: pa.Table) -> list[Touches]:
    grouped = counts.filter(pc.field("channel").is_valid()).group_by(
        ["channel", "platform", "campaign"], use_threads=False
    )
    key_of = cache(channel_key)
    return [
        Touches(
            key_of(it["channel"]),
            it["platform"] or ad_platform_in(it["channel"]),
            it["campaign"],
            it["day_list"],
            it["rows_list"],
        )
        for it in grouped.aggregate([("day", "list"), ("rows", "list")]).to_pylist()
    ]


class TouchFinder:
    """A window's touches, looked up by channel, campaign or platform."""

    def __init__(self, touches: list[Touches], channels: Collection[str]) -> None:
        self._channels = set(channels)
        self.platforms = {it.platform for it in touches if it.platform}
        self.by_channel = defaultdict[str, list[Touches]](list)
        self._by_campaign = defaultdict[str, list[Touches]](list)
        for it in touches:
            self.by_channel[it.channel].append(it)
            self._by_campaign[plain(it.campaign or "")].append(it)
        self._named_for = defaultdict[str | None, list[str]](list)
        for channel in self.by_channel:
            self._named_for[ad_platform_in(channel)].append(channel)

    def touches_of(self, row: Mapping[str, str | None]) -> list[Touches]:
        """The touches of a spend row's campaign, or else of the channels that are named for its platform."""
        platform, own = row["platform"], row["channel_key"]
        found = self._of_campaign(row["campaign"], row["campaign_id"])
        if platform:
            # Campaigns on other platforms, and newsletters, often have the same name.
            unplaced = [it for it in found if it.platform not in platforms() and not _is_free(it.channel)]
            found = [it for it in found if it.platform == platform] or unplaced
        if row["has_medium"]:
            found = [it for it in found if it.channel == own] or found
        if found or not platform or self.channel_of(row) in self._channels:
            return found
        return [
            it
            for channel in self._named_for.get(platform, ())
            if not _is_free(channel)
            for it in self.by_channel[channel]
        ]

    def shares(self, row: Mapping[str, str | None], found: list[Touches]) -> dict[str, float]:
        return _shared_by_touches(found, lambda it: it.channel) or {self.channel_of(row): 1}

    def campaigns(self, channel: str, name: str | None, id_: str | None) -> dict[str | None, float]:
        """Shares a channel's spend among campaigns, named as the touches name them so that credit matches."""
        own = [it for it in self._of_campaign(name, id_) if it.channel == channel]
        return _shared_by_touches(own, lambda it: it.campaign) or {name or id_: 1}

    def _of_campaign(self, *names: str | None) -> list[Touches]:
        keys = dict.fromkeys(filter(None, (plain(it or "") for it in names)))
        return [it for key in keys for it in self._by_campaign.get(key, ())]

    def channel_of(self, row: Mapping[str, str | None]) -> str:
        named = channel_key(row["campaign"] or "")
        return (
            named
            if named in self._channels and row["channel_key"] not in self._channels
            else str(row["channel_key"])
        )


def _shared_by_touches(touches: list[Touches], key: Callable[[Touches], T]) -> dict[T, float]:
    counts = Counter[T]()
    for it in touches:
        counts[key(it)] += sum(it.counts)
    total = counts.total()
    return {name: count / total for name, count in counts.items()}


def _is_free(channel: str) -> bool:
    return any(word in channel for word in ("organic", "email", "direct", "referral", "sms", "seo"))
