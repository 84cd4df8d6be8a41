"""Which files a list of names, folders and globs stands for."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from attribution_pipeline.core.addresses import is_url, without_password
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings import Settings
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
_NO_DATA = "not a known type of data file"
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
    taken = {os.path.realpath(path): path for path, reason in reversed(found) if not reason}
    skipped = {path: reason for path, reason in found if reason and os.path.realpath(path) not in taken}
    return _listing({*taken.values()}, skipped)


def list_objects(paths: Iterable[Path], pattern: Path) -> Listing:
    """Of the objects that a URL's path matches, or that lie under one that it does, as if they were files."""
    fixed = [*map(glob.has_magic, pattern.parts), True].index(True)
    reasons = {
        it: _reason_to_skip(it.parts[fixed:], _vouches_for_types(pattern) and it.match(pattern.name))
        if it.parts[fixed:]
        else ""
        for it in paths
    }
    return _listing(
        {it for it in reasons if reasons[it] == ""}, {it: why for it, why in reasons.items() if why}
    )


def _listing(taken: set[Path], skipped: dict[Path, str]) -> Listing:
    superseded = dict.fromkeys(_superseded(taken), "superseded by its day's final file")
    return Listing(sorted(taken - superseded.keys()), dict(sorted((skipped | superseded).items())))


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


def find_inputs(
    entries: Sequence[tuple[SourceEntry, Path]],
    outside: Path | None = None,
    remote: Callable[[SourceEntry, Path], Listing] = lambda *_: Listing([], {}),
) -> FoundFiles:
    """Each entry comes with the folder that its relative patterns start at. `remote` lists the rest."""
    found: dict[tuple[str, Role, str], SourceData] = {}
    skipped: dict[Path, str] = {}
    meant_as_events = set[Path]()
    for entry, base in entries:
        listing, fetched = (
            list_inputs((it for it in entry.files if not is_url(it)), base),
            remote(entry, base),
        )
        skipped |= listing.skipped | fetched.skipped
        paths = [*listing.files, *fetched.files]
        options = entry.options
        for path in paths:
            found.setdefault((os.path.realpath(path), entry.kind, options), SourceData(path, entry))
        if entry.kind == "events":
            meant_as_events |= {*paths} if entry.where else {base / it for it in entry.files}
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


def entries_for(path: Path, kind: Role, settings: Settings, base: Path) -> list[SourceEntry]:
    """The ways in which a file of this name is read, whether or not it exists."""

    def covers(pattern: str) -> bool:
        whole = Path(glob.escape(str(base)), Path(pattern).expanduser())
        wanted = os.path.normpath(whole).replace("**/", "*")
        names = (Path(os.path.normpath(path)), *Path(os.path.normpath(path)).parents)
        return base / pattern == path or any(fnmatchcase(str(name), wanted) for name in names)

    def patterns(entry: SourceEntry) -> list[str]:
        if not entry.database:
            return [*map(without_password, entry.files)]
        return [glob.escape(settings.name_of(entry)) + day for day in ("", " ????-??-??")]

    alike = (it for it in settings.sources if it.kind == kind and it.options)
    own = {it.options: it for it in alike if any(map(covers, patterns(it)))}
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
        yield from _judge(base / match, match.parts[fixed:], _vouches_for_types(pattern))


def _walk(folder: Path) -> Iterator[Verdict]:
    for path in folder.iterdir():
        if not (path.is_symlink() and path.is_dir()):
            yield from _judge(path, [path.name])
        elif not HIDDEN.fullmatch(path.name):
            yield path, "a link to a folder"


def _judge(path: Path, names: Sequence[str], any_type: bool = False) -> Iterator[Verdict]:
    """`names` are the parts of the path that the user did not spell out."""
    if (reason := _reason_to_skip(names, any_type)) in ("", _NO_DATA) and path.is_dir():
        yield from _walk(path)
    elif reason is not None:
        yield path, reason


def _reason_to_skip(names: Sequence[str], any_type: bool) -> str | None:
    """Empty for a file to read, and None for one that is passed over without a word."""
    if any(map(HIDDEN.fullmatch, names)):
        return None
    reasons = (why for it, why in _REASONS.items() for name in names if re.fullmatch(it, name))
    is_data = not DOCUMENT.fullmatch(names[-1]) and (any_type or _DATA.fullmatch(names[-1]))
    return next(reasons, "" if is_data else _NO_DATA)


def _vouches_for_types(pattern: Path) -> bool:
    """Whether a pattern admits unknown file types, by spelling out part of the name as `*.dat` does."""
    return bool(pattern.name.strip("*?."))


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
