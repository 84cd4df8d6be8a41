"""Finding the header among the titles and notes above a table."""

from collections.abc import Callable, Iterable, Sequence

MAX_PREAMBLE = 100
HeaderScore = Callable[[Sequence[str]], int]
"""How many different roles a row's cells name."""
_CERTAIN = 4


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
