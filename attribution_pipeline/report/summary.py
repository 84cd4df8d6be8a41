"""The answer in plain sentences, each computed from the credit table."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple
from unicodedata import bidirectional

from attribution_pipeline.analysis.cautions import FEW_CONVERSIONS
from attribution_pipeline.core.names import UNATTRIBUTED
from attribution_pipeline.core.text import listed
from attribution_pipeline.report.top_channels import Row, TopChannels
from attribution_pipeline.report.wording import amount, clipped, label, percent, rate
from attribution_pipeline.settings.sections import INCREMENTAL, TIME_TO_EVENT

_MANY_UNATTRIBUTED = 0.1
_WORTH_SAYING = 0.05
"""The smallest change from last touch that gets a sentence, as a part of the channel's credit."""
_MOST_NAMES, _ROOM_FOR_NAMES = 4, 60


class Point(NamedTuple):
    lead: str
    detail: str


def totals_line(board: TopChannels) -> str:
    totals = [f"{amount(board.total('conversions'))} conversions"]
    totals += [f"{name} {amount(board.total(name))}" for name in ("revenue", "spend") if board.total(name)]
    return ": ".join(filter(None, [board.window, ", ".join(totals)]))


def points(board: TopChannels, measure: str) -> list[Point]:
    if not board.total("conversions"):
        remedy = "Choose other days, or check that the input marks its conversions."
        return [Point("There are no conversions, so no channel has credit.", remedy)]
    rows = sorted(_named(board.channels.to_pylist()), key=lambda row: -row[measure])
    timed = {row["channel_key"]: row for row in board.of(TIME_TO_EVENT).to_pylist()}
    return [
        *_leader(board, rows, measure),
        *_against_last_touch(board, rows, measure),
        *(_timing(rows, timed, measure) if timed and board.headline == "markov" else ()),
        *(_returns(board, rows, timed) if "revenue" in board.measures else ()),
        *_unattributed(board, measure),
    ]


def _named(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        name = clipped(row["channel"], _ROOM_FOR_NAMES)
        # Isolated, or right-to-left names would swap places with their neighbours in a list.
        reversing = any(bidirectional(letter) in ("R", "AL") for letter in name)
        yield row | {"name": f"\u2068{name}\u2069" if reversing else name}


def _first_few(rows: list[Row]) -> list[Row]:
    lengths = accumulate(len(row["name"]) for row in rows[:_MOST_NAMES])
    return rows[: sum(length <= _ROOM_FOR_NAMES for length in lengths) or 1]


def _names(rows: list[Row]) -> str:
    names = [row["name"] for row in _first_few(rows)]
    return listed([*names, f"{len(rows) - len(names):,} more"] if len(rows) > len(names) else names)


def _leader(board: TopChannels, rows: list[Row], measure: str) -> Iterator[Point]:
    if not rows or not rows[0][measure]:
        return
    best, *others = rows
    share = f"{percent(best[measure] / board.total(measure))} of {measure}"
    detail = f"The {label(board.headline)} model gives it {share}."
    low = best[f"{measure}_low"] or best[measure] * (1 - 1e-9)
    if close := [row for row in others if (row[f"{measure}_high"] or row[measure]) >= low]:
        detail += f" It is not clearly ahead of {_names(close)}."
    if best["exceeds_touched"] and best[measure] > best[f"touched_{measure}"]:
        detail += " That is more than the journeys it touched earned."
    yield Point(f"{best['name']} gets the most credit.", detail)


def _against_last_touch(board: TopChannels, rows: list[Row], measure: str) -> Iterator[Point]:
    change, model = f"{measure}_vs_last_touch", label(board.headline)
    if not board.has(change):
        return
    tested = board.has(f"{change}_low")
    rows = [row for row in rows if abs(row[change]) >= _WORTH_SAYING * row[measure]]
    rows = sorted((row for row in rows if row["caution"] != FEW_CONVERSIONS), key=lambda it: -abs(it[change]))
    under = [row for row in rows if row[f"{change}_low" if tested else change] > 1e-9]
    over = [row for row in rows if row[f"{change}_high" if tested else change] < -1e-9]
    for verb, more, doubt, moved in (("under", "more", "less", under), ("over", "less", "more", over)):
        if not moved:
            continue
        named = _first_few(moved)
        changes = listed([amount(abs(row[change])) for row in named])
        whom = ("them" if named[1:] else "it") if named == moved else ("those" if named[1:] else "that one")
        more = "fewer" if (more, measure) == ("less", "conversions") else more
        detail = f"{model} gives {whom} {changes} {more} {measure}"
        detail += ", which is beyond chance." if tested else ". With no intervals, that may be chance."
        doubted = [row for row in named if row["verdict"] == f"timing suggests {doubt}"]
        if doubted and board.headline == "markov":
            detail += f" Timing does not back this{f' for {_names(doubted)}' * (doubted != moved)}."
        yield Point(f"Against {model}, last touch {verb}-credits {_names(moved)}.", detail)
    if not under and not over:
        detail = f"Any gap is under {_WORTH_SAYING:.0%}, or there are too few conversions to tell."
        yield Point(f"No channel's credit clearly differs between {model} and last touch.", detail)


def _timing(rows: list[Row], timed: dict[str, Row], measure: str) -> Iterator[Point]:
    def estimate(row: Row) -> float:
        return float(timed[row["channel_key"]][measure])

    rows = sorted(rows, key=lambda row: -abs(estimate(row) - row[measure]))
    for side, advice in (("less", " Test with a holdout before you move budget."), ("more", "")):
        if found := [row for row in rows if row["verdict"] == f"timing suggests {side}"]:
            first = found[0]
            yield Point(
                f"The timing of orders suggests {side} credit for {_names(found)}.",
                f"It puts {first['name']} at {amount(estimate(first))}, where Markov has "
                f"{amount(first[measure])}.{advice}",
            )


def _returns(board: TopChannels, rows: list[Row], timed: dict[str, Row]) -> Iterator[Point]:
    paid = [row for row in rows if row["roas"] is not None and row["caution"] != FEW_CONVERSIONS]
    if len(paid) < 2:
        return
    worst, *_, best = sorted(paid, key=lambda row: row["roas"])
    detail = f"That is by {label(board.headline)} credit."
    if timed and board.headline not in (TIME_TO_EVENT, INCREMENTAL):
        last = min(paid, key=lambda row: timed[row["channel_key"]]["roas"])
        detail += f" By timing, the lowest is {last['name']} at {rate(timed[last['channel_key']]['roas'])}."
    detail += " Move budget by the plan, not by these." * (INCREMENTAL in board.models)
    ends = [f"{rate(row['roas'])} for {row['name']}" for row in (worst, best)]
    yield Point(f"ROAS runs from {ends[0]} to {ends[1]}.", detail)


def _unattributed(board: TopChannels, measure: str) -> Iterator[Point]:
    row = board.by_model[board.headline].get(UNATTRIBUTED)
    if row and (share := row[measure] / board.total(measure)) >= _MANY_UNATTRIBUTED:
        yield Point(f"{percent(share)} of {measure} had no touch.", "No channel gets credit for that part.")
