"""Object storage, and whatever else fsspec reaches: listing it afresh and downloading what is new."""

import errno
import glob
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

from attribution_pipeline.core.addresses import Address
from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.progress import track
from attribution_pipeline.remote.failures import (
    UnreachableError,
    cause_of,
    dropped,
    missing_extra,
    retrying,
)
from attribution_pipeline.remote.fetched import Copies, Copy, Fetched
from attribution_pipeline.sources.finding import Listing, list_objects

_S3, _WEB = ("s3", "s3a"), ("http", "https")
# A checksum outranks a time, since an upload of the same bytes changes only the time.
_CHECKSUMS = ("ETag", "etag", "md5Hash", "crc32c", "Content-MD5")
_TIMES = ("LastModified", "last_modified", "Last-Modified", "mtime", "updated", "modify", "created")
_FOR_DATABASES = "A database is read through [[sources]], with `database` and `table`."
_NO_ANSWER = ("EndpointConnectionError", "ConnectTimeoutError", "ReadTimeoutError", "ClientConnectorError")
_CUT_SHORT = ("Connection", "Payload", "Disconnected", "Incomplete", "Timeout", "HTTPClient", "Stream")


class Place(NamedTuple):
    """A path in one of fsspec's file systems."""

    address: Address
    system: Any
    path: str

    @property
    def is_local(self) -> bool:
        return self.address.scheme in ("", "file", "local")

    @property
    def is_s3(self) -> bool:
        return self.address.scheme in _S3

    @contextmanager
    def explaining(self, task: str, has_answered: bool = False) -> Iterator[None]:
        """Turns any failure into a message for the user. `task` completes "Cannot ..." in it."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise _explained(error, self.address, task, has_answered) from None


def place_of(address: Address, hint: str = _FOR_DATABASES) -> Place:
    """Opens the address's file system. `hint` ends the message if the URL names none."""
    import fsspec

    options: dict[str, Any] = {}
    if address.scheme in _S3:
        if urlsplit(address.url).password:
            raise InputError(
                f"{address} has a login. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
            )
        options = {"config_kwargs": {"retries": {"total_max_attempts": 1}}}
    try:
        system, path = fsspec.url_to_fs(
            address.url, skip_instance_cache=True, use_listings_cache=False, **options
        )
    except ImportError as error:
        if address.scheme in (*_S3, *_WEB):
            raise missing_extra(address, "s3") from None
        raise InputError(f"{address} needs another package: {cause_of(error, address)}.") from None
    except Exception as error:
        if address.scheme not in fsspec.available_protocols():
            raise InputError(f"{address} is not a URL of files, such as s3://bucket/folder. {hint}") from None
        raise _explained(error, address, "open", has_answered=False) from None
    if address.scheme in _S3:
        system.retries = 1  # We retry ourselves. With both, a silent server would take minutes.
    return Place(address, system, path)


def look_at_objects(address: Address) -> str:
    return _listed(place_of(address))[0].state


def fetch_objects(address: Address, copies: Copies) -> Fetched:
    place, downloaded = place_of(address), list[Copy]()

    def fetch() -> Fetched:
        listed, paths = _listed(place)
        needed = [it for it in listed.files if copies.needs(it)]
        for copy in track(needed, "Downloading", len(needed)):
            with copies.writing(copy) as draft:
                _download(place, paths[copy], copy, draft)
            downloaded.append(copy)
        news = f"{address}: downloaded {len(downloaded):,} of {len(listed.files):,} objects"
        return replace(listed, news=news if downloaded else "")

    return retrying(fetch)


def _listed(place: Place) -> tuple[Fetched, dict[Copy, str]]:
    """The objects that are to be read, and each one's path."""
    system, pattern = place.system, place.path.rstrip("/")
    is_pattern = glob.has_magic(pattern.partition("?")[0] if place.address.scheme in _WEB else pattern)
    with place.explaining("list"):
        if is_pattern:
            matches = system.glob(pattern, detail=True)
            if not matches and place.is_s3:
                system.ls(pattern.partition("/")[0])  # This raises if the bucket is missing.
        else:
            matches = {pattern: system.info(pattern)}
        found: dict[str, Mapping[str, Any]] = {}
        for path, facts in matches.items():
            found |= system.find(path, detail=True) if facts["type"] == "directory" else {path: facts}
    # Some tools mark a folder with an empty object of its name.
    paths = {Path(it): it for it, facts in found.items() if facts["type"] == "file" and not it.endswith("/")}
    listing = list_objects(paths, Path(pattern)) if [*paths.values()] != [pattern] else Listing([*paths], {})
    taken = [paths[it] for it in listing.files]
    copies = {_copy(place, path, found[path]): path for path in taken}
    reasons = {path.name: reason for path, reason in listing.skipped.items()}
    state = digest([it.name for it in copies], [_version(found[it]) for it in taken], reasons)
    return Fetched([*copies], skipped=reasons, state=state), copies


def _copy(place: Place, path: str, facts: Mapping[str, Any]) -> Copy:
    """The copy that stands for an object. One with no checksum or time counts as new at each listing."""
    url = place.system.unstrip_protocol(path)
    name = str(Address(url.partition("?")[0] if place.address.scheme in _WEB else url))
    return Copy(name, digest(name, _version(facts) or uuid4()))


def _version(facts: Mapping[str, Any]) -> list[object]:
    marks = [facts[name] for name in (*_CHECKSUMS, *_TIMES) if facts.get(name)]
    return [str(marks[0]).strip('"'), facts.get("size")] if marks else []


def _download(place: Place, path: str, copy: Copy, target: Path) -> None:
    with place.explaining(f"download {copy.name} from", has_answered=True):
        try:
            before = place.system.info(path)
            place.system.get_file(path, str(target))
            after = place.system.info(path)
        except FileNotFoundError:
            raise dropped(place.address, f"{copy.name} was deleted while it was being read") from None
    # A large object comes in parts, which must all be of one version.
    if _version(before) != _version(after):
        raise dropped(place.address, f"{copy.name} changed while it was being read")
    if place.address.scheme not in _WEB and target.stat().st_size != after["size"]:
        raise dropped(place.address, f"only a part of {copy.name} arrived")


def _explained(error: Exception, address: Address, task: str, has_answered: bool) -> InputError:
    if isinstance(behind := error.__cause__, Exception) and type(behind).__name__ in _NO_ANSWER:
        error = behind  # Over HTTP, every failure reads as a missing file.
    kind, cause = type(error).__name__, cause_of(error, address)
    if kind in _NO_ANSWER and not has_answered:
        return UnreachableError(
            f"Cannot connect to {address}: {cause}. Check the network and the endpoint"
            f"{' (AWS_ENDPOINT_URL)' * (address.scheme in _S3)}."
        )
    is_busy = isinstance(error, OSError) and error.errno in (
        errno.EBUSY,
        getattr(errno, "EREMOTEIO", errno.EIO),
    )
    if is_busy or any(word in kind for word in _CUT_SHORT):
        return dropped(address, cause)
    if isinstance(error, FileNotFoundError):
        return InputError(f"{address} does not exist. Check the bucket and the name.")
    if address.scheme in _S3 and (isinstance(error, PermissionError) or "Credential" in kind):
        return InputError(
            f"Cannot {task} {address}: {cause}. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_PROFILE, and what that user may do."
        )
    return InputError(f"Cannot {task} {address}: {cause}. Check the URL, the permissions and the free space.")
