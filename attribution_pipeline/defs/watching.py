"""How the sensor learns that a bucket or a database has changed, without asking a database at each look."""

from time import time
from typing import NamedTuple

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.warehouse.mirror import Mirror


class Answer(NamedTuple):
    at: float
    state: str


def ask_sources(mirror: Mirror, earlier: dict[str, Answer]) -> dict[str, Answer]:
    """Each source's newest answer since it was last fetched."""
    answers = {}
    for key, source in mirror.sources.items():
        fetched = mirror.fetched(key)
        if key in earlier and earlier[key].at > fetched.at:
            answers[key] = earlier[key]
        now = time()
        if now - (answers[key].at if key in answers else fetched.at) >= source.seconds_between_looks:
            try:
                answers[key] = Answer(now, source.look(fetched))
            except InputError:
                # A refresh will find out, and show the cause. It is asked for at most once an hour.
                answers[key] = Answer(now, f"no answer in hour {now // 3600}")
    return answers


def changes_in(mirror: Mirror, answers: dict[str, Answer]) -> dict[str, str]:
    return {key: it.state for key, it in answers.items() if it.state != mirror.fetched(key).state}
