"""What each channel cost in a window, and whether that can be set against its credit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.paid_touches import Touches, TouchFinder, touches_in
from attribution_pipeline.core.names import usual_spellings
from attribution_pipeline.core.window import Window, describe_days, runs
from attribution_pipeline.events.screening import COUNTS_SCHEMA
from attribution_pipeline.sources.platforms import platforms

MOST_UNCOVERED = 0.1
"""The part of a channel's touches whose cost may be unknown, for it still to get a ROAS."""
MATCHED_SCHEMA = pa.schema(
    {"day": pa.date32()}
    | dict.fromkeys(("channel_key", "campaign", "segments"), pa.string())
    | {"spend": pa.float64()}
)


@dataclass
class _Payer:
    """A source of spend: a platform, or else a channel and campaign. `days` are those that it covers."""

    days: set[date | None] = field(default_factory=set)
    platforms: set[str | None] = field(default_factory=set)
    """The platforms whose touches it pays for. None stands for any platform."""


@dataclass(frozen=True)
class Spend:
    amounts: Mapping[str, float] = field(default_factory=dict)
    """The spend of each channel key."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    gaps: Mapping[str, str] = field(default_factory=dict)
    """Why a channel gets no ROAS or CPA."""
    has_totals: bool = False
    """Some of the spend has no dates."""
    problem: str | None = None
    """Why the window has none of the spend that was given."""
    is_shared: bool = False
    """Whether this is the whole window's spend, shown for one segment. It then gives a CPA but no ROAS."""
    has_segments: bool = False
    rows: Callable[[], pa.Table] = MATCHED_SCHEMA.empty_table
    """The amounts by day, channel, campaign and segment."""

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
        """Matches the spend `rows` to a window's channels.

        `counts` has the window's events, `channels` those on its paths, and `span` the days of all the spend.
        """
        if window:
            rows = rows.filter(
                pc.field("day").is_null()
                | ((pc.field("day") >= window.first) & (pc.field("day") <= window.last))
            )
        touches = touches_in(COUNTS_SCHEMA.empty_table() if counts is None or not len(rows) else counts)
        finder = TouchFinder(touches, channels)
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
        has_totals = bool(rows["day"].null_count)
        return cls(spent, spellings, gaps, has_totals, problem, has_segments=has_segments, rows=detail)


def spend_by_day(rows: pa.Table, counts: pa.Table | None) -> pa.Table:
    """Each day's spend under the channels whose touches, among these `counts`, it paid for."""
    counts = COUNTS_SCHEMA.empty_table() if counts is None else counts
    used = [*pc.unique(counts["channel"]).drop_null().to_pylist(), *pc.unique(rows["channel"]).to_pylist()]
    names, touches = usual_spellings((name, 1) for name in used), touches_in(counts)
    matched = _matched(rows, TouchFinder(touches, {it.channel for it in touches}))
    spelled = [names.get(key, key) for key in matched["channel_key"].to_pylist()]
    return matched.append_column("channel", pa.array(spelled, pa.string()))


def _matched(rows: pa.Table, finder: TouchFinder) -> pa.Table:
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
    """Totals the rows by channel and platform, and by campaign where the campaign decides the channel."""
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


def _gap(touches: list[Touches], payers: Collection[_Payer], window: Window) -> str | None:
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
