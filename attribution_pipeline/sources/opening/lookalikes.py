"""Columns whose names suggest a role that their values rule out."""

import re
from typing import TYPE_CHECKING

from attribution_pipeline.sources.column_names import describes_users, is_property, plain, ranks_of
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.platforms import Platform, ad_platform_in, platforms, words_for

if TYPE_CHECKING:
    from attribution_pipeline.sources.opening.source import Source

SERVERS = "(?i)^(server|srv)$|[-.](node|python|ruby|java|go|php|net|dotnet)$"
"""What trackers call a server, or their libraries for one."""
_APPS = {"server", "srv", "web", "browser", "client", "mobile", "mob", "app", "ios", "android", "desktop"}
_FLAGS = {"0", "1", "true", "false", "yes", "no"}
_CALLS = {"page", "screen", "track", "identify", "group", "alias"}


def suits(source: "Source", role: str, column: Column) -> bool:
    """Whether a column whose name fits the role can really have it."""
    if source.role == "events" and is_property(column.name) and not _suits_a_property(source, role, column):
        return False
    if role == "currency" and ranks_of(column.name)[role] >= 1:
        return holds_currencies(column)
    if plain(column.name).endswith("name") and plain(column.name.rpartition(".")[2]) == "name":
        is_bare = role in ("event", "conversion_id")
        return not is_bare or (column.name.lower() == "name" and _suits_a_bare_name(role, column))
    if role == "source" and source.role == "spend":
        is_own_network = source.platform and "network" in plain(column.name)
        return not (is_own_network or platform_of_networks(column))
    if role == "source" or (role == "channel" and (source.fitting("medium") or source.fitting("url"))):
        return not _names_the_app(column)
    if role == "email" or (role == "user_id" and source.fitting("device_id")):
        return not _describes_the_user(column)
    if role == "user_id" and source.fitting("email"):
        return not _holds_full_names(column)
    return True


def _suits_a_property(source: "Source", role: str, column: Column) -> bool:
    """A property can be anything: a chat's channel, a button's source, an invitee's address."""
    if role == "channel" or (role == "source" and "utm" not in column.name.lower()):
        is_tagged = any("utm" in it.name.lower() for it in source.header) or any(
            it.has_any(lambda value: "utm_" in value) for it in source.header
        )
        return not is_tagged or (role == "source" and bool(source.fitting("medium")))
    if role == "conversion":
        return not source.fitting("event")
    return role != "email" or describes_users(column.name)


def _holds_only(column: Column, values: set[str]) -> bool:
    return column.has_only(lambda it: it.lower() in values)


def _is_flag(column: Column) -> bool:
    return column.kind == "boolean" or _holds_only(column, _FLAGS)


def _names_the_app(column: Column) -> bool:
    """Trackers have a `channel` or `platform` that says what sent the event, not what brought the visitor."""
    return plain(column.name) in ("channel", "platform") and _holds_only(column, _APPS)


def names_the_sender(column: Column) -> bool:
    return _names_the_app(column) or bool(
        re.fullmatch("contextlibraryname|(properties)?lib", plain(column.name))
    )


def names_the_call(column: Column) -> bool:
    """Trackers have a `type` that tells a page view or a login from a named event."""
    return plain(column.name) == "type" and _holds_only(column, _CALLS)


def _describes_the_user(column: Column) -> bool:
    """A column named `email` or `customer` may say what kind of visitor this is, and not who."""
    is_so_named = plain(column.name) in ("email", "customer", "user")
    return is_so_named and (_is_flag(column) or _holds_only(column, {"new", "returning", "existing"}))


def holds_currencies(column: Column) -> bool:
    return column.kind == "text" and not column.has_any(lambda it: not re.fullmatch("[A-Za-z]{3}", it))


def _holds_full_names(column: Column) -> bool:
    return column.has_any(lambda it: " " in it)


def platform_of_networks(column: Column) -> Platform | None:
    """The ad platform whose networks the column lists, if it lists nothing else."""
    if not re.search("network|placement|platform", plain(column.name)):
        return None
    values = {it for it in column.sample() if plain(it) not in ("", "unknown", "mixed", "other")}
    for platform in (it for it in platforms().values() if it.networks):
        networks = {it for it in values if re.fullmatch("|".join(platform.networks), plain(it))}
        if networks and all(ad_platform_in(it) == platform.key for it in values - networks):
            return platform
    return None


def lists_several_payees(column: Column) -> bool:
    """Whether a sheet of spend is broken down by channel or platform, as no platform's own export is."""
    ranks = ranks_of(column.name)
    if "source" in ranks:
        return len({ad_platform_in(it) for it in column.sample()} - {None}) > 1
    return "channel" in ranks and len(set(column.sample())) > 1


def _suits_a_bare_name(role: str, column: Column) -> bool:
    """A `name` can be an event's, an order's, a page's or a person's."""
    if role == "conversion_id":
        return column.has_only(re.compile(r"#\S*\d\S*").fullmatch)
    known = "|".join(map(words_for, ("conversion", "start", "browsing")))
    return column.has_any(lambda it: it.islower() and re.fullmatch(f"pageview|{known}", plain(it)))
