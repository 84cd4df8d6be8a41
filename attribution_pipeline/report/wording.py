"""How figures, models and users' names are written for people."""

from rich.cells import cell_len

from attribution_pipeline.core.names import START
from attribution_pipeline.core.sequences import SEPARATOR
from attribution_pipeline.core.text import printable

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
        "The same for channels with spend, from the logs and lift tests together.",
    ),
}
EXCEEDS = "A channel here gets more credit than the journeys it touched earned."
NO_EXPERIMENT = "Timing (time_to_event) is an estimate from logs, not an experiment."
NO_BUDGET = "Credit is not cause. Before you move budget, see `attribution plan`."
MISSING = "-"
_LONGEST_NAME = 100


def label(model: str) -> str:
    return MODELS[model][0]


def clipped(name: str, most: int = _LONGEST_NAME) -> str:
    """Cut in the middle, because campaigns often differ only at their ends."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"


def fitted(name: str, width: int) -> str:
    """Clipped to a number of columns, of which some letters take two."""
    cuts = (clipped(name, most) for most in range(max(width, 3), 2, -1))
    return next((cut for cut in cuts if cell_len(cut) <= width), "…")


def sequence(state: str, order: int) -> str:
    """A state with fewer touches than the order is the start of a journey."""
    opens = state.count(SEPARATOR) + 1 < order
    return clipped(START + SEPARATOR + state if opens else state, 3 * _LONGEST_NAME)


def amount(value: float | None, sign: str = "") -> str:
    """Conversions or money: decimals only where they matter."""
    if value is None:
        return MISSING
    if not round(value, 2):
        return "0"
    whole = abs(value) >= 9.95 or abs(value - round(value)) < 1e-9
    return f"{value:{sign},.{0 if whole else 1 if abs(value) >= 1 else 2}f}"


def signed(value: float | None) -> str:
    return amount(value, "+")


def rate(value: float | None) -> str:
    """ROAS or CPA."""
    return MISSING if value is None else f"{value:,.{0 if abs(value) >= 1000 else 2}f}"


def percent(value: float | None, sign: str = "") -> str:
    if value is None:
        return MISSING
    if abs(value - round(value)) < 1e-12:
        return f"{round(value):{sign},.0%}"
    return "<0.1%" if not sign and value < 0.0005 else f"{value:{sign},.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
