"""Channel names: when two are the same, and the names that the product reserves."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

START, CONVERSION, NULL = "(start)", "(conversion)", "(null)"
UNATTRIBUTED, BASELINE = "(unattributed)", "(baseline)"
NO_SEGMENT, NEW, RETURNING = "(none)", "new", "returning"
NO_CAMPAIGN = "(not set)"
_RESERVED = {START, CONVERSION, NULL, UNATTRIBUTED, BASELINE}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def channel_key(name: str) -> str:
    """The name without differences of case, Unicode form or spacing.

    NFKC leaves no full-width character behind, so those can stand in for the path separator and for
    the brackets of a reserved name without ever meeting another channel's key.
    """
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    key = " ".join(folded.translate(_INVISIBLE).split())
    return f"（{key[1:-1]}）" if key in _RESERVED else key.replace(">", "＞")


def usual_spellings(uses: Iterable[tuple[str, float]]) -> dict[str, str]:
    """Each channel key's most used spelling; a tie goes to the first in code point order."""
    totals: Counter[str] = Counter()
    for spelling, count in uses:
        totals[" ".join(spelling.split())] += int(count)
    usual: dict[str, str] = {}
    for spelling in sorted(totals, key=lambda spelling: (-totals[spelling], spelling)):
        shown = f"{spelling} channel" if spelling in (UNATTRIBUTED, BASELINE) else spelling
        usual.setdefault(channel_key(spelling), shown)
    return usual
