"""What each channel cost in a window, and whether that can be set against its credit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.names import channel_key, usual_spellings
from attribution_pipeline.core.window import Window, describe_days, runs
from attribution_pipeline.events.screening import COUNTS_SCHEMA
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.platforms import ad_platform_in, platforms

MOST_UNCOVERED = 0.1
"""The part of a channel's touches whose cost may be unknown, for it still to get a ROAS."""


class _Touches(NamedTuple):
    """A window's touches of one channel, platform and campaign."""

    channel: str
    platform: str | None
    campaign: str | None
    days: list[date]
    counts: list[int]


@dataclass
class _Payer:
    """A platform, or where that is not known a channel or campaign, as the spend files have it."""

    days: set[date | None] = field(default_factory=set)
    platforms: set[str | None] = field(default_factory=set)
    """Those whose touches it pays for. None stands for any."""


@dataclass(frozen=True)
class Spend:
    amounts: Mapping[str, float] = field(default_factory=dict)
    """By channel key."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    gaps: Mapping[str, str] = field(default_factory=dict)
    """Why a channel gets no ROAS or CPA."""
    has_totals: bool = False
    """Some of the spend has no dates."""
    problem: str | None = None
    """Why the window has none of the spend that was given."""

    @property
    def is_any(self) -> bool:
        return any(amount > 0 for amount in self.amounts.values())

    @classmethod
    def of(
        cls,
        rows: pa.Table,
        channels: Collection[str],
        counts: pa.Table | None,
        window: Window | None,
        span: Window | None,
    ) -> Self:
        """`counts` and `channels` are the window's events and paths. `span` has the days of all spend."""
        if window:
            rows = rows.filter(
                pc.field("day").is_null()
                | ((pc.field("day") >= window.first) & (pc.field("day") <= window.last))
            )
        touches = _touches(COUNTS_SCHEMA.empty_table() if counts is None or not len(rows) else counts)
        finder = _Finder(touches, channels)
        amounts, payers = Counter[str](), defaultdict[object, _Payer](_Payer)
        paid_by = defaultdict[str, dict[object, _Payer]](dict)
        for row in _by_payee(rows):
            platform, found = row["platform"], finder.touches_of(row)
            name = platform or (row["channel_key"], row["campaign"])
            payer = payers[name]
            payer.days.update(row["day_list"])
            payer.platforms |= {it.platform for it in found if it.platform} | {platform} - {None}
            if not payer.platforms & (finder.platforms | platforms().keys()):
                payer.platforms.add(None)
            for channel, share in finder.shares(row, found).items():
                amounts[channel] += row["spend_sum"] * share
                paid_by[channel][name] = payer
        spent = {key: amount for key, amount in amounts.items() if amount or key in channels}
        gaps = {
            key: gap
            for key in spent
            if window and (gap := _gap(finder.by_channel[key], paid_by[key].values(), window))
        }
        spellings = usual_spellings((name, 1) for name in pc.unique(rows["channel"]).to_pylist())
        missing = f"The spend is from {span}, and none of it is in the window, so there is no ROAS or CPA."
        return cls(
            spent, spellings, gaps, bool(rows["day"].null_count), missing if span and not len(rows) else None
        )


def spend_by_day(rows: pa.Table, counts: pa.Table | None) -> pa.Table:
    """Each day's spend under the channels whose touches, among these `counts`, it paid for."""
    counts = COUNTS_SCHEMA.empty_table() if counts is None else counts
    used = [*pc.unique(counts["channel"]).drop_null().to_pylist(), *pc.unique(rows["channel"]).to_pylist()]
    names, touches = usual_spellings((name, 1) for name in used), _touches(counts)
    finder = _Finder(touches, {it.channel for it in touches})
    matched = [
        {"day": day, "channel_key": key, "channel": names.get(key, key), "spend": amount * share}
        for row in _by_payee(rows)
        for key, share in finder.shares(row, finder.touches_of(row)).items()
        for day, amount in zip(row["day_list"], row["spend_list"], strict=True)
    ]
    return pa.Table.from_pylist(matched, rows.select(["day", "channel_key", "channel", "spend"]).schema)


def _by_payee(rows: pa.Table) -> list[dict[str, Any]]:
    keys = ["channel_key", "platform", "campaign", "campaign_id", "has_medium"]
    lists = [("spend", "sum"), ("spend", "list"), ("day", "list")]
    return [*rows.group_by(keys, use_threads=False).aggregate(lists).to_pylist()]


def dated_span(rows: pa.Table) -> Window | None:
    days = pc.min_max(rows["day"]).as_py()
    return Window(days["min"], days["max"]) if days["min"] else None


def _touches(counts: pa.Table) -> list[_Touches]:
    grouped = counts.filter(pc.field("channel").is_valid()).group_by(
        ["channel", "platform", "campaign"], use_threads=False
    )
    key_of = cache(channel_key)
    return [
        _Touches(
            key_of(it["channel"]),
            it["platform"] or ad_platform_in(it["channel"]),
            it["campaign"],
            it["day_list"],
            it["rows_list"],
        )
        for it in grouped.aggregate([("day", "list"), ("rows", "list")]).to_pylist()
    ]


class _Finder:
    """Finds the touches that a row of spend paid for."""

    def __init__(self, touches: list[_Touches], channels: Collection[str]) -> None:
        self._channels = set(channels)
        self.platforms = {it.platform for it in touches if it.platform}
        self.by_channel = defaultdict[str, list[_Touches]](list)
        self._by_campaign = defaultdict[str, list[_Touches]](list)
        for it in touches:
            self.by_channel[it.channel].append(it)
            self._by_campaign[plain(it.campaign or "")].append(it)
        self._named_for = defaultdict[str | None, list[str]](list)
        for channel in self.by_channel:
            self._named_for[ad_platform_in(channel)].append(channel)

    def touches_of(self, row: Mapping[str, str | None]) -> list[_Touches]:
        """Its campaign's touches, else those of the channels that are named for its platform."""
        platform, own = row["platform"], row["channel_key"]
        names = dict.fromkeys(filter(None, (plain(row[it] or "") for it in ("campaign", "campaign_id"))))
        found = [it for name in names for it in self._by_campaign.get(name, ())]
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

    def shares(self, row: Mapping[str, str | None], found: list[_Touches]) -> dict[str, float]:
        counts = Counter[str]()
        for it in found:
            counts[it.channel] += sum(it.counts)
        return {key: count / counts.total() for key, count in counts.items()} or {self.channel_of(row): 1}

    def channel_of(self, row: Mapping[str, str | None]) -> str:
        named = channel_key(row["campaign"] or "")
        return (
            named
            if named in self._channels and row["channel_key"] not in self._channels
            else str(row["channel_key"])
        )


def _is_free(channel: str) -> bool:
    return any(word in channel for word in ("organic", "email", "direct", "referral", "sms", "seo"))


def _gap(touches: list[_Touches], payers: Collection[_Payer], window: Window) -> str | None:
    @cache
    def days_paid(platform: str | None) -> set[date | None]:
        days = set[date | None]().union(
            *(it.days for it in payers if not platform or {platform, None} & it.platforms)
        )
        return {*window.days()} if None in days else days

    total = sum(sum(it.counts) for it in touches)
    unpaid, unspanned = Counter[str](), Counter[date]()
    for it in touches:
        if not (days := days_paid(it.platform)):
            unpaid[str(it.platform)] += sum(it.counts)
        else:
            for day, count in zip(it.days, it.counts, strict=True):
                if day not in days:
                    unspanned[day] += count
    if not touches:  # Its credit is for earlier touches, so only the days can be counted.
        unspanned, total = Counter({*window.days()} - days_paid(None)), len(window)
    if unpaid.total() + unspanned.total() <= MOST_UNCOVERED * total:
        return None
    return "; ".join(_reasons(unpaid, unspanned, total, window, "its touches" if touches else "the days"))


def _reasons(
    unpaid: Counter[str], unspanned: Counter[date], total: int, window: Window, what: str
) -> Iterator[str]:
    if unpaid:
        names = [platforms()[it].source if it in platforms() else it for it, _ in unpaid.most_common(3)]
        part = unpaid.total() / total
        yield f"{part:.0%} of its touches come from {', '.join(names)}, for which there is no spend"
    if unspanned:
        fitting = max(runs([day for day in window.days() if day not in unspanned]), key=len, default=None)
        remedy = f" (--from {fitting.first} --to {fitting.last} would fit)" if fitting else ""
        days, part = describe_days([*unspanned], most=2), unspanned.total() / total
        yield f"{part:.0%} of {what} fall on {days}, which its spend does not span{remedy}"
