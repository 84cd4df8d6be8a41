"""Incremental effects -> a budget plan, with what it should gain and which channel to test next."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Bools, Floats
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.decisions import belief
from attribution_pipeline.decisions.allocation import ELASTICITY, ELASTICITY_RANGE, multipliers
from attribution_pipeline.decisions.belief import HIGH, LOW, MEDIAN, Z_95
from attribution_pipeline.decisions.holdouts import holdouts
from attribution_pipeline.decisions.tables import TEST, floats, not_in_spend, numbers, table_of, with_bounds
from attribution_pipeline.settings.plan import Plan

_AMOUNTS = with_bounds("conversions", "revenue")
_PLAN_CHANGES = with_bounds("plan_conversions_change", "plan_revenue_change")
_DESIGN = ("test_holdout_share", "test_days", "test_detectable_conversions", "test_lost_conversions")
PLAN_SCHEMA = pa.schema(
    {"channel": pa.string()}
    | numbers("spend", "proposed_spend", *(f"incremental_{name}" for name in _AMOUNTS))
    | {"evidence": pa.string(), "test_rank": pa.int32(), "test_worthwhile": pa.bool_()}
    | numbers(*_DESIGN, "conversions_change", "revenue_change", *_PLAN_CHANGES)
    | {
        "fixed": pa.bool_(),
        "is_logged": pa.bool_(),
        "spend_is_partial": pa.bool_(),
        "channel_key": pa.string(),
    }
)
_CAUTION = 2
"""Returns are taken this many quantiles from the median, at the 31st and 69th percentiles."""
_LAST = 1000
"""Cutting a channel with no touches is charged at this many times the best return, so it is cut last."""


def check_plan_channels(plan: Plan, channels: Iterable[str]) -> None:
    """Refuses plan settings that name an unknown channel. `channels` are those of all days together."""
    channels = {*channels}
    keys = {*map(channel_key, channels)}
    for setting, names in (("fixed", plan.fixed), ("bounds", plan.bounds)):
        if unknown := [name for name in names if channel_key(name) not in keys]:
            raise InputError(f"plan.{setting}: {not_in_spend(unknown[0], channels)}")


def budget_plan(effects: pa.Table, plan: Plan) -> pa.Table:
    """A row per channel with spend, the largest first. The `plan_` columns are the same in every row."""
    paid = effects.filter(effects["spend"].is_valid()).sort_by("channel_key")
    if not len(paid):
        return PLAN_SCHEMA.empty_table()
    spend, value = floats(paid, "spend"), floats(paid, "revenue_per_conversion")
    quantiles = floats(paid, "conversions_quantiles")
    is_tested = np.array([evidence == TEST for evidence in paid["evidence"].to_pylist()])
    bounds, total = _bounds(plan, paid["channel_key"].to_pylist(), spend)
    # A channel whose spend is only partly known seems to return more than it does, so it is not moved.
    bounds[:, floats(paid, "spend_is_partial") > 0] = 1
    total = float(np.clip(total, *(bounds @ spend)))
    returns = quantiles * ((value if plan.maximize == "revenue" else 1) / spend)[:, None]
    gain, loss = returns[:, MEDIAN - _CAUTION], returns[:, MEDIAN + _CAUTION]
    # Orders follow a sought-out channel whatever it does, so only a test can earn it more money.
    trusted = is_tested | (floats(paid, "sought_out") == 0)
    # Logs say nothing of a channel that is not in them, so it is the last to get or to give.
    is_known = is_tested | (floats(paid, "is_logged") > 0)
    scale = multipliers(
        spend, gain * trusted * is_known, np.where(is_known, loss, _LAST * loss.max()), bounds, total
    )
    fixed = bounds[0] == bounds[1]
    columns = {
        **{
            name: paid[name].to_pylist()
            for name in ("channel", "channel_key", "spend", "evidence", "is_logged", "spend_is_partial")
        },
        **{f"incremental_{name}": paid[name].to_pylist() for name in _AMOUNTS},
        "proposed_spend": spend * scale,
        "fixed": fixed.tolist(),
        **_changes(paid, scale, quantiles, is_tested),
        **_tests(paid, quantiles, floats(effects, "conversions").sum(), fixed),
    }
    return table_of(columns, PLAN_SCHEMA).sort_by([("spend", "descending"), ("channel_key", "ascending")])


def _bounds(plan: Plan, keys: list[str], spend: Floats) -> tuple[Floats, float]:
    """The lowest and highest multiplier of each channel's spend, and the total to reach."""
    own = plan.limits()
    bounds = 1 + np.array([own.get(key, (-plan.max_change, plan.max_change)) for key in keys], float).T
    lowest, highest = bounds @ spend / spend.sum() - 1
    if not lowest - 1e-9 <= plan.total_change <= highest + 1e-9:
        raise InputError(
            f"The bounds let the total change by {lowest:+.1%} to {highest:+.1%}, not by "
            f"{plan.total_change:+.1%}. Adjust plan.total_change, plan.max_change, plan.bounds or plan.fixed."
        )
    return bounds, spend.sum() * (1 + plan.total_change)


def _changes(paid: pa.Table, scale: Floats, quantiles: Floats, is_tested: Bools) -> dict[str, Any]:
    """The plan's expected gain. Its interval allows for doubt about effects and about diminishing returns."""
    moved = scale != 1
    possible = belief.draws(quantiles[moved], is_tested[moved])
    possible *= scale[moved, None] ** np.random.default_rng(1).uniform(*ELASTICITY_RANGE, possible.shape) - 1
    conversions, revenue = (
        floats(paid, name) * (scale**ELASTICITY - 1) for name in ("conversions", "revenue")
    )
    whole = belief.around(conversions.sum(), possible.sum(0))
    whole += belief.around(revenue.sum(), floats(paid, "revenue_per_conversion")[moved] @ possible)
    repeated = {name: np.full(len(paid), figure) for name, figure in zip(_PLAN_CHANGES, whole, strict=True)}
    return {"conversions_change": conversions, "revenue_change": revenue, **repeated}


def _tests(paid: pa.Table, quantiles: Floats, conversions: float, fixed: Bools) -> dict[str, Any]:
    """Designs each channel's test, and ranks the channels by how uncertain their effect is."""
    doubt, spend = (quantiles[:, HIGH] - quantiles[:, LOW]) / (2 * Z_95), floats(paid, "spend")
    columns: dict[str, Any] = {name: [None] * len(paid) for name in (*_DESIGN, "test_worthwhile")}
    if days := paid["window_days"][0].as_py():
        repeats = paid["orders_per_buyer"][0].as_py()
        tests = holdouts(floats(paid, "conversions"), doubt, spend, conversions, days, repeats)
        columns = dict(zip(_DESIGN, (tests.share, tests.days, tests.detectable, tests.cost), strict=True))
        columns["test_worthwhile"] = tests.worthwhile.tolist()
    order = np.lexsort([-spend, -doubt.round(9), fixed])
    return columns | {"test_rank": (order.argsort() + 1).tolist()}
