"""What can go wrong with a server, and which of it is worth another try."""

from collections.abc import Callable
from importlib import import_module
from time import sleep
from typing import Any, TypeVar

from attribution_pipeline.core.addresses import Address
from attribution_pipeline.core.errors import InputError, LostConnectionError

T = TypeVar("T")
SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_TRIES = (0.2, 2, 5)
_LONGEST_CAUSE = 400


class UnreachableError(InputError):
    """No connection was made."""


def retrying(work: Callable[[], T]) -> T:
    """Runs `work` again after a lost connection, but not if the server could never be reached.

    `work` must start from the beginning each time.
    """
    for tries, seconds in enumerate((*_SECONDS_BETWEEN_TRIES, 0)):
        try:
            return work()
        except (LostConnectionError, UnreachableError) as error:
            if isinstance(error, UnreachableError) and not tries:
                raise
            last = error
        sleep(seconds)
    raise InputError(f"After {tries + 1} tries: {last}", last.quoted)


def cause_of(error: object, address: Address) -> str:
    """A library's message as part of a sentence, with no password."""
    cause = " ".join(address.hide_in(str(error)).split())[:_LONGEST_CAUSE].rstrip(".")
    return cause or type(error).__name__


def dropped(address: Address, cause: str) -> LostConnectionError:
    return LostConnectionError(f"The connection to {address} was lost: {cause}. Try again.")


def missing_extra(address: Address, extra: str) -> InputError:
    return InputError(
        f"{address} needs the extra `{extra}`. Install attribution-pipeline with it: "
        f"in its checkout, run `pip install '.[{extra}]'`."
    )


def import_extra(module: str, address: Address, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(address, extra) from None
