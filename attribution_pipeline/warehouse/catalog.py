"""attribution.duckdb: a view for each table. It holds no data of ours, and may hold the analyst's."""

import re
from collections.abc import Mapping
from pathlib import Path

import duckdb

from attribution_pipeline.core.atomic import digest, read_json, replacing, write_json
from attribution_pipeline.core.sql import connect, exact_path, literal, statement
from attribution_pipeline.warehouse.journey_queries import continued_journeys, summed_paths
from attribution_pipeline.warehouse.packing import unpacked
from attribution_pipeline.warehouse.store import Store

CATALOG = "attribution.duckdb"


def sync_catalog(store: Store, force: bool = False) -> str | None:
    """Bring the views up to date, or say why some are not. The file is opened only if one changes."""
    catalog, record, views = store.root / CATALOG, store.root / "catalog.json", _views(store)
    if not catalog.exists():
        catalog.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        with replacing(catalog) as draft:
            _create(draft, views)
    elif force or read_json(record) != digest(views):
        try:
            # In place: a new file renamed over this one would drop the analyst's own tables.
            if taken := _create(catalog, views):
                return f"{catalog} has your own {', '.join(taken)}. Rename it to get our view of that name."
        except duckdb.Error as error:
            return (
                f"The views in {catalog} could not be updated, and the next refresh will try again. "
                f"Close it in other programs. {str(error).splitlines()[0]}"
            )
    else:
        return None
    write_json(record, digest(views))
    return None


def _views(store: Store) -> dict[str, str]:
    """The statements that make each view, by its name."""

    def files(pattern: str) -> str:
        return literal(f"{exact_path(store.root / 'tables')}/{pattern}")

    def rows(name: str) -> str:
        stored = f"read_parquet({files(f'{name}/*.parquet')}, hive_partitioning = false)"
        return unpacked(stored, store.tables[name].schema)

    views = {name: f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM {rows(name)};" for name in store.tables}
    others = statement(
        __package__,
        "catalog",
        continued=continued_journeys(rows("journeys")),
        stored_paths=rows("paths"),
        paths_manifest=files("paths/manifest.json"),
        journeys_manifest=files("journeys/manifest.json"),
        summed_paths=summed_paths("held", "window_start, window_end"),
        manifests=files("*/manifest.json"),
        quarantine=files("input_files/quarantine.json"),
        names=files("input_files/names.json"),
    )
    views |= {it[1]: it[0] for it in re.finditer(r"(?ms)^CREATE OR REPLACE VIEW (\w+).*?;$", others)}
    for name, table in store.tables.items():
        views[name] += f"COMMENT ON VIEW {name} IS {literal(table.description)};"
    return views


def _create(catalog: Path, views: Mapping[str, str]) -> list[str]:
    """Returns the names that the analyst's own tables and views have taken."""
    with connect() as db:
        # This older format opens in every DuckDB since 1.0. A file that exists keeps the one it has.
        options = "" if catalog.exists() else "(STORAGE_VERSION 'v1.0.0')"
        db.execute(f"ATTACH {literal(catalog)} AS attribution {options}; USE attribution")
        own = db.execute(
            "SELECT lower(table_name) FROM duckdb_tables() WHERE schema_name = 'main' UNION "
            "SELECT lower(view_name) FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal "
            "AND NOT regexp_matches(sql, 'tables/|last_day_has_events')"
        ).fetchall()
        taken = sorted(views.keys() & {name for (name,) in own})
        db.execute(
            f"BEGIN; {''.join(sql for name, sql in views.items() if name not in taken)} COMMIT; CHECKPOINT"
        )
    return taken
