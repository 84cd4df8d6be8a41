"""Finding the header among the titles and notes above a table."""

import re
from collections.abc import Callable, Iterable, Sequence

from attribution_pipeline.core.errors import InputError

MAX_PREAMBLE = 100
HeaderScore = Callable[[Sequence[str]], int]
"""How many different roles a row's cells name."""
_CERTAIN = 4
TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d.{0,30}|.{0,20}\d:\d\d.{0,20}|20\d{6}|1\d{9,18}")
NUMBER = re.compile(r"[-$€£]?\d[\d.,]*")


def find_header(rows: Iterable[Sequence[str]], score: HeaderScore) -> int:
    """The first row that names the most roles or, if none names any, the first of the widest."""
    merits = []
    for cells in rows:
        roles = score(cells)
        merits.append((roles, 0 if roles > 1 else sum(bool(cell.strip()) for cell in cells)))
        if roles >= _CERTAIN:
            break
    return merits.index(max(merits))


def titles_of(rows: Iterable[Sequence[str]]) -> list[str]:
    return [title for cells in rows if (title := " ".join(filter(None, map(str.strip, cells))))]


def is_data(names: Sequence[str], rows: Sequence[Sequence[str]], score: HeaderScore) -> bool:
    """Whether the best row for a header holds values. Some, such as `email` and `click`, are also names."""
    roles = score(names)
    kinds = [kind for kind, most_roles in ((TIME, _CERTAIN - 1), (NUMBER, 1)) if roles <= most_roles]
    for place, name in enumerate(map(str.strip, names)):
        for kind in (it for it in kinds if it.fullmatch(name)):
            if not rows or any(kind.fullmatch(row[place].strip()) for row in rows if place < len(row)):
                return True
    return False


def no_header(name: str) -> InputError:
    return InputError(
        f"{name} seems to have no header row. Add a first row that names the columns, "
        "such as user_id, timestamp and channel."
    )
