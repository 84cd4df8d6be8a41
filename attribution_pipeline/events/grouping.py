"""The channel that a touch or a sum of spend belongs to."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.events.log import with_all_columns
from attribution_pipeline.settings.sections import ChannelRule, Channels
from attribution_pipeline.sources.parsers.cells import fits
from attribution_pipeline.sources.platforms import paid_click_ids, platforms, sites, source_pattern

ORIGIN_COLUMNS = (
    "channel",
    "source",
    "medium",
    "campaign",
    "click_id",
    "referrer",
    "site",
    "resumes_visit",
    "detail",
)

_COUNTRY = r"(\.[a-z]{2,3}){0,2}"
_PATTERNS = {
    "placeholder": r"^(\((direct|none|not set)\)|direct|none|null)$",
    "paid": r".*cp.*|ppc|retargeting|paid.*",
    "display": r"display|banner|expandable|interstitial|cpm",
}
_RULE_SUBJECTS = {
    "channel": "default_channel",
    "source": "from_source",
    "medium": "from_medium",
    "campaign": "from_campaign",
}


def named_origins(origins: str, kept: str, channels: Channels) -> str:
    """SQL for the `kept` columns of a relation of origins, plus `name`, `platform` and `has_source`."""
    payment = sites()["payment"].split() if channels.payment_domains is None else channels.payment_domains
    return statement(
        __package__,
        "grouping",
        origins=origins,
        kept=kept,
        name=_name(channels),
        own_domains=_any_domain(channels.own_domains),
        payment_domains=_any_domain(payment),
        **_knowledge(),
    )


def platform_of(source: str) -> str:
    """SQL for the key of the ad platform that a source names."""
    advertisers = (it for it in platforms().values() if it.sources)
    cases = (
        f"WHEN regexp_matches(lower({source}), {literal(source_pattern(it))}) THEN '{it.key}'"
        for it in advertisers
    )
    return f"CASE {' '.join(cases)} END"


@cache
def _knowledge() -> dict[str, str]:
    """What is known of sites, apps and click ids, as parts of the SQL."""
    clicks = [(kind, it.key, it.source, it.click_ids[kind]) for kind, it in paid_click_ids().items()]
    patterns = {kind: "|".join(it).replace("{country}", _COUNTRY) for kind, it in sites()["patterns"].items()}
    kinds = [
        f"WHEN regexp_full_match(from_source, {literal(it)}) THEN '{kind}'" for kind, it in patterns.items()
    ]
    return {name: literal(pattern) for name, pattern in _PATTERNS.items()} | {
        "clicks": _values(clicks),
        "apps": _values(sites()["apps"].items()),
        "listed": _values((kind, " ".join(hosts.split())) for kind, hosts in sites()["listed"].items()),
        "kind_by_pattern": f"CASE {' '.join(kinds)} END",
        "tag_platform": platform_of("tag_source"),
    }


def _values(rows: Iterable[Sequence[str]]) -> str:
    return f"(VALUES {', '.join(f'({literal(tuple(row))[1:-1]})' for row in rows)})"


def _any_domain(domains: Sequence[str]) -> str:
    choices = "|".join(re.escape(domain.lower().removeprefix("www.")) for domain in domains)
    return literal(rf"(.+\.)?({choices})") if choices else "NULL"


def apply_rules(db: Database, names: Sequence[str], channels: Channels) -> list[str]:
    """Bare channel names, such as a path table's steps, after the user's rules."""
    listed = (
        f"(SELECT trim(it) AS channel, n FROM unnest({literal([*names])}::TEXT[]) WITH ORDINALITY t(it, n))"
    )
    named = named_origins(with_all_columns(listed, ["channel"], "n"), "n", channels)
    return [name for (name,) in db.execute(f"SELECT name FROM ({named}) ORDER BY n").fetchall()]


def _name(channels: Channels) -> str:
    level = channels.by.strip().lower()
    if level == "channel":
        rules = " ".join(f"WHEN {_matches(rule)} THEN {literal(rule.name)}" for rule in channels.rules)
        return f"CASE {rules} ELSE default_channel END" if rules else "default_channel"
    if level in ("source", "medium"):
        blank = "(direct)" if level == "source" else "(none)"
        return f"coalesce(nullif(from_{level}, ''), '{blank}')"
    return f"coalesce({'campaign' if level == 'campaign' else 'detail'}, '(not set)')"


def _matches(rule: ChannelRule) -> str:
    return " AND ".join(
        fits(subject, (it.strip().removeprefix("www.") for it in patterns))
        for field, subject in _RULE_SUBJECTS.items()
        if (patterns := getattr(rule, field))
    )
