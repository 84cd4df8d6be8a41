"""A list of ids, one on each line."""

import re
import unicodedata
from collections.abc import Iterator

from attribution_pipeline.core.encodings import encoding_of
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.sources.column_names import plain, ranks_of
from attribution_pipeline.sources.forgetting.rows import ID_KINDS
from attribution_pipeline.sources.parsers.cells import PADDING, ROUNDED_ID

_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b")


def read_ids(content: bytes, name: str) -> list[str]:
    """The distinct ids, spelled as in typed rows. A header, comments and blank lines are skipped."""
    try:
        if content.startswith(_NOT_TEXT):
            raise UnicodeError
        lines = re.split(r"\r\n|\r|\n", content.decode(encoding_of(content)))
    except UnicodeError:
        raise InputError(f"{name} is not a text file. Save the ids as text, one on each line.") from None
    ids = [it for number, line in enumerate(lines, 1) for it in _id_on(line, f"{name}, line {number}")]
    if ids and _is_a_header(ids[0]):
        del ids[0]
    if not ids:
        raise InputError(f"{name} has no ids. Write one on each line.")
    return [*dict.fromkeys(unicodedata.normalize("NFC", it.lower()) if "@" in it else it for it in ids)]


def _is_a_header(text: str) -> bool:
    name = plain(text).removesuffix("s")
    return not re.search(r"[\d@]", text) and (
        name == "id" or bool((ranks_of(name) | ranks_of(text)).keys() & ID_KINDS)
    )


def _id_on(line: str, place: str) -> Iterator[str]:
    # A spreadsheet pads its rows with separators, and ends a file with the character 26.
    text = line.strip(f"{PADDING},;\x1a")
    if not text or text.startswith(("# ", "sep=")):
        return
    if ROUNDED_ID.fullmatch(text):
        raise InputError(f"{place}: a spreadsheet has rounded the id. Export the ids again, as text.")
    if quoted := re.fullmatch(r'=?"((?:[^"]|"")*)"', text):
        text = quoted[1].replace('""', '"').strip(PADDING)
    elif re.search(r'[,;\t"]', text):
        raise InputError(
            f"{place} has several values. Keep only the column of ids, one on each line. "
            "Put an id that has a comma or a quote in double quotes, as in a CSV file."
        )
    yield from filter(None, [text])
