"""Which files a list of names, folders and globs stands for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings.sources import Role, SourceEntry

_DATA = re.compile(
    r".*\.(csv|tsv|tab|psv|txt|jsonl|ndjson|json|xls[xmb]?|ods|parquet|pq|duckdb|ddb|zip|gz|gzip|bz2|zstd?)"
    # Warehouses number their shards and may give them no extension.
    r"|\d[^.]*|[^.]*([-_ ]\d[^.]*|\d)",
    re.IGNORECASE,
)
HIDDEN = re.compile(
    r"(\.|~\$|__MACOSX).*|thumbs\.db|desktop\.ini"
    # Spark and Hadoop leave these markers beside their output.
    r"|.*(\.crc|_success)|_(started|committed|(common_)?metadata)[^.]*",
    re.IGNORECASE,
)
DOCUMENT = re.compile(r"(readme|licen[cs]e|copying|notice|changelog)(\.(txt|md|pdf|html))?", re.IGNORECASE)
_REASONS = {
    r"(?i).*(\.(crdownload|download|part|partial|tmp)|~)": "an unfinished download or temporary file",
    r"(analytics_\d+[._])?(pseudonymous_)?users_\d{8}.*": "a GA4 table of users, not of events",
}
_GA4_TABLE = re.compile(r"(?P<property>.*)events_(?P<intraday>intraday_)?(?P<day>\d{8})")
_GA4_FOLDER = re.compile(rf"{_GA4_TABLE.pattern}.*|(events_?)?(daily|final|intraday|streaming)?")

Verdict = tuple[Path, str]
"""A path and why it is skipped. The reason is empty for a file to read."""


@dataclass(frozen=True)
class Listing:
    files: list[Path]
    """The data files, sorted and each once."""
    skipped: dict[Path, str]
    """Why each other file or folder is not read. Hidden files and markers are not listed."""


def list_inputs(patterns: Iterable[str | Path], base: Path) -> Listing:
    """Relative patterns start at `base`."""
    found = sorted(it for pattern in patterns for it in _matches(Path(pattern).expanduser(), base))
    taken = {path.resolve(): path for path, reason in reversed(found) if not reason}
    skipped = {path: reason for path, reason in found if reason and path.resolve() not in taken}
    superseded = dict.fromkeys(_superseded(taken.values()), "superseded by its day's final file")
    return Listing(sorted(taken.values() - superseded.keys()), dict(sorted((skipped | superseded).items())))


class SourceData(NamedTuple):
    data: Any
    """A file's path, or a frame."""
    entry: SourceEntry


@dataclass(frozen=True)
class FoundFiles:
    files: list[SourceData]
    """In the order of their paths. A file that two entries read in different ways is there twice."""
    skipped: dict[str, str]
    """Why each other file or folder is not read, by its name."""


def find_inputs(entries: Sequence[tuple[SourceEntry, Path]], outside: Path | None = None) -> FoundFiles:
    """Each entry comes with the folder that its relative patterns start at."""
    found: dict[tuple[Path, Role, str], SourceData] = {}
    skipped: dict[Path, str] = {}
    meant_as_events = set[Path]()
    for entry, base in entries:
        listing = list_inputs(entry.files, base)
        skipped |= listing.skipped
        for path in listing.files:
            found.setdefault((path.resolve(), entry.kind, entry.options), SourceData(path, entry))
        if entry.kind == "events":
            meant_as_events |= {*listing.files} if entry.where else {base / it for it in entry.files}
    # A wide pattern for events also finds the other inputs, and a short form the files of an entry.
    of_others = {path for path, kind, _ in found if kind != "events"}
    with_options = {(path, kind) for path, kind, options in found if options}
    files = [
        item
        for (path, kind, options), item in found.items()
        if (kind != "events" or path not in of_others or item.data in meant_as_events)
        and (options or (path, kind) not in with_options)
        and not (outside and item.data.is_relative_to(outside))
    ]
    taken = {it.data for it in files}
    return FoundFiles(
        sorted(files, key=lambda it: it.data),
        {
            path.name: reason
            for path, reason in skipped.items()
            if path not in taken and not (outside and path.is_relative_to(outside))
        },
    )


def entries_for(path: Path, kind: Role, entries: Sequence[SourceEntry], base: Path) -> list[SourceEntry]:
    """The ways in which a file of this name is read, whether or not it exists."""

    def covers(pattern: str) -> bool:
        whole = Path(glob.escape(str(base)), Path(pattern).expanduser())
        wanted = os.path.normpath(whole).replace("**/", "*")
        names = (Path(os.path.normpath(path)), *Path(os.path.normpath(path)).parents)
        return base / pattern == path or any(fnmatchcase(str(name), wanted) for name in names)

    own = {it.options: it for it in entries if it.kind == kind and it.options and any(map(covers, it.files))}
    return [*own.values()] or [SourceEntry.plain(kind)]


def _matches(pattern: Path, base: Path) -> Iterator[Verdict]:
    path = base / pattern
    if path.exists():
        yield from _walk(path) if path.is_dir() else [(path, "")]
        return
    if not glob.has_magic(str(pattern)):
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    fixed = [*map(glob.has_magic, pattern.parts)].index(True)
    for match in map(Path, glob.iglob(str(pattern), root_dir=base, recursive=True)):  # noqa: PTH207
        # A pattern that spells out part of the name, such as `*.dat`, vouches for the type.
        yield from _judge(base / match, match.parts[fixed:], any_type=bool(pattern.name.strip("*?.")))


def _walk(folder: Path) -> Iterator[Verdict]:
    for path in folder.iterdir():
        if not (path.is_symlink() and path.is_dir()):
            yield from _judge(path, [path.name])
        elif not HIDDEN.fullmatch(path.name):
            yield path, "a link to a folder"


def _judge(path: Path, names: Sequence[str], any_type: bool = False) -> Iterator[Verdict]:
    """`names` are the parts of the path that the user did not spell out."""
    if any(map(HIDDEN.fullmatch, names)):
        return
    if reasons := [why for it, why in _REASONS.items() for name in names if re.fullmatch(it, name)]:
        yield path, reasons[0]
    elif path.is_dir():
        yield from _walk(path)
    elif DOCUMENT.fullmatch(path.name) or not (any_type or _DATA.fullmatch(path.name)):
        yield path, "not a known type of data file"
    else:
        yield path, ""


def _superseded(files: Iterable[Path]) -> list[Path]:
    """GA4's intraday files whose day has a final file of the same property."""
    intraday, final = {}, set()
    for file in files:
        if table := next(filter(None, map(_GA4_TABLE.match, reversed(file.parts))), None):
            # A folder that is named after a table or its kind does not tell properties apart.
            folders = [it for it in file.absolute().parent.parts if not _GA4_FOLDER.fullmatch(it)]
            day = (*folders, table["property"], table["day"])
            if table["intraday"]:
                intraday[file] = day
            else:
                final.add(day)
    return [file for file, day in intraday.items() if day in final]
