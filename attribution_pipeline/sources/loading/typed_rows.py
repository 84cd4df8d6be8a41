"""Loading a source into a typed DuckDB table, and counting each row that is left out."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, compress

import duckdb

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.sources.column_names import ROLES, parts_per_unit, plain, ranks_of
from attribution_pipeline.sources.formats.opening import explaining_failures
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.bad_rows import no_readable_row, report_bad_row, rows_to_report
from attribution_pipeline.sources.loading.row_filters import row_marks
from attribution_pipeline.sources.lockstep import single_out
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers.cells import NO_VALUE, Parser, one_of, text
from attribution_pipeline.sources.parsers.numbers import Numbers
from attribution_pipeline.sources.parsers.times import Times
from attribution_pipeline.sources.tables import FILTERED, Reading
from attribution_pipeline.sources.working_table import WorkingTable

BLANK, TOTALS, HEADER = "blank row", "totals row", "repeated header"
NOTES, UNREADABLE = "note outside the table", "unreadable row"
_SHOWN_ROLES = {*ROLES, "detail", "account_id"}
_WITHOUT_CENTS = {"JPY", "KRW", "VND", "CLP"}
_NOT_CLEAN = "a cell needs a second look"


@dataclass(frozen=True)
class Field:
    """A column to parse. Where the parser's quick step fails for field `x`, the cell is kept in `x_text`."""

    column: Column
    parser: Parser
    is_required: bool = False
    blanks: Sequence[str] = NO_VALUE


def new_reading(source: Source, roles: Mapping[str, Column], file: int = 0) -> Reading:
    columns, used = source.header, {it.name for it in roles.values()}
    unknown = [it for it in columns if it.name and it.name not in used and not ranks_of(it.name)]
    return Reading(
        source.names[file],
        role=source.role,
        options=source.entry.options,
        platform=source.platform.key if source.platform else "",
        roles={role: it.name for role, it in roles.items() if role in _SHOWN_ROLES and it.name},
        header=[it.name for it in columns if it.name],
        unknown_columns={it.name: it.holds_figures(file) for it in unknown},
    )


def describe(source: Source, reading: Reading, *notes: str) -> None:
    roles = ", ".join(role if role == name else f"{role} = {name}" for role, name in reading.roles.items())
    format_ = (
        f"{source.platform.name} export, {source.sheet.format}" if source.platform else source.sheet.format
    )
    reading.description = "; ".join(filter(None, [format_, roles, *dict.fromkeys(notes)]))


def leave_out(reading: Reading, reason: str, rows: int, revenue: float = 0.0) -> None:
    if rows or revenue:
        earlier_rows, earlier_revenue = reading.left_out.get(reason, (0, 0.0))
        reading.left_out[reason] = (earlier_rows + rows, earlier_revenue + revenue)


class Loader(WorkingTable):
    """Scans a source into a table, parses its fields, and keeps a `Reading` for each of its files."""

    def __init__(
        self,
        db: Database,
        source: Source,
        table: str,
        roles: Mapping[str, Column],
        is_temporary: bool = False,
    ) -> None:
        super().__init__(db, table, len(source.names))
        self.source = source
        self._create = f"CREATE OR REPLACE {'TEMP ' * is_temporary}TABLE {self.table} AS"
        self.readings = [new_reading(source, roles, file) for file in range(self.files)]
        self._marks = row_marks(source, roles.values())
        self._cells = {f"{role}_cell": column.sql for role, column in roles.items()}
        self.roles = {role: replace(column, sql=f"{role}_cell") for role, column in roles.items()}
        """The columns that expressions and fields may use. Each is computed once."""
        self.fields: Mapping[str, Field] = {}
        self.first_rows: list[int] = []
        """The `rowid` of each file's first row."""
        self.has_leftovers = False
        """Whether the table has the `_text` columns. If not, the quick step read every cell."""

    @property
    def reading(self) -> Reading:
        """The reading of a file that is read alone."""
        (reading,) = self.readings
        return reading

    def times(self, column: Column) -> Times:
        settings = self.source.settings.input
        return Times(self.source.name, settings.timezone, settings.date_order, column)

    def numbers(self, *columns: Column, kind: type[Numbers] = Numbers) -> Numbers:
        samples = (
            ["0.5"] if self.source.known else chain(*(column.sample(file) for column in columns))
            for file in range(self.files)
        )
        keys = {key.name for it in self.source.json_cells for key in it.keys}
        writes_points = self.source.sheet.writes_points or all(it.name in keys for it in columns)
        return kind(self.source.name, self.source.settings.input.decimal, writes_points, samples)

    def load(
        self, expressions: Mapping[str, str], fields: Mapping[str, Field], may_be_clean: bool = False
    ) -> None:
        """Create the table. A file that looks clean is first tried without columns for unparsed text."""
        self.fields, self.has_leftovers = fields, not may_be_clean
        sheet, expressions = self.source.sheet, {**expressions, **self._marks}
        scans = [sheet.scan, sheet.scan_irregular] if self.files == 1 else [sheet.scan]
        with explaining_failures(self.source.name):
            while True:
                try:
                    self._fill(scans[0](self.db, self._skip), self._layers(expressions))
                    break
                except duckdb.InvalidInputException as error:
                    if _NOT_CLEAN not in str(error):
                        del scans[0]
                    if not scans:
                        raise
                    self.has_leftovers = True
                    self.readings = [replace(it, left_out={}, quarantined=[]) for it in self.readings]
        self.columns = self._layers(expressions)[-1].keys() - {"file"}
        counts = [rows for (rows,) in self.each("count(*)")]
        self.first_rows = [0, *accumulate(counts[:-1])]
        for reading, rows in zip(self.readings, counts, strict=True):
            leave_out(reading, NOTES, sheet.rows_below)
            reading.rows_read = rows + sum(count for count, _ in reading.left_out.values())
        self._set_aside_marked()
        if self.has_leftovers and fields:
            self._read_leftovers()
        for name in fields.keys() & {"revenue", "refunded", "spend"}:
            if (parts := self._parts_per_unit(name)) > 1:
                self.rewrite(name, f"{name} / {parts}")

    def _set_aside_marked(self) -> None:
        """Leave out filtered and damaged rows before any value is checked, since they may hold anything."""
        if "damaged_cell" in self._marks:
            damaged = (
                f"SELECT rowid, damaged_cell FROM {self.table} WHERE damaged_cell IS NOT NULL ORDER BY 1"
            )
            rows, cells = zip(*self.db.execute(damaged).fetchall(), strict=True)
            for line, cell in zip(self.source.sheet.locate(rows), cells, strict=True):
                problem = f"has broken JSON in the column {self.source.json_cells[cell].name}"
                report_bad_row(self.source, self.reading, line, "", "", problem)
            self.set_aside(UNREADABLE, "damaged_cell IS NOT NULL")
        if "is_filtered" in self._marks:
            self.set_aside(FILTERED, "is_filtered", counts_revenue=False)
        if self._marks:
            self.drop([*self._marks])

    def _parts_per_unit(self, amount: str) -> int:
        name = self.fields[amount].column.name
        if plain(name).endswith("transactionrevenue") and self.source.named("fullVisitorId"):
            # Universal Analytics exports millionths, which some queries have already divided.
            return 1_000_000 if self.one(f"min({amount}) >= 100000", f"{amount} > 0")[0] else 1
        units = self.source.platform.units if self.source.platform else {}
        own = (parts for pattern, parts in units.items() if re.fullmatch(pattern, plain(name)))
        parts = next(own, 0)
        currencies = self.source.fitting("currency") if parts == 100 else []
        has_no_cents = any(it.has_any(lambda code: code.upper() in _WITHOUT_CENTS) for it in currencies)
        return 1 if has_no_cents else parts or parts_per_unit(name)

    def _layers(self, expressions: Mapping[str, str]) -> list[Mapping[str, str]]:
        """Selections that each build on the ones before. The last is the table's."""
        values, finished, stored = {}, {}, {**expressions, "file": "file_cell"}
        for name, field in self.fields.items():
            values[f"{name}_value"], finished[f"{name}_read"] = field.parser.quick(
                field.column, f"{name}_value"
            )
            is_unread = f"{name}_read IS NULL" + f" AND {field.column.sql} IS NOT NULL" * (
                not field.is_required
            )
            if self.has_leftovers:
                stored[name] = f"{name}_read"
                stored[f"{name}_text"] = f"CASE WHEN {is_unread} THEN {text(field.column, [''])} END"
            else:
                stored[name] = f"CASE WHEN {is_unread} THEN error('{_NOT_CLEAN}') ELSE {name}_read END"
        file = {"file_cell": "file_index::USMALLINT" if self.files > 1 else "0::UTINYINT"}
        return [{**self.source.sheet.shared, **file}, self._cells, values, finished, stored]

    def _fill(self, relations: Iterator[str], layers: Sequence[Mapping[str, str]]) -> None:
        for batch, query in enumerate(relations):
            for layer in filter(None, layers):
                selected = ", ".join(f"{sql} AS {name}" for name, sql in layer.items())
                query = f"(SELECT {'' if layer is layers[-1] else '*, '}{selected} FROM {query})"
            verb = f"INSERT INTO {self.table}" if batch else self._create
            self.db.execute(f"{verb} {query}")

    def _read_leftovers(self) -> None:
        has_text = self.one(", ".join(f"count({name}_text) > 0" for name in self.fields))
        unread = [*compress(self.fields, has_text)]
        for parser in dict.fromkeys(self.fields[name].parser for name in unread):
            names = [name for name, field in self.fields.items() if field.parser is parser]
            texts = [
                f"SELECT file, {it}_text AS text FROM {self.table} WHERE {self.is_filled(it)}" for it in names
            ]
            values = [f"SELECT file, {it} AS value FROM {self.table}" for it in names]
            try:
                parser.settle(self, f"({' UNION ALL '.join(texts)})", f"({' UNION ALL '.join(values)})")
            except InputError as problem:
                self.source.problems.append(problem)
            for name in filter(unread.__contains__, names):
                careful = parser.careful(f"{name}_text")
                self.rewrite(name, f"CASE WHEN {self.is_filled(name)} THEN {careful} ELSE {name} END")

    def set_aside(self, reason: str, where: str, counts_revenue: bool = True) -> None:
        """Remove these rows from the table, and count them in their files' readings."""
        revenue = "fsum(revenue)" if counts_revenue and "revenue" in self.columns else "0"
        totals = self.each(f"count(*), {revenue}", where)
        if any(rows for rows, _ in totals):
            self.delete(where)
        for reading, (rows, amount) in zip(self.readings, totals, strict=True):
            leave_out(reading, reason, rows, amount or 0.0)

    def varying(self, names: Iterable[str]) -> list[str]:
        """These columns, except those that the source sets to a constant, which blank rows have too."""
        constant = {role for role, it in self.roles.items() if it.name in self.source.entry.set}
        return [name for name in names if name not in constant]

    def set_aside_filler(self, texts: Sequence[str]) -> None:
        """Leave out blank rows, and the headers that come from pasting files together."""
        cells = [*self.varying(texts), *self.fields, *(f"{name}_text" for name in self.fields)]
        self.set_aside(BLANK, " AND ".join(f"{cell} IS NULL" for cell in cells))
        headers = [f"{name}_text = {literal(field.column.name)}" for name, field in self.fields.items()]
        self.set_aside(HEADER, f"{headers[0]} AND {next(iter(self.fields))} IS NULL")

    def reject_unreadable(self, **also: tuple[str, str]) -> None:
        """Stop at, or quarantine, rows with an unread value. `also` adds a field's test and problem."""
        if self.source.problems:  # The settings that are still missing may make them readable.
            return
        tests = [
            (
                name,
                f"{name} IS NULL AND {'true' if it.is_required else self.is_filled(name)}",
                f"is not {it.parser.expected}",
            )
            for name, it in self.fields.items()
        ] + [(name, *test) for name, test in also.items()]
        cases = " ".join(
            f"WHEN {test} THEN [{literal(self.fields[name].column.name)}, "
            f"coalesce({name}_text, {name}::VARCHAR, ''), {literal(problem)}]"
            for name, test, problem in tests
        )
        where = " OR ".join(f"({test})" for _, test, _ in tests)
        if not any(has_bad_rows := self.files_with(where)):
            return
        single_out(has_bad_rows)
        bad = self.db.execute(
            f"SELECT rowid, CASE {cases} END FROM {self.table} WHERE {where} "
            f"ORDER BY rowid LIMIT {rows_to_report(self.source)}"
        ).fetchall()
        for line, (_, cause) in zip(self.source.sheet.locate([row for row, _ in bad]), bad, strict=True):
            report_bad_row(self.source, self.reading, line, *cause)
        self.reading.quarantined.sort(key=lambda row: int(row["line"]))
        self.set_aside(UNREADABLE, where)
        if not self.has("true"):
            raise no_readable_row(self.reading)

    def is_filled(self, name: str) -> str:
        return f"NOT {one_of(f'{name}_text', self.fields[name].blanks)}"

    def _skip(self, line: int, row: str, problem: str) -> None:
        report_bad_row(self.source, self.reading, line, "", row, problem)
        leave_out(self.reading, UNREADABLE, 1)
