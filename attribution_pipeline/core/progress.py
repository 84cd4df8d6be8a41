"""Progress on stderr, for a person who is watching."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, count: int) -> Iterator[T]:
    if count < 2 or not sys.stderr.isatty():
        return iter(items)
    from rich import console, progress

    return iter(
        progress.track(items, description, count, console=console.Console(stderr=True), transient=True)
    )


@contextmanager
def working(description: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(description):
        yield
