"""From the time on a zone's clocks to the instant."""

from datetime import datetime
from functools import cache
from itertools import groupby
from operator import itemgetter

from attribution_pipeline.core.sql import literal, scratch_database

OWN_OFFSET = "%z"
# Hours from UTC. CST, IST and BST each name several zones, so they are not read.
OFFSETS = {OWN_OFFSET: 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
OFFSETS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
OFFSETS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "SGT": 8, "HKT": 8, "KST": 9, "MSK": 3}


def instant(clock_time: str, zone: str, near_year: int | None = None) -> str:
    """SQL for the instant in a named zone. Times near the given year mostly skip the slow calendar lookup."""
    cases = [
        f"WHEN {clock_time} BETWEEN '{first}' AND '{last}' THEN {shifted(clock_time, offset)}"
        for first, last, offset in (_steady_spans(zone, near_year) if near_year else ())
    ]
    looked_up = f"timezone({literal(zone)}, {clock_time})"
    return f"CASE {' '.join(cases)} ELSE {looked_up} END" if cases else looked_up


def shifted(clock_time: str, offset_seconds: float) -> str:
    return f"make_timestamptz(epoch_us({clock_time}) - ({round(offset_seconds * 1e6)}))"


@cache
def _steady_spans(zone: str, year: int) -> list[tuple[datetime, datetime, float]]:
    """Runs of days without a clock change, those of this year first."""
    noon = f"TIMESTAMP '{year - 1}-01-01 12:00' + to_days(n::INTEGER)"
    offset = f"epoch(noon) - epoch(timezone({literal(zone)}, noon))"
    with scratch_database() as db:
        noons = db.execute(
            f"SELECT {noon} AS noon, {offset} FROM range(3 * 365) days(n) ORDER BY n"
        ).fetchall()
    runs = [([noon for noon, _ in run], offset) for offset, run in groupby(noons, itemgetter(1))]
    spans = [(run[0], run[-1], offset) for run, offset in runs]
    return sorted(spans, key=lambda span: not span[0].year <= year <= span[1].year)
