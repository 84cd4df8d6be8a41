"""Where a project's definitions sit among a deployment's others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

from attribution_pipeline.core.errors import InputError, explaining_resources
from attribution_pipeline.core.text import printable
from attribution_pipeline.warehouse.tables import Table


@dataclass(frozen=True)
class Location:
    folder: Path
    key_prefix: tuple[str, ...] = ()
    upstream: tuple[dg.AssetKey | dg.AssetsDefinition | str, ...] = ()

    def key(self, table: Table) -> dg.AssetKey:
        return dg.AssetKey([*self.key_prefix, table.name])

    def name(self, name: str) -> str:
        return "_".join([*self.key_prefix, name]).replace("-", "_")


@contextmanager
def failing_clearly() -> Iterator[None]:
    """Bad input fails the step with its message, and is not retried."""
    try:
        with explaining_resources():
            yield
    except InputError as error:
        raise dg.Failure(printable(error.for_logs, lines=True), allow_retries=False) from None
