"""DuckDB connections, and SQL kept in files beside the code that runs it."""

import atexit
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from attribution_pipeline.core.scratch import private_folder
from attribution_pipeline.core.threads import begun_in_threads

T = TypeVar("T")
Database = duckdb.DuckDBPyConnection
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}


@contextmanager
def connect(
    memory_bytes: int | None = None, threads: int | None = None, scratch_dir: Path | None = None
) -> Iterator[Database]:
    """An in-memory database that downloads nothing and spills only to a private folder."""
    limits = {"memory_limit": memory_bytes and f"{memory_bytes}B", "threads": threads}
    with private_folder(scratch_dir) as spill:
        config = OFFLINE | {"temp_directory": str(spill)} | {k: v for k, v in limits.items() if v}
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            db.execute("SET enable_external_file_cache = false")  # The system caches local files already.
            yield db


@contextmanager
def scratch_database() -> Iterator[Database]:
    """A connection for steps that have no database of their own. Opening one takes longer than they do."""
    with cursor_of(_shared(os.getpid())) as db:
        yield db


def cursor_of(db: Database) -> Database:
    """Another connection to the same tables, for another thread."""
    return db.cursor().execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")


def side_by_side(
    db: Database, tasks: Sequence[Callable[[Database], T]]
) -> AbstractContextManager[Generator[Callable[[], T]]]:
    """Runs a few tasks at a time, because DuckDB reads a small file on only one thread.

    Closing waits for the tasks that have begun, so that none outlives the database after an error.
    """

    def run(task: Callable[[Database], T]) -> T:
        with cursor_of(db) as own:
            return task(own)

    # A lone task may be a long one, and only the main thread's queries stop at Ctrl-C.
    return closing(
        begun_in_threads(run, tasks, threads_of(db)) if tasks[1:] else (partial(it, db) for it in tasks)
    )


@cache
def _shared(process: int) -> Database:
    """One for each process, since a fork cannot use its parent's."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(connect())


def scratch_folder(db: Database) -> Path:
    """The connection's private folder, which goes when it closes."""
    return Path(one_row(db, "SELECT current_setting('temp_directory')")[0])


def threads_of(db: Database) -> int:
    return int(one_row(db, "SELECT current_setting('threads')")[0])


@cache
def _source(package: str, name: str) -> str:
    return files(package).joinpath(f"{name}.sql").read_text(encoding="utf-8")


def statement(package: str | None, name: str, /, **parts: object) -> str:
    """The text of `name.sql` with its `{parts}` filled in. Users' text goes through `literal` first."""
    return _source(str(package), name).format(**parts)


def literal(value: object) -> str:
    """A value as SQL: lists as lists, None as NULL, all else as quoted text."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: Path) -> str:
    """The path as a DuckDB file pattern that matches only itself, such as `export [1].csv`."""
    return "".join(f"[{char}]" if char in "[*?" else char for char in str(path))


def one_row(db: Database, query: str) -> tuple[Any, ...]:
    return db.execute(query).fetchall()[0]


def write_unless_empty(db: Database, query: str, target: Path) -> None:
    """Writes the rows as Parquet. A stored record may point at the target, so it is never half written."""
    draft = target.with_name(f"draft-{target.name}")
    if one_row(db, f"COPY ({query}) TO {literal(draft)} (FORMAT parquet)")[0]:
        draft.replace(target)
    else:
        draft.unlink()


def parquet_files(files: Iterable[Path]) -> str:
    """SQL that reads exactly these files. A folder such as `day=1` must not become a column."""
    return f"read_parquet({literal([*map(exact_path, files)])}, hive_partitioning = false)"
