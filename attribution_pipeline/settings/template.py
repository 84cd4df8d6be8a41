"""The settings as a commented TOML file, made from the model so that the two cannot drift apart."""

import json
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from pydantic.fields import FieldInfo

from attribution_pipeline.settings.sections import Settings

_EXAMPLES = {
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
    "plan.bounds": {"Display": ["-50%", "0%"]},
    "schedule.start": date(2026, 1, 1),
    "schedule.end": date(2026, 12, 31),
    "pages.port": 3001,
    "pages.url": "https://pages.example",
    "compute.memory_limit": "4GB",
    "compute.threads": 4,
    "compute.scratch_dir": "scratch",
    "compute.dask_scheduler": "tcp://127.0.0.1:8786",
}


def fields() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each setting's section, key and declaration."""
    for section, values in Settings():
        yield from ((section, key, field) for key, field in type(values).model_fields.items())


def settings_file(chosen: Mapping[str, Any], hints: Mapping[str, Any]) -> str:
    """`chosen` values are set. The others are commented out, with a hint, an example or their default."""
    lines = ["# Remove the # before a setting to change it, then run `attribution refresh`."]
    for section, key, field in fields():
        name = f"{section}.{key}"
        if f"[{section}]" not in lines:
            lines += ["", f"[{section}]"]
        default = key if field.default is None else field.default
        value = as_toml({**_EXAMPLES, **hints, **chosen}.get(name, default))
        assignment = f"{'' if name in chosen else '# '}{key} = {value}"
        lines.append(f"{assignment:37} # {field.description}")
    return "\n".join(lines) + "\n"


def as_toml(value: object) -> str:
    if isinstance(value, Mapping):
        keys = (key if key.isidentifier() and key.isascii() else as_toml(key) for key in value)
        return (
            "{"
            + ",".join(f" {key} = {as_toml(it)}" for key, it in zip(keys, value.values(), strict=True))
            + " }"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return str(value) if isinstance(value, date) else json.dumps(value, ensure_ascii=False, default=str)
