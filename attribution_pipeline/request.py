"""What `attribution report` and `attribute()` are asked for, and where the answer comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.oneoff.analysing import Inputs, analyse
from attribution_pipeline.settings import SETTINGS_FILE, Settings, load_settings
from attribution_pipeline.sources.finding import ROLES, Role, find_inputs


@dataclass(frozen=True)
class Request:
    inputs: Mapping[Role, Sequence[object]]
    """Frames, or names of files, folders and globs."""
    config: Path | None
    overrides: Mapping[str, Any]
    first: date | str | None
    last: date | str | None

    def analysis(self, keep_journeys: bool) -> Analysis:
        first, last = _day(self.first), _day(self.last)
        if project := self._project():
            from attribution_pipeline.defs.assets import ASSETS
            from attribution_pipeline.pipeline.reports import range_analysis

            return range_analysis(project, ASSETS, self.overrides, first, last)
        if not (self.inputs["events"] or self.config):
            raise InputError("Name an event log, a path table or a project's folder.")
        settings = load_settings(self.config, self.overrides)
        return analyse(self._inputs(settings), settings, first, last, keep_journeys)

    def _inputs(self, settings: Settings) -> Inputs:
        """What is given for a role stands in for what the settings name."""
        base = (self.config.parent if self.config else Path()).absolute()
        names = {
            role: _names(self.inputs[role]) if self.inputs[role] else getattr(settings.input, role)
            for role in ROLES
        }
        found = find_inputs(
            names,
            {role: Path.cwd() if self.inputs[role] else base for role in ROLES},
            base / "warehouse" if self.config else None,
        )
        for role in ROLES:
            # A project's folders for spend and for tests may still be empty.
            if (
                names[role]
                and not found.files[role]
                and (self.inputs[role] or role in ("events", "conversions"))
            ):
                raise InputError(
                    f"No data file matches {', '.join(map(str, names[role]))}. Check the name and the folder."
                )
        frames = {
            role: [it for it in self.inputs[role] if not isinstance(it, str | PathLike)] for role in ROLES
        }
        return Inputs({role: [*found.files[role], *frames[role]] for role in ROLES}, found.skipped)

    def _project(self) -> Path | None:
        project = next(
            (name for name in _names(self.inputs["events"]) if (name / SETTINGS_FILE).is_file()), None
        )
        if project and (sum(map(len, self.inputs.values())) > 1 or self.config):
            raise InputError(
                f"{project} is a project, whose inputs are set in {SETTINGS_FILE}. Give it alone."
            )
        return project


def _names(items: Sequence[object]) -> list[Path]:
    return [Path(item) for item in items if isinstance(item, str | PathLike)]


def _day(day: date | str | None) -> date | None:
    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    try:
        return None if day is None else date.fromisoformat(str(day))
    except ValueError:
        raise InputError(f"{day!r} is not a date. Write it as YYYY-MM-DD, such as 2026-01-31.") from None
