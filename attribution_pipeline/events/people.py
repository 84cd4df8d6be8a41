"""Which ids are one person or nobody, and which account each person belongs to."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.sql import Database, one_row, parquet_files, statement, write_unless_empty
from attribution_pipeline.events.log import Log, with_all_columns
from attribution_pipeline.events.orders import MOST_BUYERS
from attribution_pipeline.settings import Settings

ID_COLUMNS = ("user_id", "device_id", "account_id")


class _Step(NamedTuple):
    """A row whose column `key` is a listed id gets `value` in its column `target`."""

    key: str
    target: str
    value: str


# In the order in which they apply. Each has a file of ids, with what each `becomes`.
_STEPS = {
    "user": _Step("user_id", "user_id", "becomes"),
    "device": _Step("device_id", "device_id", "becomes"),
    "mapped_user": _Step("user_id", "user_id", "becomes"),
    "mapped_device": _Step("device_id", "device_id", "becomes"),
    "owner": _Step("device_id", "user_id", "coalesce(nullif(user_id, device_id), becomes)"),
    "users_account": _Step("user_id", "account_id", "coalesce(account_id, becomes)"),
    "devices_account": _Step("device_id", "account_id", "coalesce(account_id, becomes)"),
}
_ALIAS_REMARKS = {
    "becomes IS NOT NULL": "ids that an email address joins to another",
    "becomes IS NULL AND kind = 'user'": (
        "user ids that too many devices share, taken as none (input.max_devices)"
    ),
    "kind = 'device'": "devices that too many users share, taken as none (input.max_devices)",
}


def with_people(log: Log, stem: Path, steps: Collection[str] = _STEPS) -> Log:
    """Apply the steps to the log. A step is skipped unless it has a file whose name begins with `stem`."""
    for name, (key, target, value) in (it for it in _STEPS.items() if it[0] in steps):
        if (file := stem.with_suffix(f".{name}")).exists() and {key, target} <= {*log.traits.read_columns}:
            log = log.then(
                f"SELECT e.* REPLACE (if(id IS NULL, {target}, {value}) AS {target}) FROM",
                f"AS e LEFT JOIN {parquet_files([file])} ON id = {key}",
            )
    return log


def settle_people(
    db: Database, log: Log, maps: Sequence[pa.Table], settings: Settings, stem: Path
) -> list[str]:
    """Write the steps' files, and return what was inferred. `maps` are in order, the latest last."""
    traits, remarks, written = log.traits, list[str](), set[str]()

    def rows() -> str:
        return with_all_columns(with_people(log, stem, written).rows, traits.read_columns, "file", "position")

    def write(table: str) -> None:
        for (name,) in db.execute(f"SELECT DISTINCT kind FROM {table}").fetchall():
            written.add(name)
            write_unless_empty(
                db, f"SELECT id, becomes FROM {table} WHERE kind = '{name}'", stem.with_suffix(f".{name}")
            )

    for table in ("aliases", "mapped_accounts"):
        db.execute(f"CREATE OR REPLACE TEMP TABLE {table} (kind VARCHAR, id VARCHAR, becomes VARCHAR)")
    if traits.has_aliases:
        # A map can name an address that no row has as its user.
        in_use = f"SEMI JOIN {rows()} USING (user_id)" * (not maps)
        limits = {"max_devices": settings.input.max_devices, "most_ids": MOST_BUYERS}
        found = statement(__package__, "aliases", rows=rows(), only_those_in_use=in_use, **limits)
        db.execute(f"INSERT INTO aliases {found}")
        write("aliases")
        counts = one_row(db, f"SELECT {', '.join(f'count_if({it})' for it in _ALIAS_REMARKS)} FROM aliases")
        remarks += _counted(_ALIAS_REMARKS.values(), counts)
    if maps:
        from attribution_pipeline.events.identity_map import REMARKS, join_identities

        remarks += _counted(REMARKS, join_identities(db, maps, rows(), traits.has_logins, settings))
        write("mapped_ids")
    if settings.journeys.are_of_accounts:
        found = statement(__package__, "accounts", rows=rows(), has_logins=traits.has_logins)
        db.execute(f"CREATE OR REPLACE TEMP TABLE accounts AS {found}")
        write("accounts")
    return remarks


def _counted(texts: Iterable[str], counts: Iterable[int | None]) -> Iterator[str]:
    return (f"{text}: {count:,}" for text, count in zip(texts, counts, strict=True) if count)
