"""The project as a Dagster resource."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from traceback import format_tb
from typing import Any

import dagster as dg

from attribution_pipeline.core.errors import InputError, LostConnectionError, explaining_resources
from attribution_pipeline.core.text import printable
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.event_log import staying_connected
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.warehouse.project import Project

_RETRIES, _SECONDS_TO_WAIT = 2, 3


class AttributionProject(dg.ConfigurableResource[Pipeline]):
    """A project's folder. A run reads its settings anew, and holds its lock for as long as it lasts."""

    folder: str

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Any]:
        with ExitStack() as stack:
            with failing_clearly():
                pipeline = Pipeline(Project.open(self.folder), ASSETS)
                stack.enter_context(pipeline.writing(context.log.info if context.log else print))
            if context.instance and context.run:
                stack.enter_context(staying_connected(context.instance, context.run.run_id))
            yield pipeline


class InputFailure(dg.Failure):
    """Dagster stores the description, which quotes no row. A terminal can show the whole error."""

    def __init__(self, error: InputError) -> None:
        is_transient = isinstance(error, LostConnectionError)
        super().__init__(printable(error.for_logs, lines=True), allow_retries=is_transient)
        self.error = error


@contextmanager
def failing_clearly(retry_number: int = _RETRIES) -> Iterator[None]:
    """Bad input fails the step with its message. Only a lost connection is worth another try."""
    try:
        with explaining_resources():
            yield
        return
    except InputError as error:
        failure = InputFailure(error)
    except (dg.Failure, dg.DagsterError):
        raise
    except Exception as bug:
        failure = InputFailure(_without_its_message(bug))
    if failure.allow_retries and retry_number < _RETRIES:
        raise dg.RetryRequested(_RETRIES, _SECONDS_TO_WAIT) from failure
    raise failure from None


def _without_its_message(bug: Exception) -> InputError:
    """A library's message can quote a row. The log keeps where the error arose, and a terminal shows all."""
    message = f"the message {str(bug)!r}"
    return InputError(
        f"This is a bug, which we ask you to report: {type(bug).__name__} with {message}. "
        f"`attribution refresh` prints it in full.\n{''.join(format_tb(bug.__traceback__))}",
        [message],
    )
