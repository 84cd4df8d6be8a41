"""Sizes far above real use, past which work is refused before it starts."""

from attribution_pipeline.core.errors import InputError

MAX_CHANNELS = 10_000
MAX_SEGMENTS = 250
MAX_STATES = 2_000_000
MAX_STATES_ONE_BY_ONE = 5_000
MAX_PATH_TOUCHES = 200_000_000


def refuse_above(limit: int, count: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}")


def refuse_too_many_segments(column: str, count: int) -> None:
    if count > MAX_SEGMENTS:
        raise InputError(
            f"The column {column!r} has more values than the limit of {MAX_SEGMENTS} segments. "
            "Choose a coarser column, such as the country and not the city."
        )


def refuse_too_many_channels(count: int) -> None:
    remedy = "Check that the channel column is not an id or a URL, or group its values with channels.rules."
    refuse_above(MAX_CHANNELS, count, "channels", remedy)
