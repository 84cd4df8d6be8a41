"""Postgres as a source. The server hashes each day's rows, and only the days that differ are fetched."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import identifier, scratch_database
from attribution_pipeline.remote.clocks import Clock
from attribution_pipeline.remote.failures import dropped
from attribution_pipeline.remote.fetched import Copies, Copy, Fetched
from attribution_pipeline.remote.postgres import Session, transaction
from attribution_pipeline.remote.row_files import by_day, distinct_names, write_rows
from attribution_pipeline.remote.tables import NO_DAY, Layout, RemoteTable, join, lacking
from attribution_pipeline.sources.column_names import plain, ranks_of
from attribution_pipeline.sources.formats.sheet import SAMPLE_ROWS

_OLDEST_VERSION = 14
_SECONDS_TO_LOOK = 20
_FINITE = "CASE WHEN isfinite({0}) THEN {0} END"
# A type that is not listed is read as its text.
_READ_AS = {
    **dict.fromkeys(("boolean", "smallint", "integer", "bigint", "double precision", "text"), "{0}"),
    **dict.fromkeys(("date", "timestamp with time zone", "timestamp without time zone"), _FINITE),
    **dict.fromkeys(("text[]", "character varying[]"), "{0}::text[]"),
    **dict.fromkeys(("json", "jsonb"), "{0} #>> '{{}}'"),
    "numeric": "{0}::float8",
    "money": "{0}::numeric::float8",
    "real": "{0}::text::float8",  # A plain cast turns 19.99 into 19.9899997.
}


class _Span(NamedTuple):
    """The count and hash of one day's rows between two times. `low` and `high` are quoted as SQL."""

    day: str
    low: str | None
    high: str | None
    rows: int
    hash: str


class _Reader:
    """Reads one source. All its queries see the source as it was at one instant."""

    def __init__(self, session: Session, table: RemoteTable) -> None:
        self._session, self._table = session, table
        source = (
            ".".join(map(identifier, table.entry.table_parts)) if table.entry.table else f"({table.query})"
        )
        self._names = distinct_names(session.table(f"SELECT * FROM {source} AS source LIMIT 0").column_names)
        if not self._names:
            raise InputError(f"{table.title} at {table.address} has no columns. Select some.")
        places = [f"c{place}" for place in range(len(self._names))]
        self._source = f"{source} AS source({', '.join(places)})"
        # coalesce turns a domain into the type that it is made from.
        asked = ", ".join(f"pg_typeof(coalesce({it}, NULL))::text AS {it}" for it in places)
        (self._types,) = session.rows(
            f"SELECT {asked} FROM (SELECT) AS one "
            f"LEFT JOIN (SELECT * FROM {self._source} LIMIT 0) AS source ON true"
        )
        self._cells = [*map(self._cell, self._names, self._types, places)]

    def _cell(self, name: str, type_: str, place: str) -> str:
        if type_ == "numeric" and self._holds_ids(name):
            return f"trim_scale({place})::text"  # A double would round long ids, and so merge people.
        return f"({_READ_AS.get(type_, '{0}::text').format(place)})"

    def _holds_ids(self, name: str) -> bool:
        chosen = self._table.settings.for_source(self._table.entry).columns
        roles = [role for role, names in chosen if plain(name) in map(plain, names or ())]
        return any(role.endswith("_id") for role in [*(roles or ranks_of(name)), name.lower()])

    def rows(self, rest: str = "") -> Iterator[pa.Table]:
        # Rows at one instant then come in the order in which they are stored, as those of a file do.
        self._session.run(
            "SET LOCAL synchronize_seqscans = off", "SET LOCAL max_parallel_workers_per_gather = 0"
        )
        for batch in self._session.stream(f"SELECT {', '.join(self._cells)} FROM {self._source} {rest}"):
            yield self._table.labelled(batch.rename_columns(self._names))
        self._session.run("RESET max_parallel_workers_per_gather")

    def survey(self) -> tuple[Layout, list[_Span], dict[str, Copy]]:
        """Hashes each day's rows in one scan on the server, which returns a row per quarter of an hour."""
        layout = self._table.layout(pa.concat_tables(self.rows(f"LIMIT {SAMPLE_ROWS}")))
        spans = self._spans(layout.clock)
        days = {}
        for day, same in groupby(sorted(spans, key=lambda it: it.day), lambda it: it.day):
            rows, hashes = map(sum, zip(*((it.rows, int(it.hash)) for it in same), strict=True))
            days[day] = self._table.copy(day, (self._names, self._cells, self._types, rows, hashes), rows)
        return layout, spans, days

    def _spans(self, clock: Clock | None) -> list[_Span]:
        # The inner hash is linear in its columns, so its sum would miss two rows that swap a value.
        row = f"hashint8extended(hash_record_extended(ROW({', '.join(self._cells)}), 0), 0)"
        totals = f"count(*) AS rows, sum({row})::text AS hash"
        if clock is None:
            found = self._session.rows(f"SELECT {totals} FROM {self._source} HAVING count(*) > 0")
            return [_Span(NO_DAY, None, None, rows, hashes) for rows, hashes in found]
        time, place = self._time(clock), self._names.index(clock.column)
        # In every time zone days begin on a quarter hour, so each group lies within one local day.
        group = {
            "instant": f"floor(date_part('epoch', {time}) / 900)",
            "epoch": f"floor({time} / {900 * clock.per_second})",
            "text": f"left({time}, 10)",
        }.get(clock.kind, f"{time}::date")
        first = self._cell(clock.column, "text" if clock.kind == "text" else self._types[place], "low")
        spans = self._session.table(
            f"SELECT {first} AS first, quote_literal(low) AS lowest, quote_literal(high), rows, hash "
            f"FROM (SELECT min({time}) AS low, max({time}) AS high, {totals} "
            f"FROM {self._source} GROUP BY {group}) AS spans ORDER BY low"
        )
        with scratch_database() as db:
            days = clock.days_of(db, spans["first"], self._table.timezone)
        rest = (column.to_pylist() for column in spans.columns[1:])
        return [*map(_Span, days, *rest)]

    def _time(self, clock: Clock) -> str:
        """SQL for the clock's column, left as it is stored so that an index on it can be used."""
        place = f"c{self._names.index(clock.column)}"
        return f'({place}::text COLLATE "C")' if clock.kind == "text" else place

    def rows_on(self, days: set[str], clock: Clock | None, spans: list[_Span]) -> Iterator[pa.Table]:
        if clock is None or all(it.day in days for it in spans):
            return self.rows()
        time, timed = self._time(clock), [it for it in spans if it.low]
        runs = [[*run] for is_wanted, run in groupby(timed, lambda it: it.day in days) if is_wanted]
        tests = [f"{time} BETWEEN {run[0].low} AND {run[-1].high}" for run in runs]
        return self.rows(f"WHERE {' OR '.join(tests + [f'{time} IS NULL'] * (NO_DAY in days))}")


@contextmanager
def _reading(table: RemoteTable, *settings: str) -> Iterator[_Reader]:
    with transaction(
        table.address, f"read {table.title}", "ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    ) as session:
        ((version,),) = session.rows("SELECT current_setting('server_version_num')::int / 10000")
        if version < _OLDEST_VERSION:
            raise InputError(
                f"{table.address} is Postgres {version}, and {_OLDEST_VERSION} or later is needed. "
                "Upgrade it, or export the rows to files."
            )
        session.run(*settings)
        yield _Reader(session, table)


def fetch_whole(table: RemoteTable, target: Path) -> None:
    with _reading(table) as reader:
        write_rows(reader.rows(), target, is_kept=False)


def look(table: RemoteTable, earlier: Fetched) -> str:
    with _reading(table, f"SET LOCAL statement_timeout = '{_SECONDS_TO_LOOK}s'") as reader:
        return digest(reader.survey()[2])


def fetch_days(table: RemoteTable, earlier: Fetched, copies: Copies) -> Fetched:
    with table.workspace() as (db, arrived):
        with _reading(table) as reader:
            layout, spans, days = reader.survey()
            files = table.files(days, layout)
            needed = lacking(files, copies)
            wanted = {day for day, copy in days.items() if copy in needed}
            if wanted:
                rows = write_rows(reader.rows_on(wanted, layout.clock, spans), arrived, is_kept=False)
                _check_count(table, rows, sum(it.rows for it in needed))
        for day, batches in by_day(db, arrived, layout.clock, table.timezone) if wanted else ():
            with copies.writing(days.get(day) or table.copy(day, None)) as draft:
                _check_count(
                    table, write_rows(batches, draft, is_kept=True), days[day].rows if day in days else 0
                )
    join(files, copies)
    return Fetched([*files], days, state=digest(days), news=table.news(needed))


def _check_count(table: RemoteTable, rows: int, expected: int) -> None:
    if rows != expected:
        raise dropped(
            table.address,
            f"{rows:,} rows of {table.title} arrived and not {expected:,}. "
            "A query must give the same rows each time that it runs",
        )
