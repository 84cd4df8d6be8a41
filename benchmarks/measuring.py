"""Wall time and peak memory of whole processes."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from compileall import compile_dir
from pathlib import Path
from statistics import median
from typing import NamedTuple

ATTRIBUTION = [sys.executable, "-m", "attribution_pipeline"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    """Empty if the process was stopped."""
    cpu_seconds: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def run(command: Sequence[object], most_seconds: float = 0) -> Cost:
    """Through a small launcher, because a process's peak memory starts at its parent's."""
    launcher = [sys.executable, "-S", __file__, str(most_seconds), *map(str, command)]
    environment = os.environ | {"DAGSTER_DISABLE_TELEMETRY": "1"}
    launched = subprocess.run(launcher, capture_output=True, text=True, env=environment)
    if launched.returncode:
        raise SystemExit(f"{command} failed:\n{launched.stderr}")
    return Cost(*json.loads(launched.stdout))


def _launch(most_seconds: float, command: list[str]) -> Cost:
    started = time.perf_counter()
    try:
        output = subprocess.check_output(command, text=True, timeout=most_seconds or None)
    except subprocess.TimeoutExpired:
        output = ""
    seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(seconds, used.ru_maxrss / 1024, output, used.ru_utime + used.ru_stime)


def in_turns(repeats: int, *contestants: Callable[[], Cost]) -> list[Cost]:
    """Each one's median. They take turns, so that a busy spell slows all alike."""
    rounds = [[contestant() for contestant in contestants] for _ in range(repeats)]
    return [
        Cost(median(it.seconds for it in costs), median(it.megabytes for it in costs), costs[0].output)
        for costs in zip(*rounds, strict=True)
    ]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


if __name__ == "__main__":
    print(json.dumps(_launch(float(sys.argv[1]), sys.argv[2:])))
else:
    # pip compiles the peers when it installs them, but not a checkout, which some machines never cache.
    compile_dir(Path(__file__).parents[1] / "attribution_pipeline", quiet=1)
