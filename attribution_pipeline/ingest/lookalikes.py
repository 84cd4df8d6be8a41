"""Columns whose names suggest a role that their values rule out."""

import re

from attribution_pipeline.ingest.formats.sheet import Column
from attribution_pipeline.ingest.names import plain
from attribution_pipeline.ingest.platforms import Platform, platforms, words_for

SERVERS = ("server", "srv")
_APPS = {*SERVERS, "web", "browser", "client", "mobile", "mob", "app", "ios", "android", "desktop"}
_FLAGS = {"0", "1", "true", "false", "yes", "no"}
_CALLS = {"page", "screen", "track", "identify", "group", "alias"}


def _holds_only(column: Column, values: set[str]) -> bool:
    return bool(column.sample) and {it.lower() for it in column.sample} <= values


def is_flag(column: Column) -> bool:
    return column.kind == "boolean" or _holds_only(column, _FLAGS)


def names_the_app(column: Column) -> bool:
    """Trackers have a `channel` or `platform` that says what sent the event, not what brought the visitor."""
    return plain(column.name) in ("channel", "platform") and _holds_only(column, _APPS)


def names_the_call(column: Column) -> bool:
    """Trackers have a `type` that tells a page view or a login from a named event."""
    return plain(column.name) == "type" and _holds_only(column, _CALLS)


def describes_the_user(column: Column) -> bool:
    """A column named `email` or `customer` may say what kind of visitor this is, and not who."""
    is_so_named = plain(column.name) in ("email", "customer", "user")
    return is_so_named and (is_flag(column) or _holds_only(column, {"new", "returning", "existing"}))


def holds_full_names(column: Column) -> bool:
    return any(" " in it for it in column.sample)


def platform_of_networks(column: Column) -> Platform | None:
    """The ad platform whose networks the column lists."""
    values = {plain(it) for it in column.sample}
    listing = (it for it in platforms().values() if it.networks)
    return next((it for it in listing if any(re.fullmatch("|".join(it.networks), v) for v in values)), None)


def suits_a_bare_name(role: str, column: Column) -> bool:
    """A `name` can be an event's, an order's, a page's or a person's."""
    if role == "conversion_id":
        return bool(column.sample) and all(re.fullmatch(r"#\S*\d\S*", it) for it in column.sample)
    known = "|".join(map(words_for, ("conversion", "start", "browsing")))
    return any(it.islower() and re.fullmatch(f"pageview|{known}", plain(it)) for it in column.sample)
