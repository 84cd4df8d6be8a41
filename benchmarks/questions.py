"""What goals, segments, identities and currencies add to a report with every default.

python benchmarks/questions.py [--events 10000000] [--repeats 3]
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import log_query
from measuring import ATTRIBUTION, heading, in_turns, row, run

from attribution_pipeline.core.sql import connect, literal

# Of the conversions, six in ten are signups, three are demos and one is a sale.
_LOG = """
SELECT
    user_id, timestamp, channel,
    CASE WHEN conversion = 0 THEN 'visit'
        ELSE ['purchase', 'demo', 'signup'][1 + least(2, (hash(timestamp, user_id) % 10 + 2) // 3)::INT]
    END AS event,
    revenue,
    ['US', 'DE', 'UK', 'FR', 'CA'][1 + floor(pow(hash(user_id) % 1000 / 1000, 2) * 5)::INT] AS country,
    if(revenue > 0, if(country IN ('DE', 'FR'), 'EUR', 'USD'), NULL) AS paid_in
FROM ({log})
"""
_MAP = (
    "SELECT DISTINCT user_id, hash(user_id) % {people} || '@x.example' AS email FROM log WHERE "
    "hash(user_id, 1) % 4 = 0"
)
_PLAIN = ["--set", "input.conversion_events=signup,demo,purchase"]
_GOALS = [part for name in ("signup", "demo", "purchase") for part in ("--set", f"goals.{name}={name}")]
_SEGMENTS = ["--segment", "country", "--segment", "customer"]


def write_inputs(folder: Path, events: int) -> None:
    with connect() as db:
        db.execute(f"CREATE TABLE log AS {_LOG.format(log=log_query(events))}")
        db.execute(f"COPY log TO {literal(folder / 'events.csv')}")
        db.execute(f"COPY ({_MAP.format(people=events // 20)}) TO {literal(folder / 'map.csv')}")
    (folder / "rates.csv").write_text("currency,rate\nUSD,1\nEUR,1.1\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        write_inputs(folder := Path(name), options.events)
        runs = {
            "Plain": _PLAIN,
            "Three goals": _GOALS,
            "Two segment columns": [*_PLAIN, *_SEGMENTS],
            "Three goals and two segment columns": [*_GOALS, *_SEGMENTS],
            "A map of a quarter of the ids": [*_PLAIN, "--identities", folder / "map.csv"],
            "Two currencies": [*_PLAIN, "--rates", folder / "rates.csv", "--set", "columns.currency=paid_in"],
        }
        report = [*ATTRIBUTION, "report", folder / "events.csv", "--format", "json"]
        costs = in_turns(options.repeats, *(partial(run, [*report, *it]) for it in runs.values()))
    heading(f"A report on {options.events:,} events", "Cost", "Against plain")
    for label, cost in zip(runs, costs, strict=True):
        row(label, cost, f"{cost.seconds / costs[0].seconds:.2f}x")


if __name__ == "__main__":
    main()
