"""A project with every default, against a one-off report on the same daily files.

python benchmarks/projects.py [EVENTS_A_DAY]
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import write_daily_logs
from measuring import ATTRIBUTION, heading, in_turns, row, run
from refreshes import next_day

DAYS, WINDOW_DAYS, REPEATS = 120, 30, 3


def megabytes(folder: Path) -> float:
    """A file that is linked twice counts once."""
    files = (it.stat() for it in folder.rglob("*") if it.is_file())
    return sum({it.st_ino: it.st_size for it in files}.values()) / 2**20


def main(events_a_day: int) -> None:
    with TemporaryDirectory() as scratch:
        logs = write_daily_logs(Path(scratch, "logs"), events_a_day, DAYS + REPEATS)
        (events := Path(scratch, "project", "events")).mkdir(parents=True)
        for file in logs[:DAYS]:
            (events / file.name).hardlink_to(file)
        project = events.parent
        (project / "attribution.toml").write_text(f"schedule.start = {logs[WINDOW_DAYS - 1].stem}\n")
        first = run([*ATTRIBUTION, "refresh", project])
        stored, read = megabytes(project / "warehouse"), megabytes(events)
        report, day = in_turns(
            REPEATS,
            partial(run, [*ATTRIBUTION, "report", events, "--out", Path(scratch, "report")]),
            partial(next_day, project, logs),
        )
    heading(f"{DAYS} days of {events_a_day:,} events", "Cost", "Against", "Ratio")
    for label, cost in (("The first refresh", first), ("One new day", day)):
        row(label, cost, f"a report: {report}", f"{cost.seconds / report.seconds:.2f}x")
    row("The warehouse", f"{stored:,.0f} MB", f"the CSV files: {read:,.0f} MB", f"{stored / read:.2f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
