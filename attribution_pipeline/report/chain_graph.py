"""The chain at a size that can be drawn: states by their last channel, and small channels as one."""

from dataclasses import dataclass

import numpy as np

from attribution_pipeline.core.arrays import Floats, ratio, sum_by
from attribution_pipeline.markov.chain import Chain
from attribution_pipeline.report.top_channels import OTHER


@dataclass(frozen=True)
class ChainGraph:
    keys: list[str]
    folded: int
    chances: Floats
    """From (start) and each key, to each key, (conversion) and (null)."""

    def likeliest_next(self, place: int) -> int | None:
        """The other single channel to which most journeys move from this one."""
        onward = self.chances[place + 1, :-2] * [key not in (self.keys[place], OTHER) for key in self.keys]
        return int(onward.argmax()) if onward.any() else None


def channel_graph(chain: Chain, preferred: list[str], most: int) -> ChainGraph:
    """Keeps the `preferred` channels first, then those with most touches."""
    names, last = chain.states.names, chain.last_channel[1:]
    touches = sum_by(last, chain.visits[1:], len(names))
    rank = {key: place for place, key in enumerate(preferred)}
    codes = sorted(range(len(names)), key=lambda code: (rank.get(names[code], len(rank)), -touches[code]))
    codes = codes[: most + (len(names) == most + 1)]
    keys = [names[code] for code in codes] + [OTHER] * (len(codes) < len(names))
    node_of_channel = np.full(len(names), len(keys))
    node_of_channel[codes] = np.arange(1, len(codes) + 1)
    node, size = np.append(0, node_of_channel[last]), len(keys) + 1
    moves = sum_by(node[chain.source] * size + node[chain.target], chain.moves, size**2).reshape(size, size)
    ends = [sum_by(node, ended, size) for ended in (chain.conversions, chain.non_conversions)]
    counts = np.column_stack([moves[:, 1:], *ends])
    return ChainGraph(keys, len(names) - len(codes), ratio(counts, counts.sum(axis=1, keepdims=True)))
