"""Where a row came from: its channel, or its source, medium, campaign, click id and referrer."""

from collections.abc import Mapping

from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import NO_ID, NULLS, is_yes, text
from attribution_pipeline.sources.platforms import click_ids, paid_click_ids, source_pattern

_HOST = r"^\s*(?:(?:[A-Za-z-]+:)?//(?:[^/?#@]*@)?)?([^/?#:\s]+\.[^/?#:\s]+)"
_USUAL_HOST = r"^https?://([\w.-]+)(?:[/?#]|$)"  # Needs no backtracking, so it is eight times as fast.
TAGS = ("source", "medium", "campaign")


def traffic_roles(source: Source) -> dict[str, Column]:
    roles = source.columns("channel", *TAGS)
    if "medium" not in roles and (combined := source.column("source_medium")):
        if combined.has_any(lambda value: "/" in value) or not combined.has_values():
            roles = {role: it for role, it in roles.items() if role != "source"} | {"source_medium": combined}
        else:
            roles.setdefault("channel", combined)
    if "channel" in roles or source.role == "spend":
        return roles
    roles |= source.columns("url", "referrer", "session_id")
    if "referrer" in roles:
        roles |= source.first_columns("ignore_referrer", "click_channel", "click_campaign")
    for kind in click_ids():
        if found := [source.known[kind]] if kind in source.known else source.named(kind):
            roles[kind] = found[0]
    # Beside a URL, "platform" is the device's and not an ad platform.
    if (
        roles.keys() & {"url", "referrer"}
        and "source" in roles
        and roles["source"].name.lower() == "platform"
    ):
        del roles["source"]
    if _is_lone_source(source, roles):
        return {role: it for role, it in roles.items() if role in TAGS} | {"channel": roles["source"]}
    if "campaign" in roles and roles.keys() <= {"campaign", "session_id"}:
        return {"channel": roles["campaign"], "campaign": roles["campaign"]}
    return {} if roles.keys() == {"session_id"} else roles


def _is_lone_source(source: Source, roles: Mapping[str, Column]) -> bool:
    """Whether the source is the channel. Grouped without a medium, "Google Ads" would count as organic."""
    if "source" not in roles or roles.keys() - {"source", "campaign", "session_id"}:
        return False
    has_pages = "session_id" in roles and source.fitting("event")
    return not has_pages and "utm" not in roles["source"].name.lower()


def traffic_columns(roles: Mapping[str, Column]) -> dict[str, str]:
    """SQL for each event column that these roles can fill. A column wins over the URL's own tag."""
    choices: dict[str, list[str]] = {tag: [text(roles[tag], NULLS)] if tag in roles else [] for tag in TAGS}
    if "source_medium" in roles:
        both = text(roles["source_medium"], NULLS)
        choices["source"].append(f"nullif(trim(regexp_replace({both}, '/[^/]*$', '')), '')")
        choices["medium"].append(f"nullif(trim(regexp_extract({both}, '/([^/]*)$', 1)), '')")
    choices["click_id"] = [
        f"CASE WHEN {text(roles[kind], NO_ID)} IS NOT NULL THEN '{kind}' END"
        for kind in click_ids()
        if kind in roles
    ]
    if "url" in roles:
        url = f"{roles['url'].sql}::VARCHAR"
        for tag in TAGS:
            choices[tag].append(_tag(url, f"utm_{tag}"))
        kind = f"regexp_extract({url}, '[?&#]({'|'.join(click_ids())})=[^&#]', 1)"
        choices["click_id"].append(f"CASE WHEN contains({url}, '=') THEN nullif({kind}, '') END")
        choices["site"] = [_host(url)]
        choices["has_url"] = [f"{url} <> ''"]
    if "referrer" in roles:
        choices["referrer"] = [_host(f"{roles['referrer'].sql}::VARCHAR")]
    if "ignore_referrer" in roles:
        choices["resumes_visit"] = [is_yes(roles["ignore_referrer"]), "false"]
        choices["referrer"] = [f"if({choices['resumes_visit'][0]}, NULL, {choices['referrer'][0]})"]
    if "session_id" in roles:
        choices["session_id"] = [text(roles["session_id"], (*NO_ID, "-1"))]
    if "channel" in roles:
        choices["channel"] = [text(roles["channel"])]
    columns = {name: f"coalesce({', '.join(sql)})" for name, sql in choices.items() if sql}
    return columns | _of_the_click(roles, columns)


def _of_the_click(roles: Mapping[str, Column], columns: Mapping[str, str]) -> dict[str, str]:
    """SQL for the channel and campaign that GA4 looked up for a click id, which carries no tags itself."""
    if not roles.keys() & {"click_channel", "click_campaign"}:
        return {}
    tagged = f"lower({columns['source']})"
    is_own = " ".join(
        f"WHEN '{kind}' THEN coalesce(regexp_matches({tagged}, {literal(source_pattern(platform))}), true)"
        for kind, platform in paid_click_ids().items()
    )

    def looked_up(role: str, unhelpful: str) -> str:
        value = roles[role].sql
        is_clicked = f"CASE {columns['click_id']} {is_own} END"
        return f"CASE WHEN {value} NOT SIMILAR TO '{unhelpful}' THEN if({is_clicked}, {value}, NULL) END"

    found = {}
    if "click_channel" in roles:
        found["channel"] = looked_up("click_channel", "Direct|Unassigned|Organic Search|Referral")
    if "click_campaign" in roles:
        found["campaign"] = f"coalesce({looked_up('click_campaign', '[(].*[)]')}, {columns['campaign']})"
    return found


def _tag(url: str, name: str) -> str:
    value = f"replace(regexp_extract({url}, '(?i)[?&#;]{name}=([^&#]*)', 1), '+', ' ')"
    decoded = f"coalesce(try(url_decode({value})), {value})"
    return f"CASE WHEN contains({url}, '=') THEN nullif(trim({decoded}), '') END"


def _host(url: str) -> str:
    """The host of a URL with a scheme, or of one that starts with a domain name."""
    usual, any_ = (f"nullif(regexp_extract({url}, '{it}', 1), '')" for it in (_USUAL_HOST, _HOST))
    return f"lower(coalesce({usual}, {any_}))"
