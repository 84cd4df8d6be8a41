"""How the cost grows with the events, the files and the channels, and what each part of a report adds.

python benchmarks/scale.py [parts] [limit] [files] [channels] [cluster] [coordinator] [--events 10000000]
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import FIRST_DAY, log_query, write_daily_logs, write_log
from measuring import ATTRIBUTION, Cost, heading, in_turns, row, run

from attribution_pipeline.core.sql import connect, literal
from attribution_pipeline.settings.sections import INCREMENTAL, MODELS, TIME_TO_EVENT


def parts(folder: Path, events: int) -> None:
    log, spend, tests = write_log(folder / "events.csv", events), folder / "spend.csv", folder / "tests.csv"
    with connect() as db:
        daily = f"SELECT timestamp::DATE AS date, channel, count(*) AS spend FROM {literal(log)}"
        db.execute(f"COPY ({daily} WHERE conversion = 0 GROUP BY ALL) TO {literal(spend)}")
        result = "sum(spend) / 100 AS incremental_conversions, sum(spend) / 500 AS standard_error"
        test = f'SELECT channel, min(date) AS start, max(date) AS "end", {result} FROM {literal(spend)}'
        db.execute(f"COPY ({test} GROUP BY ALL ORDER BY ALL LIMIT 3) TO {literal(tests)}")

    def command(*options: object, name: str = "report", without: tuple[str, ...] = ()) -> Callable[[], Cost]:
        models = ",".join(model for model in MODELS if model not in (*without, "markov_state_mean"))
        return partial(
            run, [*ATTRIBUTION, name, log, "--spend", spend, "--format", "json", "--models", models, *options]
        )

    timed = command(without=(INCREMENTAL,))
    pairs = {
        "Intervals": (command(), command("--no-intervals")),
        TIME_TO_EVENT: (timed, command(without=(INCREMENTAL, TIME_TO_EVENT))),
        "incremental, three tests and the plan": (command("--experiments", tests, name="plan"), timed),
    }
    heading(f"Part of a report on {events:,} events", "With", "Without", "Adds")
    for label, pair in pairs.items():
        whole, without = in_turns(3, *pair)
        row(label, whole, without, f"{whole.seconds / without.seconds - 1:.0%}")


def limit(folder: Path, events: int) -> None:
    def both(count: int) -> tuple[Cost, Cost]:
        project = folder / "project"
        project.mkdir()
        file = write_log(project / "events.parquet", count)
        last = FIRST_DAY.replace(day=30)
        settings = f'input.events = ["{file.name}"]\ncompute.memory_limit = "4GB"\nschedule.start = {last}\n'
        (project / "attribution.toml").write_text(settings)
        report = run([*ATTRIBUTION, "report", "--config", project / "attribution.toml", "--format", "json"])
        refresh = run([*ATTRIBUTION, "refresh", project])
        shutil.rmtree(project)
        return report, refresh

    heading('memory_limit = "4GB", every default', f"{events:,} events", f"{10 * events:,} events", "Time")
    for label, small, large in zip(("report", "refresh"), both(events), both(10 * events), strict=True):
        row(label, small, large, f"{large.seconds / small.seconds:.1f}x")


def files(folder: Path, events: int) -> None:
    one, many = write_log(folder / "events.csv", events // 10), folder / "many"
    with connect() as db:
        numbered = f"SELECT *, epoch(timestamp)::BIGINT // 1296 AS n FROM {literal(one)}"
        db.execute(f"COPY ({numbered}) TO {literal(many)} (FORMAT csv, PARTITION_BY n)")
    report = [*ATTRIBUTION, "report", "--out", folder / "report"]
    whole, spread = in_turns(5, *(partial(run, [*report, it]) for it in (one, many)))
    heading(f"{events // 10:,} events", "In one file", "In 2,000 files", "Ratio")
    row("report --out", whole, spread, f"{spread.seconds / whole.seconds:.2f}x")


def channels(folder: Path, events: int) -> None:
    logs = {count: folder / f"{count}.csv" for count in (900, 9000)}
    with connect() as db:
        for count, file in logs.items():
            channel = f"'c' || hash(timestamp, user_id) % {count} AS channel"
            db.execute(
                f"COPY (SELECT * REPLACE ({channel}) FROM ({log_query(100 * count)})) TO {literal(file)}"
            )
    heading("100 events a channel", "900 channels", "9,000 channels", "Ratio")
    for options in (["--out", folder / "report"], ["--format", "json"]):
        few, many = in_turns(
            3, *(partial(run, [*ATTRIBUTION, "report", it, *options]) for it in logs.values())
        )
        row(f"report {options[0]}", few, many, f"{many.seconds / few.seconds:.1f}x")


def cluster(folder: Path, events: int) -> None:
    from distributed import LocalCluster

    file = write_log(folder / "events.parquet", events)
    report = [*ATTRIBUTION, "report", file, "--models", "markov", "--format", "json"]
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers:
        spread = [*report, "--set", f"compute.dask_scheduler={workers.scheduler_address}"]
        costs = in_turns(3, partial(run, report), partial(run, spread))
    heading(f"markov on {events:,} events", "The command's process", "Per event")
    for label, cost in zip(("One process", "Two Dask workers of one thread"), costs, strict=True):
        row(label, cost, f"{cost.seconds / events * 1e6:.2f} µs")


def coordinator(folder: Path, events: int) -> None:
    from distributed import LocalCluster

    heading("A first refresh on two Dask workers", "Wall time", "The command's CPU time", "Its memory")
    for count in (events // 10, events):
        logs = write_daily_logs(folder / str(count) / "events", count // 40, 40)
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as workers:
            settings = (
                f'schedule.start = {logs[29].stem}\ncompute.dask_scheduler = "{workers.scheduler_address}"'
            )
            (folder / str(count) / "attribution.toml").write_text(settings)
            cost = run([*ATTRIBUTION, "refresh", folder / str(count)])
        row(
            f"{count:,} events",
            f"{cost.seconds:.0f} s",
            f"{cost.cpu_seconds:.1f} s",
            f"{cost.megabytes:,.0f} MB",
        )


def main() -> None:
    every = {it.__name__: it for it in (parts, limit, files, channels, cluster, coordinator)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*every])
    parser.add_argument("--events", type=int, default=10_000_000)
    options = parser.parse_args()
    for part in options.parts:
        with TemporaryDirectory() as folder:
            every[part](Path(folder), options.events)


if __name__ == "__main__":
    main()
