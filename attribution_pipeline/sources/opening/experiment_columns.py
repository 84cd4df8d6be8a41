"""The names that the columns of a list of lift tests go by."""

import re

from attribution_pipeline.sources.column_names import plain

_TESTED, _HELD_OUT = "(test|treatment|treated|exposed)(group)?", "(control|holdout|heldout)(group)?"
_USERS, _CONVERSIONS = "(users|size|people|population|n)", "(conversions|converters|orders|purchases)"
_BOUND = "(incrementalconversions|ci|confidence(interval)?)?{}(bound|ci)?"
# "lift" is not among them, since it is as often a percentage as a count.
_NAMES = {
    "channel": "channel(name)?",
    "goal": "goal",
    "start": "(test)?start(date|day)?|firstday|from",
    "end": "(test)?end(date|day)?|lastday|to",
    "incremental_conversions": f"incremental{_CONVERSIONS}",
    "standard_error": "(standard|std)err(or)?|se",
    "low": _BOUND.format("low(er)?"),
    "high": _BOUND.format("(high|upper)"),
    "confidence": "confidence(level)?",
    "test_users": _TESTED + _USERS,
    "test_conversions": _TESTED + _CONVERSIONS,
    "control_users": _HELD_OUT + _USERS,
    "control_conversions": _HELD_OUT + _CONVERSIONS,
    "spend": f"({_TESTED})?(spend|cost|amountspent)",
}


def experiment_role(name: str) -> str | None:
    """A currency after the name, as in "Spend (USD)", is no part of it."""
    key = plain(re.sub(r"\(([A-Z]{3}|[$€£¥])\)$", "", name[:100]))
    return next((role for role, pattern in _NAMES.items() if re.fullmatch(pattern, key)), None)
