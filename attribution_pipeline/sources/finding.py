"""Which files a list of names, folders and globs stands for."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from attribution_pipeline.core.errors import InputError

Role = Literal["events", "conversions", "spend", "experiments"]
ROLES: tuple[Role, ...] = get_args(Role)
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


@dataclass(frozen=True)
class FoundFiles:
    files: dict[Role, list[Path]]
    skipped: dict[str, str]
    """Why each other file or folder is not read, by its name."""


def find_inputs(
    patterns: Mapping[Role, Sequence[str | Path]], bases: Mapping[Role, Path], outside: Path | None = None
) -> FoundFiles:
    """Each role's files. One that another role's pattern finds is no event log, unless it is named as one."""
    listings = {role: list_inputs(patterns[role], bases[role]) for role in ROLES}
    files = {
        role: [it for it in listing.files if not (outside and it.is_relative_to(outside))]
        for role, listing in listings.items()
    }
    others = {path for role in ROLES[1:] for path in files[role]} - {
        bases["events"] / it for it in patterns["events"]
    }
    files["events"] = [path for path in files["events"] if path not in others]
    taken = {path for paths in files.values() for path in paths}
    skipped = (it for listing in listings.values() for it in listing.skipped.items())
    return FoundFiles(
        files,
        {
            path.name: reason
            for path, reason in skipped
            if path not in taken and not (outside and path.is_relative_to(outside))
        },
    )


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
