"""What `attribution report` and `attribute()` are asked for, and where the answer comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.ingest import list_inputs
from attribution_pipeline.oneoff.analysis import Inputs, analyse
from attribution_pipeline.results.findings import Findings
from attribution_pipeline.settings import SETTINGS_FILE, load_settings


@dataclass(frozen=True)
class Request:
    """The first three hold frames, or names of files, folders and globs."""

    events: Sequence[object]
    conversions: Sequence[object]
    spend: Sequence[object]
    config: Path | None
    overrides: Mapping[str, Any]
    first: date | str | None
    last: date | str | None

    def findings(self, keep_journeys: bool) -> Findings:
        first, last = _day(self.first), _day(self.last)
        if project := self._project():
            from attribution_pipeline.pipeline.reports import range_findings

            return range_findings(project, self.overrides, first, last)
        if not (self.events or self.config):
            raise InputError("Name an event log, a path table or a project's folder.")
        settings = load_settings(self.config, self.overrides)
        base = self.config.parent if self.config else Path()
        skipped: dict[str, str] = {}
        inputs = Inputs(
            _found(self.events, settings.input.events, base, skipped),
            _found(self.conversions, settings.input.conversions, base, skipped),
            _found(self.spend, settings.input.spend, base, skipped),
            skipped,
        )
        return analyse(inputs, settings, first, last, keep_journeys)

    def _project(self) -> Path | None:
        names = [Path(item) for item in self.events if isinstance(item, str | PathLike)]
        project = next((name for name in names if (name / SETTINGS_FILE).is_file()), None)
        if project and (self.events[1:] or self.conversions or self.spend or self.config):
            raise InputError(
                f"{project} is a project, whose inputs are set in {SETTINGS_FILE}. Give it alone."
            )
        return project


def _found(
    given: Sequence[object], configured: Sequence[str], base: Path, skipped: dict[str, str]
) -> list[object]:
    items, base = (given, Path()) if given else (configured, base)
    names = [Path(item) for item in items if isinstance(item, str | PathLike)]
    listing = list_inputs(names, base.absolute())
    files = listing.files
    skipped |= {path.name: reason for path, reason in listing.skipped.items()}
    if names and not files:
        raise InputError(f"No data file matches {', '.join(map(str, names))}. Check the name and the folder.")
    return [*files, *(item for item in items if not isinstance(item, str | PathLike))]


def _day(day: date | str | None) -> date | None:
    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    try:
        return None if day is None else date.fromisoformat(str(day))
    except ValueError:
        raise InputError(f"{day!r} is not a date. Write it as YYYY-MM-DD, such as 2026-01-31.") from None
