"""The chain as counts, and its two tables: transition counts and transition probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Floats, Ints, ratio, sum_by
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.names import CONVERSION, NULL, START
from attribution_pipeline.core.sequences import Sequences


@dataclass(frozen=True)
class Chain:
    """Journeys moving between states, and ending in them. State 0 is (start), and has no touches."""

    order: int
    states: Sequences
    source: Ints
    target: Ints
    moves: Floats
    conversions: Floats
    revenue: Floats
    non_conversions: Floats

    @cached_property
    def visits(self) -> Floats:
        return sum_by(self.source, self.moves, len(self.states)) + self.conversions + self.non_conversions

    @cached_property
    def last_channel(self) -> Ints:
        """The channel in which each state ends; -1 for (start)."""
        return np.concatenate([[-1], self.states.codes[self.states.offsets[2:] - 1]])

    def transitions(self, places: Ints) -> dict[str, pa.Array]:
        """The states on both sides. `places` count through the moves, the conversions and the other ends."""
        size = len(self.states)
        names = pa.concat_arrays(
            [pa.array([START]), self.states.text().cast(pa.string())[1:], pa.array([CONVERSION, NULL])]
        )
        every = np.arange(size)
        return {
            "from_state": names.take(np.concatenate([self.source, every, every])[places]),
            "to_state": names.take(np.concatenate([self.target, np.repeat([size, size + 1], size)])[places]),
        }

    def counts(self) -> pa.Table:
        """One row per transition that some journey made."""
        journeys = np.concatenate([self.moves, self.conversions, self.non_conversions])
        revenue = np.concatenate([np.zeros(len(self.moves)), self.revenue, np.zeros(len(self.states))])
        made = np.flatnonzero(journeys > 0)
        table = pa.table(
            {"order": np.full(len(made), self.order, np.int32)}
            | self.transitions(made)
            | {"journeys": journeys[made], "revenue": revenue[made]}
        )
        return table.sort_by([("from_state", "ascending"), ("to_state", "ascending")])

    @classmethod
    def from_model(cls, model: pa.Table) -> Self:
        """The chain that a table of `probabilities` describes."""
        states, source, target = numbered_states(model)
        size = len(states)
        flow = model["probability"].to_numpy() * model["visits"].to_numpy()
        earned = flow * model["mean_revenue"].fill_null(0).to_numpy()
        inside = target < size
        return cls(
            order=model["order"][0].as_py(),
            states=states,
            source=source[inside],
            target=target[inside],
            moves=flow[inside],
            conversions=sum_by(source, flow * (target == size), size),
            revenue=sum_by(source, earned, size),
            non_conversions=sum_by(source, flow * (target == size + 1), size),
        )


def numbered_states(rows: pa.Table) -> tuple[Sequences, Ints, Ints]:
    """The states in a table of transitions, and each row's two. (conversion) and (null) follow the last."""
    inner = pc.unique(rows["from_state"])
    inner = inner.filter(pc.not_equal(inner, START))
    names = pa.concat_arrays([pa.array([START]), inner, pa.array([CONVERSION, NULL])])
    source, target = (pc.index_in(rows[side], names).to_numpy() for side in ("from_state", "to_state"))
    return Sequences.from_text(pa.concat_arrays([pa.array([""]), inner])), source, target


def probabilities(counts: pa.Table) -> pa.Table:
    """Transition counts as plain ratios, with what converting from each state earns."""
    source = counts["from_state"].combine_chunks().dictionary_encode().indices.to_numpy()
    journeys = counts["journeys"].to_numpy()
    visits = sum_by(source, journeys, 0)[source]
    converts = pc.equal(counts["to_state"], CONVERSION).to_numpy()
    return (
        counts.select(["order", "from_state", "to_state"])
        .append_column("probability", pa.array(ratio(journeys, visits)))
        .append_column("visits", pa.array(visits))
        .append_column(
            "mean_revenue", pa.array(ratio(counts["revenue"].to_numpy(), journeys), mask=~converts)
        )
    )
