"""What `attribution report` and `attribute()` are asked for, and where the answer comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from attribution_pipeline.analysis.comparison import PREVIOUS, days_to_compare
from attribution_pipeline.analysis.credit import headline_of
from attribution_pipeline.analysis.results import Earlier, Results
from attribution_pipeline.core.addresses import is_url
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.oneoff.analysing import Inputs, analyse
from attribution_pipeline.remote.fetching import Downloads
from attribution_pipeline.settings import SETTINGS_FILE, Settings, load_settings
from attribution_pipeline.settings.sources import ROLES, Role, SourceEntry
from attribution_pipeline.sources.finding import FoundFiles, SourceData, entries_for


@dataclass(frozen=True)
class Request:
    inputs: Mapping[Role, Sequence[object]]
    """Frames, or names of files, folders and globs."""
    config: Path | None
    overrides: Mapping[str, Any]
    first: date | str | None
    last: date | str | None
    compare: str | None = None
    """Either "previous" or a first and a last day. A project defaults to the previous days."""

    def results(self, keep_journeys: bool) -> Results:
        with Downloads() as downloads:
            results = self._of_its_window(keep_journeys, downloads)
            if self.compare is not None:
                earlier = self._earlier(results, self.compare, downloads)
                return Results(results.analyses.values(), lambda: earlier)
        return (
            Results(results.analyses.values(), partial(self._previous, results))
            if self._project()
            else results
        )

    def _previous(self, results: Results) -> Earlier | None:
        """A project's default comparison, or None if the previous days were never built."""
        try:
            return self._earlier(results, PREVIOUS, Downloads())
        except InputError:
            return None

    def _earlier(self, results: Results, asked: str, downloads: Downloads) -> Earlier:
        if not (coverage := results.main.evidence.coverage):
            raise InputError(
                "A path table has no dates to compare. Leave out --compare, or give an event log."
            )
        window, days = coverage.window, days_to_compare(asked, coverage.window)
        if self.first is None and days.last < window.first:
            raise InputError(
                f"The window is all of the input from {window.first}, so no days come before it. Give its "
                f"first day, such as --from {window.first + timedelta(len(window) // 2)}."
            )
        # Only the headline model is compared, which spares the earlier window the slow timing model.
        overrides = {**self.overrides, "model.models": [headline_of(results.main.models)]}
        try:
            earlier = replace(self, overrides=overrides, first=days.first, last=days.last)._of_its_window(
                False, downloads
            )
        except InputError as error:
            raise InputError(f"Cannot compare with {days}. {error}", error.quoted) from None
        coverages = {goal: it.evidence.coverage for goal, it in earlier.analyses.items()}
        return Earlier(earlier.credit, earlier.segment_credit, coverages)

    def _of_its_window(self, keep_journeys: bool, downloads: Downloads) -> Results:
        first, last = _day(self.first), _day(self.last)
        if project := self._project():
            from attribution_pipeline.defs.assets import ASSETS
            from attribution_pipeline.pipeline.reports import range_results

            return range_results(project, ASSETS, self.overrides, first, last)
        if not (self.inputs["events"] or self.config or "sources" in self.overrides):
            raise InputError("Name an event log, a path table or a project's folder.")
        settings = load_settings(self.config, self.overrides)
        return analyse(self._inputs(settings, downloads), settings, first, last, keep_journeys)

    def _inputs(self, settings: Settings, downloads: Downloads) -> Inputs:
        """Files given for a role replace those in the settings, but keep their `[[sources]]` options."""
        base = (self.config.parent if self.config else Path()).absolute()
        given = [SourceEntry.plain(role, *names) for role in ROLES if (names := _names(self.inputs[role]))]
        entries = [(it, Path.cwd()) for it in given] + [
            (it, base) for it in settings.entries if not self.inputs[it.kind]
        ]
        found = downloads.find_inputs(entries, settings, base / "warehouse" if self.config else None)
        self._refuse_missing(entries, found)
        files = [
            SourceData(downloads.local(path), it)
            for path, entry in found.files
            for it in (entries_for(path, entry.kind, settings, base) if entry in given else [entry])
        ]
        frames = [
            SourceData(it, SourceEntry.plain(role))
            for role in ROLES
            for it in self.inputs[role]
            if not isinstance(it, str | PathLike)
        ]
        return Inputs([*files, *frames], found.skipped)

    def _refuse_missing(self, entries: Sequence[tuple[SourceEntry, Path]], found: FoundFiles) -> None:
        for role in ROLES:
            patterns = [name for entry, _ in entries if entry.kind == role for name in entry.places]
            # A project's other folders may still be empty.
            is_needed = role == "events" or (patterns and (self.inputs[role] or role == "conversions"))
            has_frames = len(self.inputs[role]) > len(_names(self.inputs[role]))
            if (
                is_needed
                and (patterns or not has_frames)
                and not any(it.entry.kind == role for it in found.files)
            ):
                names = ", ".join(patterns) or "input.events"
                raise InputError(f"No data file matches {names}. Check the name and the folder.")

    def _project(self) -> Path | None:
        project = next(
            (
                Path(it)
                for it in _names(self.inputs["events"])
                if not is_url(it) and Path(it, SETTINGS_FILE).is_file()
            ),
            None,
        )
        if project and (sum(map(len, self.inputs.values())) > 1 or self.config):
            raise InputError(
                f"{project} is a project, whose inputs are set in {SETTINGS_FILE}. Give it alone."
            )
        return project


def _names(items: Sequence[object]) -> list[str]:
    return [fspath(item) for item in items if isinstance(item, str | PathLike)]


def _day(day: date | str | None) -> date | None:
    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    try:
        return None if day is None else date.fromisoformat(str(day))
    except ValueError:
        raise InputError(f"{day!r} is not a date. Write it as YYYY-MM-DD, such as 2026-01-31.") from None
