"""The one error that users see."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
MOST_PROBLEMS = 8
_MEMORY_REMEDY = "Adjust compute.memory_limit, or point compute.scratch_dir at a disk with more room."


class InputError(ValueError):
    """Bad input, settings or stored state. The message gives the cause and the remedy."""

    def __init__(self, message: str, quoted: Sequence[str] = ()) -> None:
        """`quoted` are the parts of the message that come from a row, and so could be an id."""
        super().__init__(message)
        self.quoted = quoted

    @property
    def for_logs(self) -> str:
        message = str(self)
        for text in self.quoted:
            message = message.replace(text, "a value")
        return message


def raise_all(problems: Sequence[InputError]) -> None:
    """One error with every problem, so that one round of changes can mend them all."""
    if problems:
        lines = dict.fromkeys(line for problem in problems for line in str(problem).splitlines())
        raise InputError("\n".join(lines), [text for problem in problems for text in problem.quoted])


def each_despite_problems(steps: Iterable[Callable[[], T]]) -> list[T]:
    """The steps' results. A step that meets bad input does not keep the next from showing its own."""
    results, problems = [], list[InputError]()
    for step in steps:
        try:
            results.append(step())
        except InputError as problem:
            problems.append(problem)
            if len(problems) == MOST_PROBLEMS:
                break
    raise_all(problems)
    return results


class LostConnectionError(InputError):
    """Nothing is wrong with the input, so trying again can help."""


@contextmanager
def explaining_resources() -> Iterator[None]:
    """A full disk, too little memory or a lost connection is no bug, so it gets a message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except Exception as error:
        # By name, so that this module need not import DuckDB or SQLAlchemy.
        kind, cause = type(error).__name__, str(error).partition("\n")[0].rstrip(".")
        if kind == "InterruptException" or cause == "Query interrupted":
            raise KeyboardInterrupt from None
        if isinstance(error, MemoryError) or kind == "OutOfMemoryException":
            raise InputError(f"Out of memory or scratch space: {cause}. {_MEMORY_REMEDY}") from None
        is_remote_database = kind == "OperationalError" and "sqlite" not in cause
        if (
            isinstance(error, ConnectionError | TimeoutError)
            or kind == "CommClosedError"
            or is_remote_database
        ):
            raise LostConnectionError(f"A connection was lost: {cause}. Try again.") from None
        if isinstance(error, OSError) or kind in ("IOException", "OperationalError"):
            raise InputError(
                f"{cause}. Check the free disk space and the permissions, and try again."
            ) from None
        raise
