"""How figures and models are written for people."""

from attribution_pipeline.core.text import printable
from attribution_pipeline.settings.sections import INCREMENTAL, TIME_TO_EVENT

MODELS = {
    "markov": ("Markov", "Shares out credit by what the chain loses when a channel is removed."),
    "markov_state_mean": ("Markov, state mean", "The mean removal effect of the states ending in a channel."),
    "markov_per_journey": ("Markov, per journey", "Splits each conversion by its channels' removal effects."),
    "first_touch": ("First touch", "All to the first touch."),
    "last_touch": ("Last touch", "All to the last touch."),
    "last_non_direct": ("Last non-direct", "All to the last touch that is not a direct visit."),
    "linear": ("Linear", "The same to every touch."),
    "position_based": ("Position based", "Fixed parts to the first touch, the middle ones and the last."),
    "time_decay": ("Time decay", "More to the touches nearer the conversion."),
    "shapley": ("Shapley", "The same to every different channel on the path."),
    "time_to_event": ("Time to event", "Estimates from timing what would be lost without the channel."),
    "incremental": (
        "Incremental",
        "What would be lost without a paid channel, by the logs and lift tests together.",
    ),
}
EXCEEDS = "A channel here gets more credit than the journeys it touched earned."
MISSING = "-"


def label(model: str) -> str:
    return MODELS[model][0]


def meaning_of_credit(model: str) -> str:
    """The sentence that explains a model's credit where it first appears."""
    if model in (TIME_TO_EVENT, INCREMENTAL):
        return f"{label(model)} credit is an estimate of what would be lost without a channel."
    return f"{label(model)} credit is a channel's share of the journeys that converted, not what it caused."


def clipped(text: str, most: int = 1000) -> str:
    """Shortens a long text in the middle, since a message ends with its remedy."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def amount(value: float | None, sign: str = "") -> str:
    """Writes conversions or money, with decimals only for small amounts that are not whole."""
    if value is None:
        return MISSING
    if not round(value, 2):
        return "0"
    whole = abs(value) >= 9.95 or abs(value - round(value)) < 1e-9
    return f"{value:{sign},.{0 if whole else 1 if abs(value) >= 1 else 2}f}"


def signed(value: float | None) -> str:
    return amount(value, "+")


def rate(value: float | None) -> str:
    """Writes a ROAS or a CPA."""
    return MISSING if value is None else f"{value:,.{0 if abs(value) >= 1000 else 2}f}"


def percent(value: float | None, sign: str = "") -> str:
    if value is None:
        return MISSING
    if abs(value - round(value)) < 1e-12:
        return f"{round(value):{sign},.0%}"
    return "<0.1%" if not sign and value < 0.0005 else f"{value:{sign},.1%}"
