"""Creates a new project's folder, with its settings and optionally with sample data."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from attribution_pipeline import sources
from attribution_pipeline.core.addresses import is_url, without_password
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window
from attribution_pipeline.events.log_files import data_window, log_inputs
from attribution_pipeline.events.strays import stray_days, usual_span
from attribution_pipeline.execution import open_engine
from attribution_pipeline.remote.fetching import Downloads
from attribution_pipeline.settings import SETTINGS_FILE, Settings, load_settings
from attribution_pipeline.settings.sources import ROLES, Role, SourceEntry
from attribution_pipeline.settings.template import settings_file
from attribution_pipeline.simulate import lift_test, simulate
from attribution_pipeline.sources.finding import SourceData

_DROP_FOLDERS: tuple[Role, ...] = ("events", "spend", "experiments")
_SAMPLE_USERS = 7_000
_SAMPLE_DAYS = Window(date(2026, 1, 1), date(2026, 3, 1))
_SAMPLE_NOTE = (
    "# This project's events, spend and lift test are simulated: no real shop or person is behind them.\n"
)


def create_project(
    folder: Path, sample: bool, inputs: Mapping[Role, Sequence[str]], overrides: Mapping[str, Any]
) -> Iterator[str]:
    """Creates the project, and yields lines for the user.

    `inputs` has each role's files, folders and globs. They are referred to, and not copied.
    """
    taken = [SETTINGS_FILE, *(_DROP_FOLDERS if sample else ())]
    if existing := next((folder / name for name in taken if (folder / name).exists()), None):
        raise InputError(f"{existing} already exists. Edit that project, or choose another folder.")
    settings = load_settings(None, overrides)
    chosen: dict[str, Any] = {
        f"input.{role}": [_pattern(it, folder) for it in inputs[role]]
        for role in ROLES
        if inputs[role] or role in (*_DROP_FOLDERS, "conversions")
    }
    for role in _DROP_FOLDERS:
        chosen[f"input.{role}"].append(role)
    hints: dict[str, str] = {}
    days = _SAMPLE_DAYS if sample else None
    if inputs["events"]:
        days, hints, remarks = _inspect(inputs, settings, folder)
        columns = ", ".join(f"{name.removeprefix('columns.')} = {column}" for name, column in hints.items())
        yield f"Found events from {days}, with {columns}."
        yield from remarks
    chosen |= {"input.timezone": settings.input.timezone, "schedule.start": _start(days, settings)}
    chosen |= {"schedule.end": _SAMPLE_DAYS.last} if sample else {}
    given = settings.model_dump(exclude_unset=True)
    chosen["sources"] = given.pop("sources", ())
    chosen |= {f"{section}.{key}": it for section, values in given.items() for key, it in values.items()}

    for role in _DROP_FOLDERS:
        (folder / role).mkdir(parents=True, exist_ok=True)
        (folder / role / ".gitkeep").touch()
    if sample:
        _write_sample(folder)
    ignored = folder / ".gitignore"
    with ignored.open("a", encoding="utf-8") as file:
        file.write("\n" * bool(file.tell()) + "warehouse/\n")
    (folder / SETTINGS_FILE).write_text(
        _SAMPLE_NOTE * sample + settings_file(chosen, hints), encoding="utf-8"
    )
    yield f"Wrote {folder / SETTINGS_FILE}."
    step = "Next" if days else f"Put event logs in {folder / 'events'}, then"
    yield f"{step}: attribution refresh {folder}"


def _pattern(name: str, folder: Path) -> str:
    """An input's path: relative inside the project and absolute outside it, so that the project can move."""
    if is_url(name):
        return name
    path, base = Path(name).expanduser().resolve(), folder.resolve()
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()


def _inspect(
    inputs: Mapping[Role, Sequence[str]], settings: Settings, folder: Path
) -> tuple[Window, dict[str, str], list[str]]:
    """Reads the input, and returns its days, the columns that were recognised, and notes on stray dates."""
    entries = [(SourceEntry.plain(role, *inputs[role]), Path.cwd()) for role in ROLES]
    entries += [(it, folder) for it in settings.sources]
    with Downloads() as downloads, open_engine(settings, heavy=False) as engine:
        listed = downloads.find_inputs(entries, settings)
        found = [SourceData(downloads.local(path), entry) for path, entry in listed.files]
        if not any(it.entry.kind == "events" for it in found):
            names = ", ".join(map(without_password, inputs["events"]))
            raise InputError(f"No data file matches {names}. Check the name and the folder.")
        _, files = engine.read(log_inputs(found, settings))
        others = [
            sources.read_table(engine.db, sources.open_source(data, settings, entry))[1]
            for data, entry in found
            if entry.kind in ("identities", "rates")
        ]
    sources.check_together([*(file.reading for file in files), *others], settings)
    hints = {f"columns.{role}": it for file in files[::-1] for role, it in file.reading.roles.items()}
    days = usual_span(files) or data_window(files)
    return days, hints, [*stray_days(files, days)]


def _start(days: Window | None, settings: Settings) -> date:
    """The last day of the first window that the data fills, or a year ago if there is no data yet."""
    today = date.today()
    if days is None:
        return today - timedelta(365)
    return min(days.first + timedelta(settings.schedule.window_days - 1), days.last, today - timedelta(2))


def _write_sample(folder: Path) -> None:
    def write(table: pa.Table, name: str) -> None:
        csv.write_csv(table, folder / name, csv.WriteOptions(quoting_style="none", quoting_header="none"))

    shop = simulate(users=_SAMPLE_USERS, days=len(_SAMPLE_DAYS), start=_SAMPLE_DAYS.first)
    events = shop.events.set_column(3, "conversion", shop.events["conversion"].cast(pa.int8()))
    week = pc.strftime(events["timestamp"], "%G-W%V")
    for name in pc.unique(week).to_pylist():
        write(events.filter(pc.equal(week, name)), f"events/simulated-{name}.csv")
    write(shop.spend, "spend/simulated.csv")
    test = lift_test("Paid Search", users=_SAMPLE_USERS, days=len(_SAMPLE_DAYS), start=_SAMPLE_DAYS.first)
    write(test, "experiments/simulated.csv")
