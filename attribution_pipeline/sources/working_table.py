"""The DuckDB table that holds a group's rows while they are read."""

from collections.abc import Sequence
from typing import Any

from attribution_pipeline.core.sql import Database, identifier, one_row
from attribution_pipeline.sources.lockstep import agreed, rows_by_file


class WorkingTable:
    """Columns are changed in place, so the rows are stored once and keep their order.

    A query that compares rows must keep the files apart, by grouping or partitioning by `file`.
    """

    def __init__(self, db: Database, table: str, files: int) -> None:
        self.db, self.table, self.files = db, identifier(table), files
        self.columns: set[str] = set()
        """The table's columns, apart from `file`."""

    def by_file(self, query: str) -> list[list[tuple[Any, ...]]]:
        return rows_by_file(self.db, query, self.files)

    def each(self, aggregates: str, where: str = "true") -> list[tuple[Any, ...]]:
        """The aggregates over each file's rows."""
        query = f"{aggregates} FROM {self.table} WHERE"
        if self.files == 1:  # DuckDB aggregates a large table faster without groups.
            return [one_row(self.db, f"SELECT {query} {where}")]
        found = self.by_file(f"SELECT file, {query} {where} GROUP BY file")
        of_no_rows = () if all(found) else one_row(self.db, f"SELECT {query} false")
        return [rows[0] if rows else of_no_rows for rows in found]

    def one(self, aggregates: str, where: str = "true") -> tuple[Any, ...]:
        """The aggregates over a file's rows. The files must agree on them."""
        return agreed(self.each(aggregates, where))

    def files_with(self, where: str) -> list[bool]:
        """Whether each file has such a row."""
        distinct = "DISTINCT" if self.files > 1 else ""  # With one file, the scan stops at the first row.
        found = self.by_file(f"SELECT {distinct} file FROM {self.table} WHERE {where} LIMIT {self.files}")
        return [*map(bool, found)]

    def has(self, where: str) -> bool:
        """Whether a file has such a row. The files must agree on that."""
        return agreed(self.files_with(where))

    def distinct(self, value: str, where: str = "true") -> list[list[str]]:
        """Each file's different values, sorted and without null."""
        found = self.each(f"list(DISTINCT {value} ORDER BY {value})", f"{value} IS NOT NULL AND {where}")
        return [values or [] for (values,) in found]

    def rewrite(self, name: str, sql: str) -> None:
        self.db.execute(f"ALTER TABLE {self.table} ALTER {name} SET DATA TYPE USING {sql}")

    def add(self, name: str, sql: str) -> None:
        """Add a column with these values, in place of any of that name."""
        self.db.execute(f"ALTER TABLE {self.table} ADD IF NOT EXISTS {name} BOOLEAN")
        self.columns.add(name)
        self.rewrite(name, sql)

    def drop(self, names: Sequence[str]) -> None:
        self.db.execute("".join(f"ALTER TABLE {self.table} DROP {name};" for name in names))
        self.columns -= {*names}

    def delete(self, where: str) -> None:
        self.db.execute(f"DELETE FROM {self.table} WHERE {where}")
