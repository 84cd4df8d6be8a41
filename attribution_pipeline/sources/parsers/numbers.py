"""Amounts and counts, with any usual decimal mark, thousands mark and currency sign."""

import re
from collections.abc import Iterable

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.parsers.cells import Flags
from attribution_pipeline.sources.working_table import WorkingTable

MAX_AMOUNT = 1e15
CURRENCY = r"[A-Z]{0,3}\$|[€£¥￥₹₩₽₺₪฿₫₱]|[A-Z]{3}|zł|Kč|kr\.?|Rs\.?|Rp|Ft|円|元"
CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD", "R$": "BRL", "A$": "AUD", "CA$": "CAD"}
_SPACE = "[ \u00a0\u2009\u202f'’]"
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SURE_POINT = re.compile(r"\d+\.(\d\d?|\d{4,})|0\.\d+")


def _pattern(mark: str) -> str:
    """An amount with this decimal mark. Indian groups of two and accountants' negatives are allowed."""
    group = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(({_SPACE}\d{{3}})+|([{group}]\d{{3}})+|(,\d\d)+[{group}]\d{{3}})"
    digits = rf"(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    sign = f"({_SPACE}*({CURRENCY}){_SPACE}*)?"
    return rf"{sign}[-+−]?{sign}{digits}{sign}|{sign}(\({sign}{digits}{sign}\)|{digits}-)"


def _currencies_in(amounts: Iterable[str]) -> list[str]:
    return sorted({CODES.get(sign, sign) for text in amounts for sign in re.findall(CURRENCY, text)})


class Numbers:
    """All the numbers of one file, which share a decimal mark."""

    expected = "a number"

    def __init__(
        self, name: str, mark: str | None, writes_points: bool, samples: Iterable[Iterable[str]]
    ) -> None:
        self.name, self.mark, self.writes_points = name, mark, writes_points
        self._points = [next(filter(_SURE_POINT.fullmatch, sample), None) for sample in samples]
        """For each file, one of its first amounts whose point can only be a decimal one."""
        self.currencies: set[str] = set()

    @property
    def note(self) -> str:
        return "decimal comma" if self.mark == "," else ""

    def quick(self, column: Column, value: str) -> tuple[str, str]:
        fits = f"abs({value}) < {MAX_AMOUNT}"
        if column.kind in ("integer", "float", "boolean"):
            return f"{column.sql}::DOUBLE", f"CASE WHEN {fits} THEN {value} END"
        if self.mark == ",":
            fits += f" AND NOT contains({column.sql}, '.')"
        elif not self.mark and not all(self._points):
            fits += f" AND rtrim({column.sql}) NOT LIKE '%.___'"
        return f"try_cast({column.sql}::VARCHAR AS DOUBLE)", f"CASE WHEN {fits} THEN {value} END"

    def settle(self, table: WorkingTable, leftovers: str, read: str) -> None:
        shapes = table.by_file(
            f"SELECT file, min(text) FROM (SELECT DISTINCT file, text FROM {leftovers}) "
            "GROUP BY file, regexp_replace(text, '\\d', '9', 'g'), regexp_matches(text, '^\\D*0') "
            "QUALIFY row_number() OVER (PARTITION BY file ORDER BY count(*) DESC, min(text)) <= 1000"
        )
        with_point, with_comma = (
            [{it for (it,) in rows if pattern.fullmatch(it)} for rows in shapes]
            for pattern in (re.compile(_pattern(mark)) for mark in ".,")
        )
        self.currencies.update(agreed(map(_currencies_in, map(set.union, with_point, with_comma))))
        if self.mark is None:
            fractions = table.by_file(
                f"SELECT file, min(value)::VARCHAR FROM {read} WHERE value % 1 <> 0 GROUP BY file"
            )
            points = [
                point or (rows[0][0] if rows else None)
                for point, rows in zip(self._points, fractions, strict=True)
            ]
            self.mark = agreed(map(self._infer_mark, points, with_point, with_comma))

    def _infer_mark(self, point: str | None, with_point: set[str], with_comma: set[str]) -> str:
        """`point` is an amount that was read with a decimal point. The sets have those that fit each mark."""
        point = point or min(with_point - with_comma, default=None)
        comma = min(with_comma - with_point, default=None)
        if point and comma:
            raise self._unsettled(f"{point!r} and {comma!r} have different decimal marks")
        if point or comma:
            return "." if point else ","
        for text in sorted(filter(_EITHER_WAY.search, with_point)):
            if not self._implies_point(text):
                raise self._unsettled(f"the mark in {text!r} could be for decimals or for thousands")
        return "."

    def _implies_point(self, text: str) -> bool:
        if "," in text:
            return text.startswith(tuple("$£¥₹"))
        return self.writes_points and bool(re.fullmatch(r"-?[\d.]+", text))

    def _unsettled(self, cause: str) -> InputError:
        return InputError(f'{self.name}: {cause}. Set the decimal mark: input.decimal = "." or ",".')

    def careful(self, text: str) -> str:
        mark = self.mark or "."
        bare = f"regexp_replace({text}, {literal(CURRENCY)}, '', 'g')"
        digits = f"regexp_replace({bare}, '^[^0-9{mark}]+|[^0-9eE+{mark}-]|-$', '', 'g')"
        number = f"try_cast(replace({digits}, ',', '.') AS DOUBLE)"
        sign = f"if(regexp_matches({text}, '^[^0-9]*[-−(]|-$'), -1, 1)"
        return (
            # A workbook's own numbers end in e0, and have a point whatever the typed ones have.
            f"CASE WHEN suffix({text}, 'e0') THEN try_cast({text} AS DOUBLE) "
            f"WHEN regexp_full_match({text}, {literal(_pattern(mark))}) "
            f"THEN list_filter([{sign} * {number}], lambda it: abs(it) < {MAX_AMOUNT})[1] END"
        )


class Counts(Numbers):
    """A path table's numbers, where yes and no stand for one journey and none."""

    def careful(self, text: str) -> str:
        return f"coalesce({super().careful(text)}, ({Flags().careful(text)})::DOUBLE)"
