"""Simulated shops whose true channel effects are known. Importing the worlds alone needs no numpy."""

from typing import TYPE_CHECKING, Any

from attribution_pipeline.simulate.worlds import DEFAULT, WORLDS, World

if TYPE_CHECKING:
    from attribution_pipeline.simulate.exported import Simulation, lift_test, simulate

__all__ = ["DEFAULT", "WORLDS", "Simulation", "World", "lift_test", "simulate"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    from attribution_pipeline.simulate import exported

    return getattr(exported, name)
