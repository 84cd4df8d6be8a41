"""The two steps from stored days of journeys to a window's paths, for the pipeline and the catalog alike."""

from attribution_pipeline.core.sql import statement


def continued_journeys(days: str) -> str:
    """The rows of the relation `days`, each with the day on which a later one continues it."""
    return f"({statement(__package__, 'continued_journeys', days=days)})"


def summed_paths(journeys: str, keys: str) -> str:
    """A row for each path, user group, segment and goal, and each value of the further `keys`."""
    return f"({statement(__package__, 'summed_paths', journeys=journeys, keys=keys)})"
