"""What a file's name says of it, where its columns cannot."""

import re
from fnmatch import fnmatch
from pathlib import PurePath
from typing import NamedTuple

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.settings.base import unknown
from attribution_pipeline.settings.inputs import Input
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.platforms import ad_platform_in, platforms

NO_PLATFORM = "none"
_OF_ORDERS = {
    "orders",
    "sales",
    "payments",
    "revenue",
    "net",
    "with",
    "without",
    "and",
    "after",
    "before",
    "no",
}
_OTHER_PRODUCTS = re.compile(r"google.?(sheets?|analytics|drive)|meta.?data", re.IGNORECASE)


class NameHints(NamedTuple):
    set_platform: str | None
    """What `input.platforms` says, which outranks the file's columns."""
    ad_platform: str | None
    lists_refunds: bool
    lists_logins: bool


def hints_in(path: PurePath, settings: Input) -> NameHints:
    patterns = settings.platforms.items()
    chosen = next((key for it, key in patterns if path.match(it) or fnmatch(path.name, it)), None)
    if chosen not in (None, NO_PLATFORM, *platforms()):
        raise InputError(f"input.platforms: {unknown('platform', str(chosen), [*platforms(), NO_PLATFORM])}")
    name = _OTHER_PRODUCTS.sub("", path.name)
    # A folder counts only if it is named for the platform and nothing else.
    folder = re.sub("ads$", "", plain(path.parent.name))
    advertiser = ad_platform_in(name) or (ad_platform_in(folder) if folder.isalpha() else None)
    words = set(re.findall("[a-z]+", name.lower()))
    lists_refunds = bool(words & {"refund", "refunds", "returns"} and not words & _OF_ORDERS)
    return NameHints(chosen, advertiser, lists_refunds, "identifies" in words)
