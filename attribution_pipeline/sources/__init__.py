"""Files or frames in, typed tables out. A reading depends only on its own file and the settings.

A file is listed by `finding`, opened by `formats` and `opening`, and put into a table by `loading` and
`parsers`. The reader of its kind, in `logs`, `small_tables` or `path_tables`, then yields the columns in
`tables`, and `checks` compares it with the other files. `lockstep` lets similar files share those steps.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from attribution_pipeline.sources.checks.agreement import check_together
    from attribution_pipeline.sources.logs.events import read_events
    from attribution_pipeline.sources.opening.sheets import open_source
    from attribution_pipeline.sources.opening.source import Source
    from attribution_pipeline.sources.path_tables.reading import read_paths
    from attribution_pipeline.sources.small_tables.readers import read_table

__all__ = [
    "Source",
    "check_together",
    "open_source",
    "read_events",
    "read_paths",
    "read_table",
]
_MODULES = {
    "Source": "opening.source",
    "check_together": "checks.agreement",
    "open_source": "opening.sheets",
    "read_events": "logs.events",
    "read_paths": "path_tables.reading",
    "read_table": "small_tables.readers",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use, so that listing files does not load DuckDB."""
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
