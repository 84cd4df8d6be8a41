"""One file or frame in, one typed table out. A reading depends only on that file and the settings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from attribution_pipeline.sources.agreement import check_together
    from attribution_pipeline.sources.events import read_events
    from attribution_pipeline.sources.opening import open_source
    from attribution_pipeline.sources.path_tables import read_paths
    from attribution_pipeline.sources.small_tables import read_table
    from attribution_pipeline.sources.source import Source

__all__ = [
    "Source",
    "check_together",
    "open_source",
    "read_events",
    "read_paths",
    "read_table",
]
_MODULES = {
    "Source": "source",
    "check_together": "agreement",
    "open_source": "opening",
    "read_events": "events",
    "read_paths": "path_tables",
    "read_table": "small_tables",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use, so that listing files does not load DuckDB."""
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
