"""The settings as a commented TOML file, made from the model so that the two cannot drift apart."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit
from pydantic.fields import FieldInfo

from attribution_pipeline.settings.base import Section
from attribution_pipeline.settings.sections import Settings

_EXAMPLES = {
    "input.currency": "USD",
    "input.date_order": "dmy",
    "input.decimal": ",",
    "input.conversion_events": ["purchase"],
    "input.visit_events": ["page_view"],
    "input.converting_statuses": ["completed"],
    "input.line_items": True,
    "input.placeholder_ids": ["guest"],
    "input.overlapping_spend": "add",
    "channels.payment_domains": ["pay.example"],
    "input.table": "Sheet1",
    "input.encoding": "cp1250",
    "channels.rules": [{"name": "Brand Search", "medium": "cpc", "campaign": ["brand_*", "search_brand_*"]}],
    "journeys.impression_lookback_days": 1,
    "journeys.max_touches": 10,
    "model.models": ["markov", "last_touch"],
    "report.segments": ["country", "customer"],
    "plan.goal": "won",
    "plan.bounds": {"Display": ["-50%", "0%"]},
    "schedule.start": date(2026, 1, 1),
    "schedule.end": date(2026, 12, 31),
    "publish.to": "env:BI_DB",
    "pages.port": 3001,
    "pages.url": "https://pages.example",
    "compute.memory_limit": "4GB",
    "compute.threads": 4,
    "compute.scratch_dir": "scratch",
    "compute.dask_scheduler": "tcp://127.0.0.1:8786",
}
_GOALS_EXAMPLE = """
# Several kinds of conversion, each with the events that count as it.
#   [goals]
#   signup = ["Signed Up"]
#   won = { events = ["won"], lookback_days = 120 }"""
_SOURCES_EXAMPLE = """
# Files that need their own columns, filters or constants.
#   [[sources]]
#   kind = "conversions"
#   files = "crm/*.csv"
#   columns = { timestamp = "Signed On" }
#   where = { Region = ["EU", "UK"] }
#   set = { event = "won" }

# A table or a query. The variable holds a URL such as postgresql://user:password@host/name.
#   [[sources]]
#   kind = "events"
#   database = "env:SHOP_DB"
#   table = "public.events"
#   check_minutes = 60"""


def fields() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each setting's section, key and declaration."""
    for section, values in Settings():
        if isinstance(values, Section):
            yield from (
                (section, field.alias or key, field) for key, field in type(values).model_fields.items()
            )


def settings_file(chosen: Mapping[str, Any], hints: Mapping[str, Any]) -> str:
    """Writes the settings file.

    `chosen` values are set. The others are commented out, and show a hint, an example or their default.
    """
    lines = ["# Remove the # before a setting to change it, then run `attribution refresh`."]
    for section, key, field in fields():
        name = f"{section}.{key}"
        if f"[{section}]" not in lines:
            lines += ["", f"[{section}]"]
        default = key if field.default is None else field.default
        value = as_toml({**_EXAMPLES, **hints, **chosen}.get(name, default))
        assignment = f"{'' if name in chosen else '# '}{key} = {value}"
        lines.append(f"{assignment:37} # {field.description}")
    goals = {name.partition(".")[2]: it for name, it in chosen.items() if name.startswith("goals.")}
    lines += ["", "[goals]", *_assignments(goals)] if goals else [_GOALS_EXAMPLE]
    for entry in chosen.get("sources", ()):
        lines += ["", "[[sources]]", *_assignments(entry)]
    return "\n".join([*lines, _SOURCES_EXAMPLE]) + "\n"


def _assignments(values: Mapping[str, Any]) -> list[str]:
    return [f"{tomlkit.key(key).as_string()} = {as_toml(value)}" for key, value in values.items()]


def as_toml(value: object) -> str:
    """The value on one line, so that a single # can comment it out."""
    array = tomlkit.array()  # Inside an array, tables are written inline.
    array.append(str(value) if isinstance(value, Path) else value)
    return array.as_string()[1:-1]
