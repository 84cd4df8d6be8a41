"""Times: ISO and local spellings, offsets, epochs and spreadsheet serial numbers."""

import re
from collections.abc import Iterable, Sequence
from itertools import count, groupby

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.parsers import zones
from attribution_pipeline.sources.parsers.spellings import Spelling, spelling_of
from attribution_pipeline.sources.working_table import WorkingTable

_NUMBER = re.compile(r"\d{1,19}([.,]\d+(e0)?)?")
_FIRST_EPOCH, _LAST_EPOCH = 3e8, 4.1e9
_FIRST_SERIAL, _LAST_SERIAL, _SERIAL_1970 = 30_000, 73_000, 25_569
_MAX_SPELLINGS, _MAX_EXAMPLES = 40, 20_000


class Times:
    """All the times of one file, which share a date order and a unit."""

    expected = "a date or time (after 1970-01-01 and before 2100)"

    def __init__(self, name: str, zone: str, order: str | None, column: Column) -> None:
        self.name, self.zone, self.order, self.column = name, zone, order, column
        self.spellings: list[Spelling] = []
        self.unit: str | None = None
        """What plain numbers count."""
        self._learn(sample[:: len(sample) // 8 + 1] for sample in column.samples)
        year = re.search(r"20\d\d", "".join(column.sample()[:1]))
        self.year = int(year[0]) if year else None

    @property
    def note(self) -> str:
        notes = {"days": "spreadsheet serial dates", "seconds": "times in seconds, counted from 1970-01-01"}
        return f"dates {self.order}" if self.order else notes.get(self.unit or "", "")

    def quick(self, column: Column, value: str) -> tuple[str, str]:
        cell = column.sql
        if column.kind == "instant":
            return f"make_timestamp(epoch_us({cell}))", self._placed(value, "UTC")
        if column.kind in ("local time", "date"):
            return f"{cell}::TIMESTAMP", self._placed(value, "")
        if self.spellings:
            clock_time, zone = _parsed(f"{cell}::VARCHAR", self.spellings)[0]
            return clock_time, self._placed(value, zone)
        if self.unit == "epoch" or column.kind in ("integer", "float"):
            # A double holds fractions of seconds, but not all the digits of nanoseconds.
            is_whole = column.kind == "integer" or column.has_any(lambda it: len(it) == 19 and it.isdigit())
            return f"try_cast({cell} AS {'BIGINT' if is_whole else 'DOUBLE'})", _from_epoch(value)
        return "NULL::TIMESTAMPTZ", value

    def careful(self, text: str) -> str:
        choices = [
            f"list_transform([{clock_time}], lambda it: {self._placed('it', zone)})[1]"
            for clock_time, zone in _parsed(text, self.spellings)
        ]
        number = f"CASE WHEN NOT contains({text}, '+') THEN try_cast(replace({text}, ',', '.') AS DOUBLE) END"
        if self.unit == "epoch":
            choices.append(_from_epoch(number))
        elif self.unit == "days":
            clock_time = f"make_timestamp(round(({number} - {_SERIAL_1970}) * 86400)::BIGINT * 1000000)"
            is_serial = f"{number} BETWEEN {_FIRST_SERIAL} AND {_LAST_SERIAL}"
            choices.append(f"CASE WHEN {is_serial} THEN {zones.instant(clock_time, self.zone)} END")
        elif self.unit == "seconds":
            choices.append(f"CASE WHEN {number} BETWEEN 0 AND {_FIRST_EPOCH} THEN to_timestamp({number}) END")
        return f"coalesce({', '.join(choices or ['NULL'])})::TIMESTAMPTZ"

    def is_date(self, text: str) -> str | None:
        """Whether the text has no time of day. None if no spelling so far lacks one."""
        dates = [spelling for spelling in self.spellings if spelling.is_date]
        tests = [f"{date} IS NOT NULL" for date, _ in _parsed(text, dates)]
        tests += [f"regexp_full_match({text}, '\\d{{5}}')"] * (self.unit == "days")
        return f"({' OR '.join(tests)})" if tests else None

    def settle(self, table: WorkingTable, leftovers: str, read: str) -> None:
        def examples(kind: str, where: str = "true") -> list[list[str]]:
            """For each file, the least and the greatest text of each kind, the commonest kind first."""
            place = "row_number() OVER (PARTITION BY file ORDER BY count(*) DESC, min(text))"
            found = table.by_file(
                f"SELECT file, min(text), max(text) FROM {leftovers} WHERE {where} "
                f"GROUP BY file, {kind} QUALIFY {place} <= {_MAX_EXAMPLES} ORDER BY count(*) DESC, 2"
            )
            return [list(dict.fromkeys(text for row in rows for text in row)) for rows in found]

        each_day = examples("strlen(text), CASE WHEN try_cast(text AS DOUBLE) IS NULL THEN left(text, 8) END")
        self.order = self.order or agreed(map(self._infer_order, each_day))
        self._learn(each_day)
        self.unit = self.unit or agreed(map(self._infer_unit, each_day, map(self.column.sample, count())))
        self._learn(examples("regexp_replace(text, '\\d', '9', 'g')", f"{self.careful('text')} IS NULL"))

    def _learn(self, examples: Iterable[Sequence[str]]) -> None:
        """Add the spellings of each file's examples to those that are known."""
        self.spellings, self.unit = agreed(map(self._known_after, examples))

    def _known_after(self, texts: Sequence[str]) -> tuple[list[Spelling], str | None]:
        spellings, unit, name = [*self.spellings], self.unit, self.column.name.lower()
        for text in texts:
            spelling = spelling_of(text)
            if "month" in name and re.fullmatch(r"[A-Za-z]{3}-\d\d", text):
                spelling = Spelling("%b-%y")
            elif spelling and spelling.needs_order:
                spelling = spelling.ordered(self.order) if self.order else None
            elif len(text) == 10 and text.isdigit() and "hour" in name:
                spelling = Spelling("%Y%m%d%H")
            elif not spelling and _NUMBER.fullmatch(text) and float(text.replace(",", ".")) >= _FIRST_EPOCH:
                unit = "epoch"
            if spelling and spelling not in spellings and len(spellings) < _MAX_SPELLINGS:
                spellings.append(spelling)
        return spellings, unit

    def _infer_unit(self, texts: Sequence[str], sample: Sequence[str]) -> str | None:
        if not (numbers := [float(text.replace(",", ".")) for text in texts if _NUMBER.fullmatch(text)]):
            return None
        is_serial = min(numbers) >= _FIRST_SERIAL and max(numbers) <= _LAST_SERIAL
        is_counter = self.column.name.lower().endswith(("timestamp", "seconds"))
        has_dates = self.spellings or any(float(it) >= _FIRST_EPOCH for it in sample if it.isdigit())
        if is_counter and not is_serial and not has_dates and all(map(_NUMBER.fullmatch, sample[:1])):
            return "seconds"
        return "days"

    def _infer_order(self, texts: Sequence[str]) -> str | None:
        if not (dates := [text for text in texts if (it := spelling_of(text)) and it.needs_order]):
            return None
        fields = {
            text: [int(it) for it in re.findall(r"\d+", re.sub(r"\d+:[\d:]+", "", text))] for text in dates
        }
        day_first = next((text for text, it in fields.items() if 12 < it[0] <= 31 and it[1] <= 12), None)
        month_first = next((text for text, it in fields.items() if 12 < it[1] <= 31 and it[0] <= 12), None)
        firsts, lasts = ({numbers[place] for numbers in fields.values()} for place in (0, 2))
        if day_first and month_first:
            cause = f"{day_first!r} has the day first and {month_first!r} the month"
        elif day_first and max(lasts) <= 31 and (len(lasts) > len(firsts) or len(lasts) == len(firsts) == 1):
            cause = f"{day_first!r} could start with the day or with the year"
        elif day_first or month_first:
            return "dmy" if day_first else "mdy"
        elif all(re.match(r"\d+\. ?\d+\.", text) for text in dates):
            return "dmy"
        else:
            cause = f"{dates[0]!r} could have the day or the month first"
        raise InputError(
            f'{self.name}, column {self.column.name}: {cause}. Set input.date_order = "dmy", "mdy" or "ymd".'
        )

    def _placed(self, clock_time: str, written_zone: str) -> str:
        """The instant at which the clocks showed this time: the written zone's, else the local ones."""
        if written_zone in zones.OFFSETS or (written_zone or self.zone) == "UTC":
            instant = zones.shifted(clock_time, zones.OFFSETS.get(written_zone, 0) * 3600)
        else:
            instant = zones.instant(clock_time, written_zone or self.zone, self.year)
        return f"CASE WHEN {clock_time} BETWEEN '1970-01-02' AND '2100-01-01' THEN {instant} END"


def _parsed(text: str, spellings: Sequence[Spelling]) -> list[tuple[str, str]]:
    """For each zone, the times on its clocks. Nanoseconds have a type of their own, so they go apart."""

    def kind(spelling: Spelling) -> tuple[str, bool, tuple[str, str]]:
        return spelling.zone, "%n" in spelling.pattern, spelling.swap

    parsed = []
    for (zone, _, (word, known)), group in groupby(sorted(spellings, key=kind), kind):
        english = f"replace({text}, {literal(word)}, '{known}')" if word else text
        patterns = literal([it.pattern for it in group])
        parsed.append((f"make_timestamp(epoch_us(try_strptime({english}, {patterns})))", zone))
    return parsed


def _from_epoch(number: str) -> str:
    """Seconds to nanoseconds since 1970, told apart by size: each unit can mean 1979 to 2099."""
    micros = [
        f"({number} * 1e6)::BIGINT",
        f"({number} * 1e3)::BIGINT",
        f"({number})::BIGINT",
        f"({number})::BIGINT // 1000",
    ]
    cases = [
        f"WHEN {number} BETWEEN {_FIRST_EPOCH * 1000**step:.0f} AND {_LAST_EPOCH * 1000**step:.0f} THEN {sql}"
        for step, sql in enumerate(micros)
    ]
    return f"make_timestamptz(CASE {' '.join(cases)} END)"
