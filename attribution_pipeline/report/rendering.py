"""The templates, which escape everything that is put into them."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from attribution_pipeline.report import wording
from attribution_pipeline.report.top_channels import ON_A_SCREEN


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("attribution_pipeline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["with_whole_dates"] = _with_whole_dates
    environment.globals |= {"EXCEEDS": wording.EXCEEDS, "ON_A_SCREEN": ON_A_SCREEN}
    return environment


def _with_whole_dates(text: str) -> Markup:
    """Wraps dates in an element that does not break, or a line could end at one of their hyphens."""
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r"<time>\g<0></time>", str(escape(text))))
