"""The manual's two recipes and a log with a lift test, through each interface, with every default.

python benchmarks/features.py [USERS...]
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import ATTRIBUTION, heading, row, run

RECIPES = Path(__file__).parents[1] / "docs" / "recipes.md"
DAYS, FIRST_END, SECOND_MONTH = 60, "2026-01-30", "2026-01-31"
_TESTED = """
publish.to = "published"
input = { events = "events.csv", spend = "spend.csv", experiments = "tests.csv" }
"""
_TEST = "channel,start,end,incremental_conversions,standard_error\nEmail,2026-01-05,2026-01-25,{},{}\n"


def write_project(folder: Path, exports: str, users: int) -> Path:
    run([*ATTRIBUTION, "simulate", folder, "--exports", exports, "--users", users, "--days", DAYS])
    recipes = dict(re.findall(r"(?s)```toml\n# (\w+)/attribution.toml\n(.*?)```", RECIPES.read_text()))
    (folder / "tests.csv").write_text(_TEST.format(users / 300, users / 1000))
    settings = folder / "attribution.toml"
    settings.write_text(f"schedule.start = {FIRST_END}\n{recipes.get(exports, _TESTED)}")
    return settings


def main(sizes: list[int]) -> None:
    heading("Input", "attribute()", "report --out --compare", "plan", "First refresh", "Idle refresh")
    for users in sizes:
        for exports in ("joined", "shop", "b2b"):
            with TemporaryDirectory() as name:
                settings = write_project(folder := Path(name), exports, users)
                events = sum(1 for _ in next(folder.glob("[ev]*ts.csv")).open()) - 1
                compared = ["--from", SECOND_MONTH, "--compare", "previous", "--out", folder / "report"]
                commands = [
                    [
                        sys.executable,
                        "-c",
                        f"import attribution_pipeline as it; it.attribute(config={str(settings)!r})",
                    ],
                    [*ATTRIBUTION, "report", "--config", settings, *compared],
                    [*ATTRIBUTION, "plan", "--config", settings],
                    *[[*ATTRIBUTION, "refresh", folder]] * 2,
                ]
                row(f"{exports}, {events:,} events", *(f"{run(it).seconds:.1f} s" for it in commands))


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [6_000, 1_000_000])
