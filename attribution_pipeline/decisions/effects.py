"""The `incremental` model: what would be lost without each paid channel, by the logs and tests together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Bools, Floats
from attribution_pipeline.core.names import BASELINE
from attribution_pipeline.core.window import Window
from attribution_pipeline.decisions import belief
from attribution_pipeline.decisions.belief import Z_95
from attribution_pipeline.decisions.logs import Guess, Logs, guess
from attribution_pipeline.decisions.tables import LOGS, TEST, numbers, table_of, with_bounds
from attribution_pipeline.models.estimate import at_most

EFFECTS_SCHEMA = pa.schema(
    {"channel": pa.string(), "channel_key": pa.string()}
    | numbers("spend", *with_bounds("conversions", "revenue"))
    | {"evidence": pa.string()}
    | dict.fromkeys(("sought_out", "is_logged", "spend_is_partial"), pa.bool_())
    | numbers("revenue_per_conversion", "window_days", "orders_per_buyer")
    | {"conversions_quantiles": pa.list_(pa.float64())}
)
_SOUGHT_OUT = 0.5


def incremental_effects(
    window: Window | None,
    spend: Mapping[str, float],
    logs: Logs,
    tests: pa.Table | None = None,
    name: Callable[[str], str] = str,
    partly_known: Collection[str] = (),
) -> pa.Table:
    """A row for each channel with spend, and then `(baseline)` with the rest of the totals.

    `name` gives a channel key's spelling. A test's result is applied per unit of spend, so it is not used for
    a channel whose spend is only `partly_known`.
    """
    keys = sorted(key for key, amount in spend.items() if amount > 0)
    spent = np.array([spend[key] for key in keys], float)
    prior, own_tests = guess(logs, keys, spent), defaultdict(list)
    for test in () if tests is None else tests.to_pylist():
        own_tests[test["channel_key"]].append(test)
    is_tested = np.array([key in own_tests and key not in partly_known for key in keys], bool)
    quantiles = belief.untested(prior.conversions, prior.log_sd).clip(max=logs.conversions)
    for row in np.flatnonzero(is_tested & (prior.conversions > 0)):
        centre = prior.conversions[row]
        measured = belief.pooled(own_tests[keys[row]], window, spent[row], centre)
        quantiles[row] = belief.tested(centre, prior.log_sd[row], *measured, logs.conversions)

    possible = belief.draws(quantiles, is_tested)
    conversions = _with_baseline(belief.summary(quantiles), possible.sum(0), is_tested, logs.conversions)
    revenue = _with_baseline(
        _revenue(conversions[:, :-1], prior), prior.value @ possible, is_tested, logs.revenue
    )
    columns = {
        "channel": [*map(name, keys), BASELINE],
        "channel_key": [*keys, BASELINE],
        "spend": [*spent.tolist(), None],
        **dict(zip(with_bounds("conversions", "revenue"), [*conversions, *revenue], strict=True)),
        "evidence": [*(TEST if tested else LOGS for tested in is_tested), None],
        "sought_out": [*(prior.sought_out >= _SOUGHT_OUT).tolist(), None],
        "is_logged": [*prior.is_logged.tolist(), None],
        "spend_is_partial": [*(key in partly_known for key in keys), None],
        "revenue_per_conversion": [*prior.value.tolist(), None],
        "window_days": [None if window is None else len(window) - logs.empty_days] * (len(keys) + 1),
        "orders_per_buyer": [logs.orders_per_buyer] * (len(keys) + 1),
        "conversions_quantiles": [*quantiles.tolist(), None],
    }
    return table_of(columns, EFFECTS_SCHEMA)


def _revenue(conversions: Floats, prior: Guess) -> Floats:
    """Revenue with its interval. The margins of the orders' number and of their value add in squares."""
    middle = conversions[0]
    below, above = np.hypot(conversions[1:] - middle, Z_95 * prior.value_sd * middle)
    return np.asarray(prior.value * np.array([middle, (middle - below).clip(0), middle + above]))


def _with_baseline(figures: Floats, possible_sums: Floats, is_tested: Bools, total: float) -> Floats:
    """Adds a column for the baseline.

    If the effects exceed the total, untested ones are scaled down first.
    """
    measured = at_most(figures[0] * is_tested, np.array([total]))
    middle = measured + at_most(figures[0] * ~is_tested, np.array([max(total - measured.sum(), 0)]))
    rest = belief.around(max(total - middle.sum(), 0), (total - possible_sums).clip(0))
    return np.column_stack([[middle, np.minimum(figures[1], middle), figures[2].clip(middle, total)], rest])
