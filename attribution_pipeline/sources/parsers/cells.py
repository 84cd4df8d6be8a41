"""Text, ids and flags, and what all parsers have in common."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.working_table import WorkingTable

DATABASE_NULLS = ("", "NULL", "\\N")
NULLS = (*DATABASE_NULLS, "null", "None", "NA", "N/A", "NaN", "nan", "<NA>", "undefined")
NO_ID = (*NULLS, "(not set)")
NO_VALUE = (*NULLS, "NaT", "n/a", "na", "-", "--", "–", "—", ".")
NO_NUMBER = tuple(marker for marker in NO_VALUE if marker.lower() != "nan")
TOTALS = (
    r"(?i)^((grand |sub|daily |day )?totals?|sum|summe|gesamt(summe|ergebnis)?|totale?"
    r"|合計|合计|总计|итого)\s*(:.*)?$"
)
PADDING = " \t\r\n\u00a0\u2009\u202f\u3000\u200b\ufeff"
ROUNDED_ID = re.compile(r"\d[.,]\d{1,5}E\+\d\d")
"""What a spreadsheet makes of a long number."""
_PADDING = literal(PADDING)
_USUAL_VALUES, _SHORT_LIST = 12, 2
_A_TIME = r".*20\d\d.*|1\d{9,}(\.\d+)?|\d\d?[./]\d\d?[./]\d\d( .*)?|4\d{4}(\.\d+)?"
_YES = "true,t,yes,y,x,converted,conversion,purchase,purchased,ja,wahr,oui,vrai,si,sí,sim,verdadero"
_NO = "false,f,no,n,nein,falsch,non,faux,não,falso"
_NO += ",not converted,non converted,no conversion,non conversion,no purchase"


class Parser(Protocol):
    """Parses a column in a quick and a careful step, so that a clean file needs only the quick one."""

    expected: str

    @property
    def note(self) -> str:
        """The convention that was settled, for the user."""

    def quick(self, column: Column, value: str) -> tuple[str, str]:
        """SQL that reads the cells that are spelled like the first values and can mean only one thing.

        The first expression is computed once and named `value`; the second checks and finishes it.
        """

    def settle(self, table: WorkingTable, leftovers: str, read: str) -> None:
        """Learn each file's conventions from two relations: each `text` not read, and each `value` read."""

    def careful(self, text: str) -> str:
        """SQL that reads any spelling that those conventions allow."""


def one_of(sql: str, values: Iterable[str]) -> str:
    listed = ", ".join(map(literal, values))
    return f"{sql} IN ({listed})" if listed else "false"


def text(column: Column, nulls: Sequence[str] = DATABASE_NULLS) -> str:
    """The cell as trimmed text. A whole number has no `.0`, however it was stored."""
    cell = column.sql
    if column.kind == "float":
        whole = f"{cell} = trunc({cell}) AND abs({cell}) < 1e18"
        return (
            f"CASE WHEN {whole} THEN {cell}::BIGINT::VARCHAR WHEN NOT isnan({cell}) THEN {cell}::VARCHAR END"
        )
    if column.kind != "text":
        return f"{cell}::VARCHAR"
    trimmed = f"trim({cell}, {_PADDING})"
    # Trimming every cell would take longer than reading the file.
    is_bare = f"{cell} BETWEEN '!' AND '~' AND ascii(({cell})[-1]) BETWEEN 33 AND 126"
    usual = sorted({it for it in column.sample() if it.isascii() and it.isprintable()} - {*nulls})
    is_usual = among(cell, usual) if 0 < len(usual) <= _USUAL_VALUES else "false"
    return (
        f"CASE WHEN {is_usual} THEN {cell} "
        f"WHEN {is_bare} AND NOT {one_of(cell, filter(None, nulls))} THEN {cell} "
        f"WHEN NOT {one_of(trimmed, nulls)} THEN {trimmed} END"
    )


def spelled(sql: str, words: Iterable[str]) -> str:
    """Whether the text is one of the words, in any case and with any spacing."""
    bare = ["".join(word.lower().replace("_", " ").replace("-", " ").split()) for word in words]
    return among(f"replace(replace(replace(lower({sql}), ' ', ''), '_', ''), '-', '')", bare)


def fits(sql: str, patterns: Iterable[str]) -> str:
    """Whether the whole text matches a pattern, in any case and with any spacing. `*` is any text."""
    choices = "|".join(
        r"[\s\pZ]+".join(re.escape(word).replace(r"\*", ".*") for word in pattern.split())
        for pattern in patterns
    )
    return f"regexp_full_match(nfc_normalize({sql}), nfc_normalize({literal(choices)}), 'i')"


def squeezed(sql: str) -> str:
    """The text's letters and digits in lower case, as `column_names.plain` gives them."""
    return f"regexp_replace(strip_accents(lower({sql})), '[^\\pL\\pN]', '', 'g')"


def is_yes(column: Column) -> str:
    """Whether a flag, or a time that stands for one, is set. Null if the cell says neither."""
    yes = f"1([.,]0+)?|{_YES.replace(',', '|')}|cancell?ed|void(ed)?|refunded|won|{_A_TIME}"
    no = f"0([.,]0+)?|{_NO.replace(',', '|')}|not .*|lost"
    cell = f"lower({text(column)})"
    is_set, is_unset = (f"{cell} SIMILAR TO {literal(it)}" for it in (yes, no))
    return f"CASE WHEN {is_set} THEN true WHEN {is_unset} THEN false END"


def among(sql: str, values: list[str]) -> str:
    """Whether the text is one of the values. Unlike `one_of`, this is never null and keeps the rows' order.

    DuckDB turns a long IN into a join, which loses that order.
    """
    if len(values) <= _SHORT_LIST:
        return f"({one_of(sql, values)} IS TRUE)"
    return f"(list_position({literal(values)}, {sql}) IS NOT NULL)"


class Flags:
    expected = "1 or 0, true or false, or yes or no"
    note = ""

    def __init__(self, may_count: bool = False) -> None:
        """In a column of counts, such as a session's transactions, any number above 0 is a yes."""
        self.most = "'infinity'" if may_count else "1"

    def quick(self, column: Column, value: str) -> tuple[str, str]:
        if column.kind in ("integer", "float", "boolean"):
            return f"CASE {column.sql}::DOUBLE WHEN 0 THEN false WHEN 1 THEN true END", value
        return f"try_cast({column.sql}::VARCHAR AS BOOLEAN)", value

    def settle(self, table: WorkingTable, leftovers: str, read: str) -> None:
        pass

    def careful(self, text: str) -> str:
        number = f"try_cast(replace({text}, ',', '.') AS DOUBLE)"
        return (
            f"CASE WHEN {number} BETWEEN 0 AND {self.most} AND {number} % 1 = 0 THEN {number} > 0 "
            f"WHEN {spelled(text, _YES.split(','))} THEN true "
            f"WHEN {spelled(text, _NO.split(','))} THEN false END"
        )
