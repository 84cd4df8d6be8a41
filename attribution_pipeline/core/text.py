"""Users' text, made safe to show."""

import re
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str, lines: bool = False) -> str:
    """The text with an escape for each character that a terminal would act on."""
    return _CONTROLS.sub(lambda it: it[0] if lines and it[0] == "\n" else ascii(it[0])[1:-1], text)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
