"""Reading several files in one scan, with the same result for each as if it were read alone.

Files that have the same layout form a group, and one file is a group of one. A group is loaded into one
table, whose column `file` numbers its files from 0. Whatever a reader infers, such as a date order, it
infers for each file and passes through `agreed`. If the files differ there, the group is divided by
their answers and each part is read again. A group that meets bad input is divided until the file at fault
is alone, so every message comes from reading one file.
"""

import heapq
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from attribution_pipeline.core.errors import MOST_PROBLEMS, InputError
from attribution_pipeline.core.sql import Database

T = TypeVar("T")
_PARTS = 8


class Disagreement(Exception):  # noqa: N818
    """The group's files cannot be read together. Those with equal answers may be."""

    def __init__(self, answers: Sequence[str]) -> None:
        self.answers = answers


def agreed(answers: Iterable[T]) -> T:
    """The answer that all the files give. There must be one for each file, in order."""
    first, *others = answers
    if any(other != first for other in others):
        raise Disagreement([repr(answer) for answer in (first, *others)])
    return first


def single_out(are_special: Sequence[bool]) -> None:
    """Have each marked file read alone. This returns only if the group has one file, or none is marked."""
    agreed(file if is_special else None for file, is_special in enumerate(are_special))


def rows_by_file(db: Database, query: str, files: int) -> list[list[tuple[Any, ...]]]:
    """Each file's rows of a query whose first column is `file`, without that column."""
    found: list[list[tuple[Any, ...]]] = [[] for _ in range(files)]
    for row in db.execute(query).fetchall():
        found[row[0]].append(row[1:])
    return found


def read_in_groups(
    layouts: Mapping[int, Hashable], read: Callable[[list[int]], T]
) -> list[tuple[list[int], T | InputError]]:
    """Read numbered files that have these layouts. `read` takes the numbers of one group.

    Returns the groups in the order of their first files, each with its result or with its one file's error.
    """
    waiting, done, problems = _divided(layouts, layouts.values()), list[tuple[list[int], T | InputError]](), 0
    while waiting and problems < MOST_PROBLEMS:  # One message shows no more.
        group, parts = heapq.heappop(waiting), []
        try:
            done.append((group, read(group)))
        except Disagreement as disagreement:
            parts = _divided(group, disagreement.answers)
        except InputError as problem:
            if len(group) > 1:
                parts = _divided(group, (place * _PARTS // len(group) for place in range(len(group))))
            else:
                done.append((group, problem))
                problems += 1
        for part in parts:
            heapq.heappush(waiting, part)
    return done


def _divided(files: Iterable[int], answers: Iterable[Hashable]) -> list[list[int]]:
    parts: dict[Hashable, list[int]] = {}
    for file, answer in zip(files, answers, strict=True):
        parts.setdefault(answer, []).append(file)
    return list(parts.values())
