"""A window's results as tables that people read: channels and states go by their usual spelling."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.sequences import Sequences
from attribution_pipeline.journeys.paths import MEASURES
from attribution_pipeline.markov.chain import probabilities
from attribution_pipeline.markov.removal import set_effects, strongest_states
from attribution_pipeline.models.removal import effects_table
from attribution_pipeline.models.rules import CHAIN_RULES, RULES
from attribution_pipeline.models.splitting import ledger
from attribution_pipeline.results.attribution import Attribution
from attribution_pipeline.results.credit import credit_table
from attribution_pipeline.results.evidence import with_names
from attribution_pipeline.results.notes import notes
from attribution_pipeline.settings.base import unknown

_SUGGESTED_CHANNELS = 200
_SHOWN_REMARKS = 6


@dataclass(frozen=True)
class Findings:
    attribution: Attribution
    history: pa.Table | None = None
    """For a project: the credit table of its stored windows, up to this one."""

    @cached_property
    def credit(self) -> pa.Table:
        credit = credit_table(self.attribution)
        if problem := self.attribution.evidence.imbalance(credit):
            raise InputError(
                f"The figures do not add up, so none are given. {problem} Please report this as a fault."
            )
        return credit

    @cached_property
    def notes(self) -> list[str]:
        return notes(self.attribution, self.credit)

    @property
    def readings(self) -> list[str]:
        """How the files were read; those read alike share a line."""
        names: dict[str, list[str]] = {}
        remarks = self.attribution.evidence.remarks
        more = f"; and {len(remarks) - _SHOWN_REMARKS:,} more" * (len(remarks) > _SHOWN_REMARKS)
        for reading in self.attribution.evidence.readings:
            names.setdefault(reading.description, []).append(reading.name)
        return [
            f"{first}{f' and {len(others):,} more' if others else ''}: {description}"
            for description, (first, *others) in names.items()
        ] + [f"the files together: {'; '.join(remarks[:_SHOWN_REMARKS])}{more}"] * bool(remarks)

    def paths(self, top: int | None = None) -> pa.Table:
        """Each different path with its outcomes, most conversions first. No touches is an empty text."""
        paths = self.attribution.evidence.paths
        steps, path = paths.steps.distinct()
        totals = {name: np.bincount(path, getattr(paths, name), len(steps)) for name in MEASURES}
        best = np.lexsort([-totals["non_conversions"], -totals["conversions"]])[:top]
        table = pa.table({"path": self._spelled(steps.take(best))} | {k: v[best] for k, v in totals.items()})
        return table.sort_by(
            [("conversions", "descending"), ("non_conversions", "descending"), ("path", "ascending")]
        )

    def transitions(self) -> pa.Table:
        counts = self.attribution.chain.counts()
        table = counts.append_column("probability", probabilities(counts)["probability"])
        return self._respelled(self._respelled(table, "from_state"), "to_state")

    def removal_effects(self) -> pa.Table:
        attribution = self.attribution
        names = [*map(attribution.name, attribution.evidence.paths.channels)]
        table = effects_table(attribution.effects, names, attribution.order)
        return table.rename_columns({"channel_key": "channel"})

    def sequences(self, top: int = 20) -> pa.Table:
        """The states with the largest removal effects, each removed alone."""
        if top < 0:
            raise InputError(f"The number of sequences must be 0 or more, not {top}.")
        chain = self.attribution.chain
        states, effects = strongest_states(chain, top)
        return pa.table(
            {
                "sequence": self._spelled(chain.states.take(states)),
                "visits": chain.visits[states],
                "removal_effect": effects[0],
                "revenue_removal_effect": effects[1],
            }
        )

    def without(self, channels: Iterable[str]) -> pa.Table:
        """One row: what the chain loses when all these channels are removed together."""
        attribution, chain = self.attribution, self.attribution.chain
        keys = attribution.evidence.paths.channels
        codes = sorted({self._code(channel, keys) for channel in channels})
        if not codes:
            raise InputError("Name at least one channel to remove.")
        effects = set_effects(chain, np.where(np.isin(chain.last_channel, codes), 0, -1), 1)
        return pa.table(
            {
                "without": [", ".join(attribution.name(keys[code]) for code in codes)],
                "conversions_lost": effects[0] * chain.conversions.sum(),
                "revenue_lost": effects[1] * chain.revenue.sum(),
                "removal_effect": effects[0],
                "revenue_removal_effect": effects[1],
                "order": [attribution.order],
            }
        )

    def reconciliation(self) -> pa.Table:
        lines = self.attribution.evidence.reconciliation
        kinds = {"status": pa.string(), "reason": pa.string(), "rows": pa.int64(), "revenue": pa.float64()}
        return pa.Table.from_pylist([line._asdict() for line in lines], pa.schema(kinds))

    def quarantine(self) -> pa.Table:
        """The unreadable rows that were set aside. Their values can be user ids."""
        rows = [
            row | {"file": it.name} for it in self.attribution.evidence.readings for row in it.quarantined
        ]
        texts = dict.fromkeys(("column", "value", "problem"), pa.string())
        return pa.Table.from_pylist(rows, pa.schema({"file": pa.string(), "line": pa.int64()} | texts))

    def journeys(self) -> pa.Table:
        """Holds user ids."""
        evidence = self._needing_events("journeys").evidence
        if evidence.journeys is None:
            raise InputError(
                "Journeys are not kept in memory under compute.memory_limit or compute.dask_scheduler. "
                "Make a project, and query its journeys table."
            )
        table = evidence.journeys().drop_columns(["user_group", "continues"])
        return self._respelled(table.sort_by([("ended_at", "ascending"), ("user_id", "ascending")]), "path")

    def ledger(self) -> pa.Table:
        """One row per conversion, model and channel. Holds user ids."""
        attribution = self._needing_events("ledger")
        rules = [model for model in attribution.models if model in RULES]
        effects = attribution.effects["markov"] if CHAIN_RULES.intersection(rules) else None
        evidence = attribution.evidence
        table = ledger(
            evidence.conversions, evidence.paths.channels, rules, effects, attribution.settings.model
        )
        return with_names(table, evidence.spellings)

    def _needing_events(self, table: str) -> Attribution:
        if self.attribution.evidence.conversions is None:
            raise InputError(f"A path table has no single conversions, so no {table}. Give an event log.")
        return self.attribution

    def _code(self, channel: str, keys: Sequence[str]) -> int:
        if channel_key(channel) in keys:
            return keys.index(channel_key(channel))
        names = [*map(self.attribution.name, keys)]
        if channel not in names:
            raise InputError(f"Cannot remove an {unknown('channel', channel, names[:_SUGGESTED_CHANNELS])}")
        return names.index(channel)

    def _spelled(self, steps: Sequences) -> pa.Array:
        return replace(steps, names=[*map(self.attribution.spelling, steps.names)]).text()

    def _respelled(self, table: pa.Table, column: str) -> pa.Table:
        texts = pc.unique(table[column])
        spelled = self._spelled(Sequences.from_text(texts)).take(pc.index_in(table[column], texts))
        return table.set_column(table.schema.get_field_index(column), column, spelled.cast(texts.type))
