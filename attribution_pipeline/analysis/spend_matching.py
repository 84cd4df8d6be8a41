"""What each channel cost in a window, and whether that can be set against its credit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.names import channel_key, usual_spellings
from attribution_pipeline.core.window import Window, describe_days, runs
from attribution_pipeline.events.screening import COUNTS_SCHEMA
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.platforms import ad_platform_in, platforms

T = TypeVar("T")
MOST_UNCOVERED = 0.1
"""The part of a channel's touches whose cost may be unknown, for it still to get a ROAS."""
MATCHED_SCHEMA = pa.schema(
    {"day": pa.date32()}
    | dict.fromkeys(("channel_key", "campaign", "segments"), pa.string())
    | {"spend": pa.float64()}
)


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
    is_shared: bool = False
    """Other segments had this spend too, so it gives only a CPA."""
    has_segments: bool = False
    rows: Callable[[], pa.Table] = MATCHED_SCHEMA.empty_table
    """The amounts in full detail."""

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
        for row in _by_payee(rows, [("spend", "sum"), ("day", "list")]):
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
        has_segments, detail = rows["segments"].null_count < len(rows), cache(partial(_matched, rows, finder))
        problem = missing if span and not len(rows) else None
        return cls(spent, spellings, gaps, bool(rows["day"].null_count), problem, False, has_segments, detail)


def spend_by_day(rows: pa.Table, counts: pa.Table | None) -> pa.Table:
    """Each day's spend under the channels whose touches, among these `counts`, it paid for."""
    counts = COUNTS_SCHEMA.empty_table() if counts is None else counts
    used = [*pc.unique(counts["channel"]).drop_null().to_pylist(), *pc.unique(rows["channel"]).to_pylist()]
    names, touches = usual_spellings((name, 1) for name in used), _touches(counts)
    matched = _matched(rows, _Finder(touches, {it.channel for it in touches}))
    spelled = [names.get(key, key) for key in matched["channel_key"].to_pylist()]
    return matched.append_column("channel", pa.array(spelled, pa.string()))


def _matched(rows: pa.Table, finder: "_Finder") -> pa.Table:
    """In `MATCHED_SCHEMA`: each row of spend, shared out over the channels and campaigns that it paid for."""
    numbered = rows.append_column("row", pa.arange(0, len(rows)))
    parts = [
        (payee["row_list"], channel, campaign, share * part)
        for payee in _by_payee(numbered, [("row", "list")], "own_campaign", "own_campaign_id")
        for channel, share in finder.shares(payee, finder.touches_of(payee)).items()
        for campaign, part in finder.campaigns(
            channel, payee["own_campaign"], payee["own_campaign_id"]
        ).items()
    ]
    if not parts:
        return MATCHED_SCHEMA.empty_table()
    places, channels, campaigns, shares = zip(*parts, strict=True)
    part, spent = np.repeat(np.arange(len(parts)), [*map(len, places)]), rows.take(np.concatenate(places))
    names = (pa.array(it, pa.string()).take(part) for it in (channels, campaigns))
    amounts = spent["spend"].to_numpy() * np.array(shares)[part]
    return pa.table([spent["day"], *names, spent["segments"], amounts], MATCHED_SCHEMA.names)


def _by_payee(rows: pa.Table, totals: list[tuple[str, str]], *more_keys: str) -> list[dict[str, Any]]:
    """A payee has a campaign only if that decides its channel."""
    follows = rows["follows_campaign"].fill_null(True)
    for name in ("campaign", "campaign_id"):
        rows = rows.rename_columns({name: f"own_{name}"}).append_column(
            name, pc.if_else(follows, rows[name], None)
        )
    keys = ["channel_key", "platform", "campaign", "campaign_id", "has_medium", *more_keys]
    return [*rows.group_by(keys, use_threads=False).aggregate(totals).to_pylist()]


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

    def shares(self, row: Mapping[str, str | None], found: list[_Touches]) -> dict[str, float]:
        return _shared_by_touches(found, lambda it: it.channel) or {self.channel_of(row): 1}

    def campaigns(self, channel: str, name: str | None, id_: str | None) -> dict[str | None, float]:
        """As the channel's touches call the campaign, so that its spend and its credit meet on one row."""
        own = [it for it in self._of_campaign(name, id_) if it.channel == channel]
        return _shared_by_touches(own, lambda it: it.campaign) or {name or id_: 1}

    def _of_campaign(self, *names: str | None) -> list[_Touches]:
        keys = dict.fromkeys(filter(None, (plain(it or "") for it in names)))
        return [it for key in keys for it in self._by_campaign.get(key, ())]

    def channel_of(self, row: Mapping[str, str | None]) -> str:
        named = channel_key(row["campaign"] or "")
        return (
            named
            if named in self._channels and row["channel_key"] not in self._channels
            else str(row["channel_key"])
        )


def _shared_by_touches(touches: list[_Touches], key: Callable[[_Touches], T]) -> dict[T, float]:
    counts = Counter[T]()
    for it in touches:
        counts[key(it)] += sum(it.counts)
    total = counts.total()
    return {name: count / total for name, count in counts.items()}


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
