"""How channels and paths are named and coloured, the same in every view of a report."""

from collections.abc import Sequence
from itertools import groupby, islice

from attribution_pipeline.core.text import printable
from attribution_pipeline.report.names import Names
from attribution_pipeline.report.top_channels import Record, is_channel
from attribution_pipeline.report.view.blocks import PINNED, Label, Name

COLOURS = 8
_IN_A_TABLE, _IN_A_CHART, _IN_A_PATH = 200, 40, 32
_RUNS_SHOWN = 10


class Labels:
    def __init__(self, names: Names, largest: Sequence[str]) -> None:
        self.names = names
        self._colours = {key: f"c{place}" for place, key in enumerate(largest[:COLOURS])}

    def name(self, name: str, key: str | None = None, width: int = _IN_A_TABLE) -> Name:
        short, whole = self.names.short(name, width), printable(name)
        return Name(short, whole * (short != whole), "" if key is None else self._colours.get(key, "c"))

    def in_chart(self, row: Record) -> Name:
        return self.name(row["channel"], row["channel_key"], _IN_A_CHART)

    def channel(self, row: Record, note: str = "") -> Label:
        name = self.name(row["channel"], row["channel_key"])
        return Label([name], note, "" if is_channel(row) else PINNED)

    def path(self, steps: Sequence[tuple[str, str]], width: int = _IN_A_PATH) -> Label:
        """Labels a path from its steps' names and keys.

        Adjacent repeats are one name, and a long path is cut.
        """
        runs = [(step, len([*run])) for step, run in islice(groupby(steps), _RUNS_SHOWN)]
        more = len(steps) - sum(times for _, times in runs)
        names = [self.name(*step, width)._replace(times=times) for step, times in runs]
        return Label(names, f"and {more:,} more" * bool(more))
