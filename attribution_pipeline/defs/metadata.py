"""Tables and partitions as Dagster's metadata."""

from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from attribution_pipeline.execution import on_any_worker
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Outcome
from attribution_pipeline.pipeline.describing import describe
from attribution_pipeline.pipeline.recipes import Recipes
from attribution_pipeline.report.inline import (
    Link,
    Markdown,
)
from attribution_pipeline.warehouse.columns import meaning
from attribution_pipeline.warehouse.store import Table

_VALUES: dict[type, Any] = {Markdown: dg.MetadataValue.md, Link: dg.MetadataValue.url}


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(it.name, str(it.type), meaning(it.name, table.meanings)) for it in table.schema]
    )


def metadata_of(
    recipes: Recipes, asset: Asset, days: list[date], outcome: Outcome
) -> dict[date, dict[str, Any]]:
    work = partial(describe, recipes, asset, days, outcome)
    described = on_any_worker(recipes.settings, work) if asset.is_heavy and days else work()
    return {day: {name: _value(it) for name, it in shown.items()} for day, shown in described.items()}


def _value(value: object) -> object:
    if isinstance(value, Path):
        return dg.MetadataValue.path(value)
    return _VALUES[type(value)](str(value)) if type(value) in _VALUES else value
