"""Work spread over threads. numpy, Arrow and DuckDB let go of the interpreter while they compute."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from operator import call
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 8


def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`. Unlike an executor's, it holds only a few items at once, however many there are."""
    return (result() for result in begun_in_threads(work, items, threads))


def all_in_threads(work: Callable[[T], R], items: Collection[T], threads: int) -> list[R]:
    """Like `map`, for results that are all kept. A long task does not hold up those after it."""
    if len(items) < 2 or threads < 2:
        return [*map(work, items)]  # A thread would take a fifth of a small table's time.
    with ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
        return [*pool.map(work, items)]


def both(one: Callable[[], T], other: Callable[[], R], threads: int) -> tuple[T, R]:
    """The results of two steps that do not need each other."""
    steps: list[Callable[[], Any]] = [one, other]
    first, second = all_in_threads(call, steps, threads)
    return first, second


def begun_in_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[Callable[[], R]]:
    """Yields a function for each item, which waits for its result or raises its error."""
    threads = min(threads, _MOST_THREADS)
    running: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result
        while running:
            yield running.popleft().result
