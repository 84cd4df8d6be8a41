"""From one example of a time to the strptime pattern that reads all that are spelled like it."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from zoneinfo import available_timezones

from attribution_pipeline.sources.parsers.zones import OFFSETS, OWN_OFFSET

MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_WORDS = {word: long for words, long in ((MONTHS, "%B"), (_WEEKDAYS, "%A")) for word in words.split()}
_WORDS |= {word[:3]: long.lower() for word, long in _WORDS.items()}
# How the months begin in English, German, French, Spanish, Portuguese, Italian and Dutch.
MONTH_STARTS = re.compile(
    r"(?P<jan>jan|jän|ene|gen)|(?P<feb>f[eé][bv])|(?P<mar>m[aä]r|mrz|maa|mrt)|(?P<apr>a[pbv]r)|(?P<may>ma[iyg]|mei)"
    r"|(?P<jun>jun|juin|giu)|(?P<jul>jul|juil|lug)|(?P<aug>aug|ao[uû]|ago)|(?P<sep>se[pt])|(?P<oct>o[ckut]t)"
    r"|(?P<nov>nov)|(?P<dec>d[eéi][cz])"
)
_CLOCK = re.compile(
    r"(?<![\d:+])\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d{1,9})?)?(?P<half>\s*[AaPp][Mm]\b)?"
    r"(?P<gap>\s*)(?:(?P<offset>(?:GMT|UTC)?[+-]\d\d(?::?\d\d)?)(?P<note> UTC| \(.*\))?"
    r"|(?P<zone>[A-Za-z][\w/]*))?"
)
_COMPACT = re.compile(r"(?:19|20)\d{6}(?P<clock>[T _]?\d{6}|\d{4})?(?P<zone>Z)?")
_WORDLESS = re.compile(r"[-+/:.,\d T]+Z?")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


@dataclass(frozen=True, order=True)
class Spelling:
    pattern: str
    """With `{0}`, `{1}` and `{2}` for the numbers of a date whose order is open."""
    zone: str = ""
    """A key of `OFFSETS`, a zone's name, or empty for local time."""
    swap: tuple[str, str] = ("", "")
    """A word that strptime does not know, and the one to put in its place."""

    @property
    def is_month(self) -> bool:
        return "%d" not in self.pattern and not self.needs_order

    @property
    def needs_order(self) -> bool:
        return "{0}" in self.pattern

    @property
    def is_date(self) -> bool:
        return "%M" not in self.pattern and "%H" not in self.pattern

    def ordered(self, order: str) -> "Spelling":
        letters = order if "{2}" in self.pattern else order.replace("y", "")
        return replace(self, pattern=self.pattern.format(*(f"%{letter}" for letter in letters)))


def spelling_of(text: str) -> Spelling | None:
    # Without words, only the first two digits matter, so a file's times nearly all share one answer.
    if _WORDLESS.fullmatch(text):
        text = text[:2] + text[2:].encode().translate(_ZEROS).decode()
    return _spelling_of(text)


@lru_cache(maxsize=1024)
def _spelling_of(text: str) -> Spelling | None:
    if len(text) > 80 or re.search(r"[%{}]", text):
        return None
    if compact := _COMPACT.fullmatch(text):
        clock = re.sub(r"\d{4}", "%H%M", re.sub(r"\d{6}", "%H%M%S", compact["clock"] or ""))
        return Spelling(f"%Y%m%d{clock}{compact['zone'] or ''}", compact["zone"] or "")
    swap = _foreign_word(text)
    text = text.replace(*swap)
    found = _CLOCK.search(text)
    clock, zone = _clock_pattern(found) if found else ("", "")
    date = _date_pattern(text[: found.start()] + "\0" + text[found.end() :] if found else text)
    is_known = not zone or zone in OFFSETS or ("/" in zone and zone in _zones())
    return Spelling(date.replace("\0", clock), zone, swap) if date and is_known else None


def _foreign_word(text: str) -> tuple[str, str]:
    if half := re.search(r"\b([ap])\.\s?m\.", text):
        return half[0], f"{half[1]}m"
    for word in re.findall(r"(?<![^\W\d]|/)[^\W\d]{3,9}(?![^\W\d])", text):
        if word.lower() not in _WORDS and (found := MONTH_STARTS.match(word.lower())):
            return word, str(found.lastgroup)
    return "", ""


def _clock_pattern(clock: re.Match[str]) -> tuple[str, str]:
    pattern = "%I:%M" if clock["half"] else "%H:%M"
    if clock["seconds"]:
        fraction = clock["fraction"] or ""
        pattern += ":%S" + (fraction and fraction[0] + ("%f" if len(fraction) <= 7 else "%n"))
    pattern += re.sub(r"\w+", "%p", clock["half"] or "") + clock["gap"]
    if clock["offset"]:
        return pattern + re.sub(r"[+-].*", "%z", clock["offset"]) + (clock["note"] or ""), OWN_OFFSET
    return pattern + (clock["zone"] or ""), clock["zone"] or ""


def _date_pattern(text: str) -> str | None:
    parts = re.split(r"(\d+|[A-Za-z]+)", text)
    codes = {place: _WORDS[part.lower()] for place, part in enumerate(parts) if part.lower() in _WORDS}
    numbers = [place for place, part in enumerate(parts) if part.isdecimal()]
    widths = "".join(
        "Y" if len(parts[place]) == 4 else "n" if len(parts[place]) < 3 else "?" for place in numbers
    )
    if {"%b", "%B"} & set(codes.values()):
        fields = {"nY": "%d %Y", "Yn": "%Y %d", "nn": "%d %y", "Y": "%Y"}.get(widths)
    else:
        fields = {"Ynn": "%Y %m %d", "nnY": "{0} {1} %Y", "nnn": "{0} {1} {2}"}.get(widths)
        fields = "%Y %m" if re.fullmatch(r"\d{4}-\d\d", text) else fields
    words = {
        part for place, part in enumerate(parts) if place % 2 and place not in codes and place not in numbers
    }
    if fields is None or words - {"T", "at", "st", "nd", "rd", "th", "of", "de"}:
        return None
    codes |= dict(zip(numbers, fields.split(), strict=True))
    return "".join(codes.get(place, part) for place, part in enumerate(parts))


@cache
def _zones() -> set[str]:
    return available_timezones()
