"""What happens to a row that cannot be read: an error that gives its line, or quarantine."""

import re

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.sources.forgetting.rows import WITHHELD
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.tables import Reading

MAX_QUARANTINED = 100_000
_EMAIL = re.compile(r"[^\s,;]+@[^\s,;]+")


def rows_to_report(source: Source) -> int:
    """How many bad rows to look for. `report_bad_row` raises at the last of so many."""
    return MAX_QUARANTINED + 1 if source.settings.input.on_bad_rows == "quarantine" else 1


def report_bad_row(
    source: Source, reading: Reading, line: int, column: str, value: str, problem: str
) -> None:
    """Raise, or list the row as quarantined. Without a column, the value is the whole row."""
    place = f"{source.name}, {source.sheet.unit} {line}" + (column and f", column {column}")
    # A whole row holds its ids, so only a cell is quoted.
    shown = _shown(value) if column else "the row"
    cause, quoted = f"{place}: {shown} {problem}.", [shown] * bool(column and value)
    if source.settings.input.on_bad_rows == "fail":
        raise InputError(
            f'{cause} Correct it, or set input.on_bad_rows = "quarantine" to go on without such rows.',
            quoted,
        )
    if len(reading.quarantined) >= MAX_QUARANTINED:
        raise InputError(
            f"{cause} That passes the limit of {MAX_QUARANTINED:,} unreadable rows. Correct the file.",
            quoted,
        )
    value = WITHHELD if source.settings.forgotten else value[:1000]
    reading.quarantined.append({"line": line, "column": column, "value": value, "problem": problem})


def no_readable_row(reading: Reading) -> InputError:
    first = reading.quarantined[0]
    value = _shown(str(first["value"]))
    return InputError(
        f"{reading.name}: no row can be read. In column {first['column']}, {value} "
        f"{first['problem']}. Check that the [columns] settings name the right columns.",
        [value],
    )


def _shown(cell: str) -> str:
    return repr(_EMAIL.sub("(an email address)", cell)[:120]) if cell else "an empty cell"
