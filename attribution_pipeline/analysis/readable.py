"""A window's results as tables that people read: channels and states go by their usual spelling."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.analysis.evidence import with_names
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.arrays import Floats, sum_by
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.journeys.paths import MEASURES, Paths
from attribution_pipeline.markov.removal import set_effects, strongest_states
from attribution_pipeline.models import splitting
from attribution_pipeline.models.removal_shares import effects_table
from attribution_pipeline.models.rules import CHAIN_RULES, RULES
from attribution_pipeline.settings.base import unknown

_SUGGESTED_CHANNELS = 200
_SHOWN_REMARKS = 6


def readings(analysis: Analysis) -> list[str]:
    """Lines that say how the files were read. Files that were read alike share a line."""
    names: dict[str, list[str]] = {}
    remarks = analysis.evidence.remarks
    more = f"; and {len(remarks) - _SHOWN_REMARKS:,} more" * (len(remarks) > _SHOWN_REMARKS)
    for reading in analysis.evidence.readings:
        # Without folders, which for a project's outside files would show the machine's own paths.
        names.setdefault(reading.description, []).append(PurePath(reading.name).name)
    return [
        f"{first}{f' and {len(others):,} more' if others else ''}: {description}"
        for description, (first, *others) in names.items()
    ] + [f"the files together: {'; '.join(remarks[:_SHOWN_REMARKS])}{more}"] * bool(remarks)


def distinct_paths(paths: Paths) -> tuple[Sequences, dict[str, Floats]]:
    """Each different path, and its total conversions, revenue and non-conversions."""
    if paths.known_shares:  # Only a path table can repeat a path.
        return paths.steps, {name: getattr(paths, name) for name in MEASURES}
    steps, path = paths.steps.distinct()
    return steps, {name: sum_by(path, getattr(paths, name), len(steps)) for name in MEASURES}


def paths(analysis: Analysis) -> pa.Table:
    """Each different path with its outcomes, most conversions first. An empty path is an empty text."""
    steps, totals = distinct_paths(analysis.evidence.paths)
    keys = [("conversions", "descending"), ("non_conversions", "descending"), ("path", "ascending")]
    order = pc.sort_indices(pa.table(totals | {"path": steps.as_bytes()}), keys).to_numpy()
    return pa.table(
        {"path": _spelled(analysis, steps.take(order))} | {k: v[order] for k, v in totals.items()}
    )


def transitions(analysis: Analysis) -> pa.Table:
    table = analysis.transition_counts.append_column("probability", analysis.markov_model["probability"])
    return _respelled(analysis, _respelled(analysis, table, "from_state"), "to_state")


def removal_effects(analysis: Analysis) -> pa.Table:
    names = [*map(analysis.name, analysis.evidence.paths.channels)]
    table = effects_table(analysis.effects, names, analysis.order)
    return table.rename_columns({"channel_key": "channel"})


def sequences(analysis: Analysis, top: int = 20) -> pa.Table:
    """The states with the largest removal effects, each removed alone."""
    if top < 0:
        raise InputError(f"The number of sequences must be 0 or more, not {top}.")
    chain = analysis.chain
    states, effects = strongest_states(chain, top)
    return pa.table(
        {
            "sequence": _spelled(analysis, chain.states.take(states)),
            "visits": chain.visits[states],
            "removal_effect": effects[0],
            "revenue_removal_effect": effects[1],
        }
    )


def without(analysis: Analysis, channels: Iterable[str]) -> pa.Table:
    """One row: what the chain loses when all these channels are removed together."""
    chain = analysis.chain
    keys = analysis.evidence.paths.channels
    codes = sorted({_code(analysis, channel, keys) for channel in channels})
    if not codes:
        raise InputError("Name at least one channel to remove.")
    effects = set_effects(chain, np.where(np.isin(chain.last_channel, codes), 0, -1), 1)
    return pa.table(
        {
            "without": [", ".join(analysis.name(keys[code]) for code in codes)],
            "conversions_lost": effects[0] * chain.conversions.sum(),
            "revenue_lost": effects[1] * chain.revenue.sum(),
            "removal_effect": effects[0],
            "revenue_removal_effect": effects[1],
            "order": [analysis.order],
        }
    )


def plan(analysis: Analysis) -> pa.Table:
    if not (spend := analysis.evidence.spend).is_any:
        remedy = "Give each channel's spend with --spend, or with input.spend in the settings."
        raise InputError(f"A plan needs spend, and these days have none. {spend.problem or remedy}")
    if analysis.evidence.coverage and not analysis.settings.model.wants_timing:
        raise InputError("A plan needs the model incremental. Add it to model.models, or leave that unset.")
    return analysis.budget_plan


def comparison(results: Results) -> pa.Table:
    if results.comparison is None:
        raise InputError(
            'There is no earlier window with journeys. Give one to compare with, such as "previous".'
        )
    return results.comparison


def reconciliation(analysis: Analysis) -> pa.Table:
    lines = analysis.evidence.reconciliation
    kinds = {"status": pa.string(), "reason": pa.string(), "rows": pa.int64(), "revenue": pa.float64()}
    return pa.Table.from_pylist([line._asdict() for line in lines], pa.schema(kinds))


def quarantine(analysis: Analysis) -> pa.Table:
    """The unreadable rows that were set aside. Their values can be user ids."""
    rows = [row | {"file": it.name} for it in analysis.evidence.readings for row in it.quarantined]
    texts = dict.fromkeys(("column", "value", "problem"), pa.string())
    return pa.Table.from_pylist(rows, pa.schema({"file": pa.string(), "line": pa.int64()} | texts))


def journeys(analysis: Analysis) -> pa.Table:
    """One row per journey. It holds user ids."""
    evidence = _needing_events(analysis, "journeys").evidence
    if evidence.journeys is None:
        raise InputError(
            "Journeys are not kept in memory under compute.memory_limit or compute.dask_scheduler. "
            "Make a project, and query its journeys table."
        )
    table = evidence.journeys().drop_columns(["user_group", "continues", "goal"])
    return _respelled(analysis, table.sort_by([("ended_at", "ascending"), ("user_id", "ascending")]), "path")


def ledger(analysis: Analysis) -> pa.Table:
    """One row per conversion, model and channel. It holds user ids."""
    _needing_events(analysis, "ledger")
    rules = [model for model in analysis.models if model in RULES]
    effects = analysis.effects["markov"] if CHAIN_RULES.intersection(rules) else None
    evidence = analysis.evidence
    table = splitting.ledger(
        evidence.conversions, evidence.paths.channels, rules, effects, analysis.settings.model
    )
    return with_names(table, evidence.spellings)


def _needing_events(analysis: Analysis, table: str) -> Analysis:
    if analysis.evidence.conversions is None:
        raise InputError(f"A path table has no single conversions, so no {table}. Give an event log.")
    return analysis


def _code(analysis: Analysis, channel: str, keys: Sequence[str]) -> int:
    if channel_key(channel) in keys:
        return keys.index(channel_key(channel))
    names = [*map(analysis.name, keys)]
    if channel not in names:
        raise InputError(f"Cannot remove an {unknown('channel', channel, names[:_SUGGESTED_CHANNELS])}")
    return names.index(channel)


def _spelled(analysis: Analysis, steps: Sequences) -> pa.Array:
    return replace(steps, names=[*map(analysis.spelling, steps.names)]).text()


def _respelled(analysis: Analysis, table: pa.Table, column: str) -> pa.Table:
    texts = pc.unique(table[column])
    spelled = _spelled(analysis, Sequences.from_text(texts)).take(pc.index_in(table[column], texts))
    return table.set_column(table.schema.get_field_index(column), column, spelled.cast(texts.type))
