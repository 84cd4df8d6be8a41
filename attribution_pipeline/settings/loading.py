"""Settings from a TOML file and from overrides."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from attribution_pipeline.core.addresses import without_password
from attribution_pipeline.core.encodings import encoding_of
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings.forgotten import Forgotten
from attribution_pipeline.settings.sections import Settings


def load_settings(file: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The file's settings, then overrides given as `{"section.key": value}` or `{"section": {...}}`."""
    values = _read_toml(file) if file else {}
    for name, value in (overrides or {}).items():
        section, _, key = name.partition(".")
        if name == "sources":
            values[name] = value
            continue
        changes = {key: value} if key else value
        if not isinstance(changes, Mapping) or not isinstance(values.setdefault(section, {}), dict):
            raise InputError(
                f"Name a setting with its section, such as journeys.lookback_days, not {name!r}."
            )
        values[section] |= changes
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        # People count the entries of a list from 1.
        parts = (f"[{it + 1}]" if isinstance(it, int) else f".{it}" for it in problem["loc"])
        place = "".join(parts).removeprefix(".") or "settings"
        own = problem["type"] == "value_error"
        cause = (
            problem["ctx"]["error"]
            if own
            else f"{problem['msg']}, not {without_password(repr(problem['input']))}."
        )
        cause = "must be set." if problem["type"] == "missing" else cause
        raise InputError(f"{f'{file}: ' if file else ''}{place}: {cause}") from None
    return settings.forgetting(Forgotten.load(file.parent)) if file else settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`section.key=value` texts as overrides. A value that is not TOML is taken as text."""
    overrides = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Write --set as SECTION.KEY=VALUE, not {without_password(assignment)!r}.")
        try:
            overrides[name.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[name.strip()] = text.strip()
    return overrides


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding_of(file.read_bytes())).removeprefix("\ufeff")
        return tomllib.loads(text.replace("\u00a0", " "))  # Text copied from a page has no-break spaces.
    except UnicodeError:
        raise InputError(f"{file} is not a text file. Save the settings as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{file} is not valid TOML: {error}. Put text in straight quotes ("), and write paths with /.'
        ) from None
