"""What Dagster's UI says of each partition. It holds no ids, since Dagster's log cannot be erased."""

from datetime import date
from typing import Any

from attribution_pipeline.core.goal_column import GOAL
from attribution_pipeline.core.sql import identifier, scratch_database
from attribution_pipeline.pipeline.asset import Asset, Preview
from attribution_pipeline.pipeline.building import Outcome
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.report.inline import (
    URL,
    Markdown,
    escape_markdown,
    markdown_table,
    without_urls,
)

_PREVIEW_ROWS = 12


def describe(
    recipes: Recipes, asset: Asset, days: list[date], outcome: Outcome
) -> dict[date, dict[str, Any]]:
    """Each partition's metadata. Entries that are shared or slow to make go only on the last."""
    stored, described = recipes.store.partitions(asset.name), {}
    for day in days:
        moved = {"moved": URL.sub("(url)", outcome.moved[day])} if day in outcome.moved else {}
        shown = {**moved, **asset.describe(recipes, day)}
        if day == days[-1]:
            if asset.preview and stored[day]["rows"]:
                shown["preview"] = _preview(recipes, asset, asset.preview, day)
            if stored[day]["settings"]:
                shown["settings"] = stored[day]["settings"]
            if not asset.stores_newest_only:
                shown["dagster/row_count"] = sum(partition["rows"] for partition in stored.values())
        if stored[day]["inputs"]:
            shown["built from"] = stored[day]["inputs"]
        if not asset.partitions.is_single and (stored[day]["rows"] or not asset.stores_newest_only):
            shown["dagster/partition_row_count"] = stored[day]["rows"]
        described[day] = shown | {"built at": stored[day]["built_at"]}
    return described


def _preview(recipes: Recipes, asset: Asset, preview: Preview, day: date) -> Markdown:
    keys, sums = list(preview.by), list(preview.sums)
    table = recipes.store.tables[preview.table or asset.name]
    keys = [GOAL.name] * bool(recipes.settings.goals and GOAL.name in table.schema.names) + keys
    columns = ", ".join([*map(identifier, keys), *(f"sum({it})::DOUBLE AS {it}" for it in sums)])
    query = f"SELECT {columns} FROM {recipes.store.relation(table.name, [day])} WHERE {preview.where}"
    query += f" GROUP BY ALL ORDER BY {sums[0]} DESC, {', '.join(map(identifier, keys))}" if sums else ""
    with scratch_database() as db:
        rows = db.sql(f"{query} LIMIT {_PREVIEW_ROWS}").to_arrow_table()
    cells = [map(_cell, row.values()) for row in without_urls(rows, keys).to_pylist()]
    return Markdown(markdown_table(keys + sums, ["---"] * len(keys + sums), *cells))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            f"{value:,.0f}" if value.is_integer() else f"{value:,.4f}" if abs(value) < 3 else f"{value:,.2f}"
        )
    return "" if value is None else escape_markdown(str(value)[:200] or "(no touch)")
