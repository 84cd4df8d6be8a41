"""What is known of each shop, CRM, ad platform and tracker: one TOML file each, with the keys of `Platform`.

Names of columns, events and statuses are regular expressions. Each must match a whole name, reduced to its
letters and digits in lower case.
"""

import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

Kind = Literal["orders", "deals", "spend", "events"]
Meaning = Literal[
    "conversion", "refund", "refunded", "cancelled", "visit", "start", "impression", "background", "browsing"
]


@dataclass(frozen=True)
class Platform:
    key: str
    """The name of its file."""
    name: str
    exports: Kind
    signs: Sequence[Sequence[str]] = ()
    """A file is its export if it has all the columns of one of these sets."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Its columns for a role, best first. They outrank the usual names."""
    ignored: Sequence[str] = ()
    """Its columns that do not mean what their names usually do."""
    units: Mapping[str, int] = field(default_factory=dict)
    """Its columns of amounts that are in parts of a unit, and how many parts make one."""
    words: Mapping[Meaning, Sequence[str]] = field(default_factory=dict)
    """Its events and statuses, by meaning. They are understood in every file."""
    source: str = ""
    """The source that an ad platform's spend is grouped under."""
    sources: Sequence[str] = ()
    """The words that stand for an ad platform in a source, a channel or a file's name."""
    click_ids: Mapping[str, str] = field(default_factory=dict)
    """The URL parameters that mark a paid click on its ads, each with the medium that it implies."""
    networks: Sequence[str] = ()
    """What its reports call the places where ads ran."""
    campaign_types: Mapping[str, str] = field(default_factory=dict)
    """The channel of each type of campaign."""

    def wrote(self, columns: Collection[str]) -> bool:
        return any(
            all(any(re.fullmatch(sign, it) for it in columns) for sign in signs) for signs in self.signs
        )


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@cache
def platforms() -> dict[str, Platform]:
    names = sorted(it.name for it in files(__package__).iterdir() if re.fullmatch(r"[a-z].*\.toml", it.name))
    return {name[:-5]: Platform(name[:-5], **_read(name)) for name in names}


@cache
def sites() -> dict[str, Any]:
    """Sites and apps, by the kind of traffic that they send."""
    return _read("_sites.toml")


@cache
def words_for(meaning: Meaning) -> str:
    """A pattern for the events or statuses with this meaning."""
    vocabularies: list[Mapping[Any, Sequence[str]]] = [
        _read("_words.toml"),
        *(platform.words for platform in platforms().values()),
    ]
    return "|".join(word for vocabulary in vocabularies for word in vocabulary.get(meaning, ()))


def source_pattern(platform: Platform) -> str:
    """Finds the platform as a word of a text in lower case."""
    return f"(^|[^a-z])({'|'.join(platform.sources)})(ads?)?($|[^a-z])"


@lru_cache(maxsize=65_536)
def ad_platform_in(text: str) -> str | None:
    """The key of the one ad platform that a source, a channel or a file's name speaks of."""
    named = [it for it in platforms().values() if it.sources and re.search(source_pattern(it), text.lower())]
    return named[0].key if len(named) == 1 else None


def paid_click_ids() -> dict[str, Platform]:
    return {click_id: platform for platform in platforms().values() for click_id in platform.click_ids}


def click_ids() -> list[str]:
    """The paid click ids and `fbclid`, which Facebook adds to unpaid links too."""
    return [*paid_click_ids(), "fbclid"]
