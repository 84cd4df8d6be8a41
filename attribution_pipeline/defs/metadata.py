"""What Dagster's UI shows of a materialization. It holds no ids, since Dagster's log cannot be erased."""

from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg

from attribution_pipeline.core.goal_column import GOAL
from attribution_pipeline.core.sql import identifier, scratch_database
from attribution_pipeline.pipeline.asset import Asset, Preview
from attribution_pipeline.pipeline.building import Outcome
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.report.inline import (
    URL,
    Link,
    Markdown,
    escape_markdown,
    markdown_table,
    without_urls,
)
from attribution_pipeline.warehouse.columns import meaning
from attribution_pipeline.warehouse.store import Table

_PREVIEW_ROWS = 12
_VALUES: dict[type, Any] = {Markdown: dg.MetadataValue.md, Link: dg.MetadataValue.url}


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(it.name, str(it.type), meaning(it.name, table.meanings)) for it in table.schema]
    )


def describe(
    recipes: Recipes, asset: Asset, days: list[date], outcome: Outcome
) -> dict[date, dict[str, Any]]:
    """Each partition's metadata. Entries that are shared or slow to make go only on the last."""
    stored, described = recipes.store.partitions(asset.name), {}
    for day in days:
        moved = {"moved": URL.sub("(url)", outcome.moved[day])} if day in outcome.moved else {}
        shown = {name: _value(it) for name, it in {**moved, **asset.describe(recipes, day)}.items()}
        if day == days[-1]:
            if asset.preview and stored[day]["rows"]:
                shown["preview"] = _preview(recipes, asset, asset.preview, day)
            if stored[day]["settings"]:
                shown["settings"] = dg.MetadataValue.json(stored[day]["settings"])
            if not asset.stores_newest_only:
                shown["dagster/row_count"] = sum(partition["rows"] for partition in stored.values())
        if stored[day]["inputs"]:
            shown["built from"] = stored[day]["inputs"]
        if not asset.partitions.is_single and (stored[day]["rows"] or not asset.stores_newest_only):
            shown["dagster/partition_row_count"] = stored[day]["rows"]
        described[day] = shown | {"built at": stored[day]["built_at"]}
    return described


def _value(value: object) -> object:
    if isinstance(value, Path):
        return dg.MetadataValue.path(value)
    return _VALUES[type(value)](str(value)) if type(value) in _VALUES else value


def _preview(recipes: Recipes, asset: Asset, preview: Preview, day: date) -> dg.MetadataValue[str]:
    keys, sums = list(preview.by), list(preview.sums)
    table = recipes.store.tables[preview.table or asset.name]
    keys = [GOAL.name] * bool(recipes.settings.goals and GOAL.name in table.schema.names) + keys
    columns = ", ".join([*map(identifier, keys), *(f"sum({it})::DOUBLE AS {it}" for it in sums)])
    query = f"SELECT {columns} FROM {recipes.store.relation(table.name, [day])} WHERE {preview.where}"
    query += f" GROUP BY ALL ORDER BY {sums[0]} DESC, {', '.join(map(identifier, keys))}" if sums else ""
    with scratch_database() as db:
        rows = db.sql(f"{query} LIMIT {_PREVIEW_ROWS}").to_arrow_table()
    cells = [map(_cell, row.values()) for row in without_urls(rows, keys).to_pylist()]
    return dg.MetadataValue.md(markdown_table(keys + sums, ["---"] * len(keys + sums), *cells))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            f"{value:,.0f}" if value.is_integer() else f"{value:,.4f}" if abs(value) < 3 else f"{value:,.2f}"
        )
    return "" if value is None else escape_markdown(str(value)[:200] or "(no touch)")
