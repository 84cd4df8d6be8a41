"""Users' names, made safe to show and short enough to fit."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from unicodedata import bidirectional

from rich.cells import cell_len

from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.text import printable

_WIDE = "\u2e80-\U0010ffff"
"""The scripts that are written without spaces. Their names are cut into runs of a few letters."""
_WORD = re.compile(
    rf"(?:[a-zA-Z]{{1,2}}\d{{1,8}}|[{_WIDE}]{{1,4}}|[^\W\d_{_WIDE}]{{1,20}}|\d{{1,12}}|.)[ _|/-]{{0,3}}"
)
_MOST_WORDS_KEPT = 16
_IN_A_SENTENCE = 48


class Names:
    """Names that are shown together. A long one is shortened by dropping the words that most others share."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(word for name in self._names for word in {*_WORD.findall(printable(name))})

    def short(self, name: str, width: int) -> str:
        """The name in at most `width` terminal columns. Some letters take two columns."""
        name = printable(name)
        if cell_len(name) <= width:
            return name
        words, kept = _WORD.findall(name), set[int]()
        # Among equally rare words the outer ones are kept, since names start with a kind and end with a
        # version.
        rarest = sorted(range(len(words)), key=lambda at: (self._uses[words[at]], min(at, len(words) - at)))
        for place in rarest[:_MOST_WORDS_KEPT]:
            if cell_len(_joined(words, kept | {place})) <= width:
                kept.add(place)
        return _joined(words, kept)

    def in_sentence(self, name: str) -> str:
        return fenced(self.short(name, _IN_A_SENTENCE))


def fenced(name: str) -> str:
    """Wraps a right-to-left name in left-to-right marks, so that it cannot swap places with a figure."""
    reverses = not name.isascii() and any(bidirectional(letter) in ("R", "AL") for letter in name)
    return f"\u200e{name}\u200e" if reverses else name


def _joined(words: list[str], kept: set[int]) -> str:
    runs = groupby(range(len(words)), kept.__contains__)
    return "".join("".join(words[at] for at in run).strip(" _-|/") if keep else "…" for keep, run in runs)
