"""A table or a query as a source: its name, and which of its days make up each input file."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.addresses import Address
from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.sql import Database, connect, scratch_folder
from attribution_pipeline.remote.clocks import Clock, clock_of
from attribution_pipeline.remote.fetched import Copies, Copy
from attribution_pipeline.remote.row_files import joined, write_rows
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.formats.typed import ORIGIN
from attribution_pipeline.sources.opening.sheets import open_source

NO_DAY = ""
_MOST_BYTES = 10**9
"""The memory for sorting rows into days. Beyond it, they spill to disk."""
Files = dict[Copy, list[Copy]]
"""Each input file, with the days that it is made of."""


class Layout(NamedTuple):
    clock: Clock | None
    has_separate_days: bool
    """Whether a day's rows mean the same when they are read alone."""


@dataclass(frozen=True)
class RemoteTable:
    entry: SourceEntry
    settings: Settings
    address: Address
    base: Path
    """Where the path of a database that is a file starts."""

    @property
    def query(self) -> str:
        """The query as a subquery: without a final semicolon, and with a line break to end any comment."""
        return re.sub(r";(\s*(--[^\n']*|/\*[^*']*\*/))*\s*\Z", "", str(self.entry.query)) + "\n"

    @property
    def title(self) -> str:
        return self.entry.table or f"the {self.entry.kind} query"

    @property
    def timezone(self) -> str:
        return self.settings.input.timezone

    def labelled(self, rows: pa.Table) -> pa.Table:
        """Labels the rows with their origin. Reports show the label and get shared, so it names no host."""
        kind = f"table {self.entry.table}" if self.entry.table else "query"
        return rows.replace_schema_metadata({ORIGIN: f"{self.address.scheme} {kind}"})

    def copy(self, day: str, version: object, rows: int = 0) -> Copy:
        name = f"{self.settings.name_of(self.entry)} {day}".strip()
        return Copy(name, digest(self.entry.origin, day, version), rows)

    def news(self, days: Collection[Copy]) -> str:
        dated = sum(it.name != self.copy(NO_DAY, None).name for it in days)
        rows = sum(it.rows for it in days)
        extent = f" of {dated:,} day{'s' * (dated > 1)}" if dated else ""
        return f"{self.title}: fetched {rows:,} row{'s' * (rows != 1)}{extent}" if days else ""

    def layout(self, head: pa.Table) -> Layout:
        """Works out the table's layout from its first rows."""
        source = open_source(head, self.settings, self.entry)
        # Orders, pauses in spend and repeated outcomes can each reach over several days.
        repeats_outcomes = source.fitting("journey_id") or source.fitting("conversion_time")
        return Layout(clock_of(source, head), source.role == "events" and not repeats_outcomes)

    def files(self, days: Mapping[str, Copy], layout: Layout) -> Files:
        groups = [[it] for it in days.values()] if layout.has_separate_days else [[*days.values()]]
        if layout.has_separate_days and NO_DAY in days and len(days) > 1:
            # Alone they would be a file with no readable row, which is an error and not a quarantine.
            groups[:2] = [groups[1] + groups[0]]
        return {
            it[0] if len(it) == 1 and layout.has_separate_days else self.copy(NO_DAY, it): it
            for it in groups
            if it
        }

    @contextmanager
    def workspace(self) -> Iterator[tuple[Database, Path]]:
        """A local database, and the name of a private file for the rows as they arrive."""
        compute = self.settings.compute
        with connect(
            min(compute.database_bytes or _MOST_BYTES, _MOST_BYTES), compute.threads, compute.scratch_dir
        ) as db:
            yield db, scratch_folder(db) / "arrived.parquet"


def lacking(files: Files, copies: Copies) -> set[Copy]:
    """The days that have to be fetched for these files."""
    return {day for file, days in files.items() if copies.needs(file) for day in days if copies.lacks(day)}


def join(files: Files, copies: Copies) -> None:
    for file, days in files.items():
        if copies.needs(file):
            with copies.writing(file) as draft:
                write_rows(joined([*map(copies.path, days)]), draft, is_kept=True)
