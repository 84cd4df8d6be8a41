"""The channels, effects and spellings of a window, for the tables that split single conversions."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.window import Window
from attribution_pipeline.models.removal_shares import effects_of_table
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import StoredAnalysis, each_window


class Basis(NamedTuple):
    channels: Sequence[str]
    effects: Floats
    """The removal effects of `markov`."""
    spellings: Mapping[str, str]


def splitting_bases(stored: Stored, windows: list[Window]) -> Iterator[Basis]:
    """One for each window. A window whose effects are not stored is worked out anew."""
    others = [it for it in windows if not stored.has("removal_effects", it.last)]
    worked_out = each_window(stored, [it.last for it in others], _of_analysis, with_paths=True)
    for window in windows:
        channels, effects = next(worked_out) if window in others else _of_table(stored, window.last)
        yield Basis(
            channels,
            effects,
            stored.spellings(window) if window in others else StoredAnalysis(stored, window.last).spellings,
        )


def _of_analysis(analysis: Analysis) -> tuple[Sequence[str], Floats]:
    return analysis.paths.channels, analysis.effects["markov"]


def _of_table(stored: Stored, last: date) -> tuple[Sequence[str], Floats]:
    removals = stored.window_rows("removal_effects", last)
    channels = sorted(set(removals["channel_key"].to_pylist()))
    return channels, effects_of_table(removals, channels)["markov"]
