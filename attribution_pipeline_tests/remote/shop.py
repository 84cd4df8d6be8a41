"""The same simulated rows as files and as tables."""

import csv
import sqlite3
from contextlib import closing

from attribution_pipeline_tests.projects import HEADER, QUICK, add_sources, configure, day, events_of
from attribution_pipeline_tests.servers import run_sql

EVENTS = {"kind": "events", "database": "env:SHOP_DB", "table": "events"}
COLUMNS = (
    '(user_id text, device_id text, "timestamp" timestamptz, channel text, conversion integer, '
    "revenue numeric, conversion_id text)"
)


def lines_of(days):
    return "".join(events_of(day(number)) for number in days)


def _insert(days):
    rows = (
        ", ".join(f"'{it}'" if it else "NULL" for it in row)
        for row in csv.reader(lines_of(days).splitlines())
    )
    return f"INSERT INTO events VALUES ({'), ('.join(rows)})"


def fill_postgres(url, days):
    run_sql(url, f"CREATE TABLE IF NOT EXISTS events {COLUMNS}", _insert(days))


def run_sqlite(file, *statements):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return [connection.execute(it).fetchall() for it in statements][-1]


def fill_sqlite(file, days):
    run_sqlite(file, f"CREATE TABLE IF NOT EXISTS events {COLUMNS}", _insert(days))


def write_csv(file, days):
    file.write_text(HEADER + lines_of(days))
    return file


def project_on(folder, *sources, **sections):
    return add_sources(configure(folder, **QUICK | sections), *sources)


def rows_by_day(record):
    return {when: sum(it.days[when].rows for it in files) for when, files in record.events.by_day.items()}
