"""The channels, effects and spellings of a window, for the tables that split single conversions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from attribution_pipeline.core.arrays import Floats
from attribution_pipeline.core.window import Window
from attribution_pipeline.models.removal_shares import effects_of_table
from attribution_pipeline.pipeline.stored import Stored
from attribution_pipeline.pipeline.stored_analysis import StoredAnalysis, analysis_of_days


class Basis(NamedTuple):
    channels: Sequence[str]
    effects: Floats
    """Those of `markov`."""
    spellings: Mapping[str, str]


def splitting_basis(stored: Stored, window: Window) -> Basis:
    """From the window's stored effects, or from the journeys where it is not a scheduled one."""
    if not stored.has("removal_effects", window.last):
        analysis = analysis_of_days(stored, window, with_timing=False)
        return Basis(analysis.paths.channels, analysis.effects["markov"], analysis.evidence.spellings)
    removals = stored.window_rows("removal_effects", window.last)
    channels = sorted(set(removals["channel_key"].to_pylist()))
    return Basis(
        channels,
        effects_of_table(removals, channels)["markov"],
        StoredAnalysis(stored, window.last).spellings,
    )
