"""A few rows whose dates lie far from all the others, as a device with a wrong clock writes them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from attribution_pipeline.core.window import Window, describe_days, runs
from attribution_pipeline.events.log_files import LogFile

_LONG_GAP = 90
_FEW_ROWS, _SMALL_PART = 2, 0.01


def usual_span(files: Sequence[LogFile]) -> Window | None:
    """From the first day to the last, less the few rows that a long gap parts from the rest."""
    rows = Counter[date]()
    for file in files:
        rows.update({day: file.days[day].rows for day in file.active_days})
    sizes = {run: sum(count for day, count in rows.items() if day in run) for run in runs([*rows], _LONG_GAP)}
    few = min(max(_FEW_ROWS, _SMALL_PART * rows.total()), max(sizes.values(), default=0) / 2)
    usual = [run for run, size in sizes.items() if size > few]
    return Window(usual[0].first, usual[-1].last) if usual else None


def stray_days(files: Sequence[LogFile], usual: Window) -> Iterator[str]:
    for file in files:
        if days := [day for day in file.active_days if day not in usual]:
            count = sum(file.days[day].rows for day in days)
            yield (
                f"{file.reading.name} has {count:,} row{'s' * (count > 1)} on {describe_days(days)}, far "
                f"from the other events ({usual}). No window ends on those days. Check the dates."
            )
