"""Attribution worked out the slow and obvious way. It shares no code with the package."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from itertools import combinations, pairwise
from math import factorial
from zoneinfo import ZoneInfo

import numpy as np

START, CONVERSION, NULL = (), "conversion", "null"


@dataclass(frozen=True)
class Row:
    user: str | None
    time: datetime
    channel: str | None = None
    converts: bool = False
    revenue: float = 0.0
    order_id: str | None = None
    impression: bool = False
    device: str | None = None
    date_only: bool = False


@dataclass(frozen=True)
class Rules:
    lookback_days: float = 30
    impression_lookback_days: float | None = None
    after_conversion: str = "restart"
    drop_channels: tuple = ()
    repeats: str = "keep"
    max_touches: int | None = None

    @property
    def lookback(self):
        return timedelta(self.lookback_days)


@dataclass(frozen=True)
class Journey:
    user: str | None
    ended: datetime
    converted: bool
    revenue: float
    path: tuple
    times: tuple = ()


def union(files):
    """Each row as often as the file with the most copies has it."""
    rows = []
    for file in files:
        earlier = Counter(rows)
        rows += [row for place, row in enumerate(file) if file[: place + 1].count(row) > earlier[row]]
    return rows


def events(rows, rules, zone="UTC"):
    """The rows in order, with their users. Each order converts once, with its net revenue."""
    settled = [settle(place, rows) for place in range(len(rows))]
    rows = [replace(row, time=end_of_day(row.time, zone)) if row.date_only else row for row in rows]
    order = sorted(range(len(rows)), key=lambda place: (rows[place].time, rows[place].converts))
    rows = [rows[place] for place in order]
    return [
        replace(row, user=owner(rows, place, rules), **settled[order[place]])
        for place, row in enumerate(rows)
    ]


def settle(place, rows):
    """Whether the row converts, and for how much. All of an order's rows have one buyer."""
    row = rows[place]
    if not row.converts or row.order_id in (None, "", "(not set)"):
        return {"converts": row.converts and row.revenue >= 0}
    own = [
        (it.time, number, it.revenue)
        for number, it in enumerate(rows)
        if it.converts and it.order_id == row.order_id
    ]
    sales = sorted(it for it in own if it[2] >= 0)
    priced = [it for it in sales if it[2] > 0]
    gross = sum({revenue for time, _, revenue in priced if time == priced[0][0]})
    refunds = sum(revenue for _, _, revenue in own if revenue < 0)
    return {"converts": bool(sales) and sales[0][1] == place, "revenue": max(gross + refunds, 0.0)}


def day_of(instant, zone):
    return instant.astimezone(ZoneInfo(zone)).date()


def end_of_day(instant, zone):
    return datetime.combine(day_of(instant, zone), time.max, ZoneInfo(zone)).astimezone(UTC)


def owner(rows, place, rules):
    row = rows[place]
    if row.user or not row.device:
        return row.user
    for other in rows[place:] + rows[:place][::-1]:
        if other.device == row.device and other.user and abs(other.time - row.time) <= rules.lookback:
            return other.user
    return f"device:{row.device}"


def journeys(rows, rules, zone="UTC", first=None, last=None):
    timelines = defaultdict(list)
    for place, row in enumerate(events(rows, rules, zone)):
        if last and day_of(row.time, zone) > last:
            continue
        timeline = timelines[row.user or place]
        if row.channel and row.user and not (row.impression and rules.impression_lookback_days == 0):
            timeline.append(replace(row, converts=False, revenue=0.0))
        if row.converts:
            timeline.append(replace(row, channel=None))
    found = []
    for timeline in timelines.values():
        for place, end in enumerate(timeline):
            goes_on = any(later.time - end.time <= rules.lookback for later in timeline[place + 1 :])
            if (end.converts or not goes_on) and not (first and day_of(end.time, zone) < first):
                touches = trimmed(touches_before(timeline, place, rules), rules)
                path, times = tuple(it.channel for it in touches), tuple(it.time for it in touches)
                found.append(Journey(end.user, end.time, end.converts, end.revenue, path, times))
    return found


def touches_before(timeline, place, rules):
    touches = []
    for earlier, event in enumerate(timeline[: place + 1]):
        if event.converts and earlier < place and rules.after_conversion == "restart":
            touches = []
        own = event.impression and rules.impression_lookback_days is not None
        reach = timedelta(rules.impression_lookback_days) if own else rules.lookback
        if event.channel and timeline[place].time - event.time <= reach:
            touches.append(event)
    return touches


def trimmed(touches, rules):
    touches = [it for it in touches if it.channel not in rules.drop_channels] or touches
    names = [it.channel for it in touches]
    if rules.repeats == "merge":
        touches = [it for place, it in enumerate(touches) if names[place + 1 : place + 2] != [it.channel]]
    if rules.repeats == "first":
        touches = [it for place, it in enumerate(touches) if it.channel not in names[:place]]
    return touches[-rules.max_touches :] if rules.max_touches else touches


class Chain:
    def __init__(self, journeys, order):
        self.counts, self.revenue = Counter(), Counter()
        for it in (it for it in journeys if it.path):
            states = [it.path[max(0, end - order) : end] for end in range(len(it.path) + 1)]
            self.counts.update(pairwise([*states, CONVERSION if it.converted else NULL]))
            self.revenue[states[-1]] += it.revenue
        self.states = sorted({source for source, _ in self.counts} - {START})
        self.whole = self.expected(set())

    def expected(self, removed):
        """The chance of converting from the start, and the expected revenue."""
        place = {state: number for number, state in enumerate([START, *self.states])}
        visits = Counter()
        for (source, _), count in self.counts.items():
            visits[source] += count
        system, earned = np.eye(len(place)), np.zeros((len(place), 2))
        for (source, target), count in self.counts.items():
            if target == CONVERSION:
                earned[place[source]] = count / visits[source], self.revenue[source] / visits[source]
            elif target != NULL and target not in removed:
                system[place[source], place[target]] -= count / visits[source]
        return np.linalg.solve(system, earned)[0]

    def effect(self, removed):
        left = self.expected(set(removed))
        effects = np.array([1 - a / b if b else 0 for a, b in zip(left, self.whole, strict=True)])
        return effects * (effects > 1e-12)

    def ending_in(self, *channels):
        return [state for state in self.states if state[-1] in channels]

    def effects(self, model):
        channels = {state[-1] for state in self.states}
        if model == "markov":
            return {name: self.effect(self.ending_in(name)) for name in channels}
        return {name: np.mean([self.effect([it]) for it in self.ending_in(name)], 0) for name in channels}


def shapley(channels):
    """From the definition: one conversion is earned by the coalitions that have all its channels."""
    values, size = Counter(), len(channels)
    for name in channels:
        for count in range(size):
            for coalition in combinations(channels - {name}, count):
                gain = (channels <= {*coalition, name}) - (channels <= {*coalition})
                values[name] += gain * factorial(count) * factorial(size - count - 1) / factorial(size)
    return values


def split(journey, model, effects=None, half_life_days=7, position_weights=(0.4, 0.2, 0.4)):
    """Each channel's part of one conversion."""
    path = journey.path
    first, middle, last = position_weights
    if not path:
        return {"(unattributed)": 1.0}
    match model:
        case "first_touch":
            weights = [(path[0], 1)]
        case "last_touch":
            weights = [(path[-1], 1)]
        case "last_non_direct":
            weights = [(([name for name in path if name != "Direct"] or path)[-1], 1)]
        case "linear":
            weights = [(name, 1) for name in path]
        case "position_based" if len(path) < 3:
            weights = [(path[0], first), (path[-1], last)] if first + last else [(name, 1) for name in path]
        case "position_based":
            between = [(name, middle / (len(path) - 2)) for name in path[1:-1]]
            weights = [(path[0], first), *between, (path[-1], last)]
        case "time_decay":
            ages = [(journey.ended - time) / timedelta(1) for time in journey.times]
            weights = [(name, 2 ** (-age / half_life_days)) for name, age in zip(path, ages, strict=True)]
        case "shapley":
            weights = shapley(set(path)).items()
        case "markov_per_journey":
            weights = [(name, effects[name][0]) for name in set(path)]
    parts = Counter()
    for name, weight in weights:
        parts[name] += weight / sum(weight for _, weight in weights)
    return parts


def credit(journeys, model, chain, **settings):
    """Conversions and revenue for every channel on a path, and for what is unattributed."""
    totals = defaultdict(lambda: np.zeros(2), {name: np.zeros(2) for it in journeys for name in it.path})
    by_removal = model in ("markov", "markov_state_mean")
    effects = chain.effects(model if by_removal else "markov") if "markov" in model else None
    attributed = np.zeros(2)
    for journey in (it for it in journeys if it.converted):
        if by_removal and journey.path:
            attributed += (1, journey.revenue)
        else:
            for name, part in split(journey, model, effects, **settings).items():
                totals[name] += (part, part * journey.revenue)
    if by_removal:
        summed = sum(effects.values())
        for name, effect in effects.items():
            totals[name] += attributed * effect / np.where(summed > 0, summed, 1)
    return dict(totals)
