"""The credit table: one row per model and channel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from attribution_pipeline.analysis.cautions import cautions, verdicts
from attribution_pipeline.analysis.reconciliation import USED
from attribution_pipeline.core.arrays import Floats, ratio
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.names import BASELINE, UNATTRIBUTED
from attribution_pipeline.decisions.tables import numbers
from attribution_pipeline.events.outcomes import NETTED_REFUND, TAKEN_OFF
from attribution_pipeline.models import time_to_event
from attribution_pipeline.models.estimate import (
    Estimate,
    interval,
    positive_interval,
    tail_index,
    unseen_orders,
)
from attribution_pipeline.models.removal_shares import REMOVALS
from attribution_pipeline.models.rules import CHAIN_RULES
from attribution_pipeline.settings.sections import INCREMENTAL, TIME_TO_EVENT

if TYPE_CHECKING:
    from attribution_pipeline.analysis.stages import Analysis

_AMOUNTS = ("conversions", "revenue")
_EFFECTS = ("removal_effect", "revenue_removal_effect")
_CHANGES = ("conversions_vs_last_touch", "revenue_vs_last_touch")
_TOUCHED = ("touched_conversions", "touched_revenue")


def _bounds(*names: str) -> list[str]:
    return [f"{name}_{side}" for name in names for side in ("low", "high")]


CREDIT_SCHEMA = pa.schema(
    {"window_start": pa.date32(), "window_end": pa.date32(), "model": pa.string(), "channel": pa.string()}
    | numbers(*_AMOUNTS, "share", *_EFFECTS)
    | {"order": pa.int32()}
    | numbers(*_bounds(*_AMOUNTS), *_TOUCHED, "spend", "roas", "cpa", *_bounds("roas", *_EFFECTS))
    | numbers(*_CHANGES, *_bounds(*_CHANGES), "delay_days")
    | {"verdict": pa.string(), "exceeds_touched": pa.bool_(), "caution": pa.string()}
    | {"days_before_data": pa.int32(), "days_without_events": pa.int32(), "provisional": pa.bool_()}
    | {"channel_key": pa.string(), "no_roas_reason": pa.string(), "goal": pa.string()}
)


def headline_of(models: Sequence[str]) -> str:
    """The model that a report leads with."""
    return "markov" if "markov" in models or not models else models[0]


def credit_table(analysis: Analysis) -> pa.Table:
    builder = _Builder(analysis)
    parts = [
        builder.incremental() if model == INCREMENTAL else builder.rows(model) for model in analysis.models
    ]
    size = sum(len(part["model"]) for part in parts)
    constants: dict[str, object] = {"goal": analysis.goal}
    if coverage := analysis.evidence.coverage:
        constants |= {
            "window_start": coverage.window.first,
            "window_end": coverage.window.last,
            "days_before_data": coverage.days_before_data,
            "days_without_events": len(coverage.days_without_events),
            "provisional": coverage.provisional,
        }

    def column(name: str, kind: pa.DataType) -> pa.Array:
        if not any(name in part for part in parts):
            return pa.array([constants[name]] * size, kind) if name in constants else pa.nulls(size, kind)
        if kind == pa.float64():
            values = np.concatenate([part.get(name, np.full(len(part["model"]), np.nan)) for part in parts])
            return pa.array(values, from_pandas=True)
        return pa.array(
            [cell for part in parts for cell in part.get(name, [None] * len(part["model"]))], kind
        )

    columns = [*map(column, CREDIT_SCHEMA.names, CREDIT_SCHEMA.types)]
    return pa.Table.from_arrays(columns, schema=CREDIT_SCHEMA)


class _Builder:
    """Rows are the channels on the paths, then those that only have spend, then what no channel gets."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        channels, spend = analysis.evidence.paths.channels, analysis.evidence.spend
        self._keys = [*channels, *sorted(spend.amounts.keys() - {*channels})]
        self._touched = analysis.touched
        self._cautions = cautions(analysis, self._touched[0])
        self._verdicts = verdicts(analysis)
        compares = analysis.settings.model.intervals or "last_touch" in analysis.models
        self._last_touch = analysis.estimate("last_touch") if compares else None
        orders = analysis.evidence.conversions
        self._tail = 0.0 if orders is None else tail_index(orders["revenue"].to_numpy())

    def rows(self, model: str) -> dict[str, Any]:
        analysis = self._analysis
        estimate = analysis.estimate(model)
        rest_key, rest = self._rest(model, estimate)
        keys = self._keys + [rest_key] * bool(rest.credit.any() or model == TIME_TO_EVENT)
        size, width = len(keys), estimate.credit.shape[1]

        def widened(values: Floats, unseen: float, last: Floats | float = np.nan) -> Floats:
            full = np.full((len(values), len(self._keys) + 1), unseen, float)
            full[:, :width], full[:, -1:] = values, last
            return full[:, :size]

        credit = widened(estimate.credit, 0, rest.credit)
        touched = widened(self._touched, 0, np.nan if model == TIME_TO_EVENT else rest.credit)
        rows = self._credit(model, keys, credit, touched) | {"caution": _padded(self._cautions, size)}
        if estimate.credit_replicates is not None and rest.credit_replicates is not None:
            low, high = _credit_interval(model, estimate.credit, estimate.credit_replicates, self._tail)
            rest_low, rest_high = _credit_interval(model, rest.credit, rest.credit_replicates, self._tail)
            rows |= _interval(_AMOUNTS, widened(low, 0, rest_low), widened(high, 0, rest_high))
        if estimate.effects is not None:
            rows |= _named(_EFFECTS, widened(estimate.effects, 0))
            if estimate.effect_replicates is not None:
                low, high = positive_interval(estimate.effects, estimate.effect_replicates, is_total=False)
                fall, rise = unseen_orders(estimate.effect_replicates, self._tail)
                low, high = np.maximum(low - fall, 0), np.minimum(high + rise, 1)
                rows |= _interval(_EFFECTS, widened(low, 0), widened(high, 0))
        if self._last_touch and model != "last_touch":
            changes = _change(estimate, self._last_touch, self._tail)
            rows |= {name: widened(it[None], 0)[0] for name, it in changes.items()}
        if model in REMOVALS or model in CHAIN_RULES:
            rows["order"] = [analysis.order] * size
        if model == TIME_TO_EVENT:
            rows["delay_days"] = widened(analysis.timing[1][None], np.nan)[0]
        if model in ("markov", TIME_TO_EVENT):
            rows["verdict"] = _padded(self._verdicts, size)
        return self._ranked(rows | self._returns(rows), len(self._keys))

    def incremental(self) -> dict[str, Any]:
        """It has rows only for the channels with spend, and its own intervals."""
        effects = self._analysis.incremental_effects
        keys, place = effects["channel_key"].to_pylist(), {key: it for it, key in enumerate(self._keys)}
        sides = ("", "_low", "_high")
        credit, low, high = (
            np.array([effects[name + side].to_pylist() for name in _AMOUNTS]) for side in sides
        )
        touched = np.pad(self._touched, ((0, 0), (0, len(self._keys) - self._touched.shape[1])))
        touched = np.column_stack([touched[:, [place[key] for key in keys[:-1]]], [np.nan, np.nan]])
        rows = self._credit(INCREMENTAL, keys, credit, touched)
        rows |= _interval(_AMOUNTS, low, high) if self._analysis.settings.model.intervals else {}
        return self._ranked(rows | self._returns(rows), len(keys) - 1)

    def _credit(self, model: str, keys: list[str], credit: Floats, touched: Floats) -> dict[str, Any]:
        return {
            "model": [model] * len(keys),
            "channel": [*map(self._analysis.name, keys)],
            "channel_key": keys,
            "share": ratio(credit[0], self._analysis.totals.credit[0, 0]),
            "exceeds_touched": (credit > touched * (1 + 1e-9) + 1e-12).any(axis=0).tolist(),
            **_named(_AMOUNTS, credit),
            **_named(_TOUCHED, touched),
        }

    @staticmethod
    def _ranked(rows: dict[str, Any], channels: int) -> dict[str, Any]:
        # Rounded, so that the order does not hang on the last digit of a sum.
        ranks = np.lexsort([-rows["conversions"].round(9), np.arange(len(rows["model"])) >= channels])
        return {
            name: cells[ranks] if isinstance(cells, np.ndarray) else [cells[rank] for rank in ranks]
            for name, cells in rows.items()
        }

    def _rest(self, model: str, estimate: Estimate) -> tuple[str, Estimate]:
        if model != TIME_TO_EVENT:
            return UNATTRIBUTED, self._analysis.unattributed
        return BASELINE, time_to_event.baseline(estimate, self._analysis.totals)

    @cached_property
    def _has_revenue(self) -> bool:
        """False if no conversion has a value, as with signups. Orders that were refunded did have one."""
        lines = self._analysis.evidence.reconciliation
        had_value = any(
            line.revenue for line in lines if line.status == USED or line.reason in (NETTED_REFUND, TAKEN_OFF)
        )
        return had_value or not self._analysis.totals.credit[0, 0]

    def _returns(self, rows: dict[str, Any]) -> dict[str, Any]:
        """Spend, ROAS and CPA. Both ratios need a whole spend above zero, and ROAS also needs revenue."""
        spend = self._analysis.evidence.spend
        if not spend.amounts:
            return {}
        spent = np.array([spend.amounts.get(key, np.nan) for key in rows["channel_key"]])
        gaps = [spend.gaps.get(key) for key in rows["channel_key"]]
        whole = np.where([gap is None for gap in gaps], spent, np.nan)
        whole[whole <= 0] = np.nan
        sides = [side for side in ("", "_low", "_high") if f"revenue{side}" in rows and self._has_revenue]
        roas = {f"roas{side}": ratio(rows[f"revenue{side}"], whole, np.nan) for side in sides}
        costs = {"cpa": ratio(whole, rows["conversions"], np.nan), "no_roas_reason": gaps}
        return costs if spend.is_shared else costs | {"spend": spent} | roas


def _credit_interval(model: str, credit: Floats, replicates: Floats, tail: float) -> tuple[Floats, Floats]:
    low, high = positive_interval(credit, replicates)
    if model == TIME_TO_EVENT:  # Its truth can be zero, which the log scale never reaches.
        low = np.maximum(interval(credit, replicates)[0], 0)
    return low, high + unseen_orders(replicates, tail)[1]


def _change(estimate: Estimate, last_touch: Estimate, tail: float) -> dict[str, Floats]:
    change = estimate.credit - last_touch.credit
    ours, theirs = estimate.credit_replicates, last_touch.credit_replicates
    if ours is None or theirs is None:
        return _named(_CHANGES, change)
    (low, high), (fall, rise) = interval(change, ours - theirs), unseen_orders(ours - theirs, tail)
    return _named(_CHANGES, change) | _interval(_CHANGES, low - fall, high + rise)


def _named(names: tuple[str, str], values: Floats, suffix: str = "") -> dict[str, Floats]:
    return {name + suffix: row for name, row in zip(names, values, strict=True)}


def _interval(names: tuple[str, str], low: Floats, high: Floats) -> dict[str, Floats]:
    return _named(names, low, "_low") | _named(names, high, "_high")


def _padded(cells: list[str | None], size: int) -> list[str | None]:
    return cells + [None] * (size - len(cells))
