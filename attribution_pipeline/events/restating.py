"""Spend from several exports, in which a later one replaces an earlier one's figures."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.events.exchange import Exchange
from attribution_pipeline.events.grouping import platform_of
from attribution_pipeline.events.recency import Export, recency
from attribution_pipeline.events.small_files import SmallFile
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.loading.currencies import different
from attribution_pipeline.sources.platforms import platforms
from attribution_pipeline.sources.tables import SPEND_KEYS

_BY_CENTS, _BY_CREDITS = 0.03, 0.25
"""How far a platform restates its figures: usually, and when it credits invalid clicks."""
_ACCOUNTS = ("adaccount", "account", "advertiser", "customer")


class _Overlap(NamedTuple):
    earlier: int
    later: int
    days: int
    amount: float
    difference: float
    positions: list[int]


def combine_spend(
    db: Database, files: Sequence[SmallFile], exchange: Exchange | None, settings: Settings
) -> tuple[pa.Table, list[str]]:
    """The rows that stand, with each one's `platform`, and a remark on each file whose rows were replaced.

    Rows of no spend fill a file's pauses, so that a day with no row is one that no file spans.
    """
    if exchange:
        files = [file._replace(rows=exchange.of_spend(db, file.rows, file.reading)) for file in files]
    rows = pa.concat_tables(
        file.rows.append_column("file", pa.repeat(number, len(file.rows)))
        for number, file in enumerate(files)
    )
    db.register("spend_files", rows.append_column("position", pa.arange(0, len(rows))))
    exporters = [platforms().get(file.reading.platform) for file in files]
    db.register(
        "spend_exports",
        pa.table(
            {
                "file": range(len(files)),
                "recency": recency([file.export for file in files]),
                "exporter": pa.array([it and it.key for it in exporters], pa.string()),
                "exporter_source": pa.array([it and it.source for it in exporters], pa.string()),
            }
        ),
    )
    overlaps = _overlaps(db, files, settings) if files[1:] else []
    replaced = pa.array([position for it in overlaps for position in it.positions], pa.int64())
    db.register("replaced_spend", pa.table({"position": replaced}))
    query = statement(
        __package__,
        "spend_spans",
        keys=", ".join(SPEND_KEYS),
        platform=platform_of("coalesce(source, channel)"),
    )
    remarks = [
        f"{files[it.later].export.name} replaces spend of {it.amount:,.2f} in {files[it.earlier].export.name}"
        for it in overlaps
        if it.amount
    ]
    return db.sql(query).to_arrow_table(), remarks


def _overlaps(db: Database, files: Sequence[SmallFile], settings: Settings) -> list[_Overlap]:
    kinds: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for number, file in enumerate(files):
        kinds.setdefault((file.reading.platform, tuple(file.reading.naming_columns)), []).append(number)
    overlaps, choice = [], settings.input.overlapping_spend
    for ((platform, ours), earlier), ((other, theirs), later) in product(kinds.items(), repeat=2):
        names = _shared_names(ours, theirs)
        if (platform and other and platform != other) or not (names or (platform and other)):
            continue
        keys = [
            f"list_select(names, {[columns.index(it) + 1 for it in names]}::INTEGER[])"
            for columns in (ours, theirs)
        ]
        query = statement(
            __package__,
            "spend_overlaps",
            earlier=literal(earlier),
            later=literal(later),
            earlier_key=keys[0],
            later_key=keys[1],
        )
        for overlap in map(_Overlap._make, db.execute(query).fetchall()):
            old, new = files[overlap.earlier].export, files[overlap.later].export
            is_version = old.name == new.name and not old.is_present
            currencies = [{*files[it].reading.currencies} for it in (overlap.earlier, overlap.later)]
            # An account is billed in one currency.
            are_of_two = all(currencies) and len(different(currencies[0] | currencies[1])) == sum(
                map(len, currencies)
            )
            if (choice == "add" or (are_of_two and not choice)) and not is_version:
                continue
            if not (choice or is_version or _is_exported_again(old, new, names, overlap.difference)):
                raise InputError(
                    f"{old.name} and {new.name} have different spend for the same rows on {overlap.days:,} "
                    f"day{'s' * (overlap.days > 1)}, and nothing says whether they are of one account. If "
                    f'{new.name} is a later export of it, set input.overlapping_spend = "replace". '
                    'If they are of two accounts or platforms, set it to "add", '
                    "or put the platforms in the files' names."
                )
            overlaps.append(overlap)
    return overlaps


def _shared_names(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """The columns that both files break their rows down by. A name yields to its id, as it can change."""
    shared = [name for name in ours if name in theirs]
    return [
        it for it in shared if not {f"{it.removesuffix('name')}{end}" for end in ("id", "_id")} & {*shared}
    ]


def _is_exported_again(old: Export, new: Export, names: Sequence[str], difference: float) -> bool:
    """Whether two files with the same rows are plainly of one account."""
    is_one_series, has_moved_on = old.series == new.series, (old.first, old.last) != (new.first, new.last)
    if not difference or (is_one_series and (old.has_version or new.has_version)):
        return True
    if old.first is None:  # Totals with no dates could be of two periods.
        return False
    if difference <= _BY_CENTS or any(it.startswith(_ACCOUNTS) or it.endswith("id") for it in names):
        return True
    if difference <= _BY_CREDITS:
        return is_one_series or has_moved_on
    return is_one_series and has_moved_on and names != ["channel"]
