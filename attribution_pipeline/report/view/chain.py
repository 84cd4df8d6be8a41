"""The Markov chain at its own order: a graph of its main states, its transitions and removal effects."""

from functools import partial

import numpy as np
from scipy import sparse

from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.arrays import Bools, Floats, Ints, ratio, sum_by
from attribution_pipeline.core.names import CONVERSION, START
from attribution_pipeline.markov.removal import strongest_states
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.journey_facts import keys_of
from attribution_pipeline.report.top_channels import MEASURES, Record, other_name
from attribution_pipeline.report.view.blocks import (
    Bar,
    Bars,
    Block,
    Cell,
    Graph,
    Label,
    Name,
    Node,
    Section,
    Table,
    figure,
    shade,
)
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import amount, percent

MOST_STATES = 500
_NODES, _NEXT_CHANNELS, _BARS = 8, 8, 10
_IN_A_HEADING, _IN_A_NODE = 26, 44
_EFFECTS = {"conversions": "removal_effect", "revenue": "revenue_removal_effect"}


def chain_section(content: Content, labels: Labels, measure: str) -> Section:
    states = States(content.analysis, labels)
    lede = f"Every journey leaves {START}, moves from touch to touch, and ends in {CONVERSION} or drops out."
    if (order := content.analysis.order) > 1:
        size = counted(len(states.chain.states) - 1, "state")
        lede += (
            f" Each of the model's {size} is the last {order} touches, or all of them while there are fewer."
        )
    pair: list[Block] = [states.graph()]
    if content.converts and (effects := _effects(content, labels, measure)).bars:
        pair.append(effects)
    blocks: list[list[Block]] = [pair, [states.transitions()]]
    if content.converts and order > 1:
        blocks.append([states.sequences(measure)])
    return Section("markov", "Markov chain", "The Markov chain", lede, blocks)


class States:
    def __init__(self, analysis: Analysis, labels: Labels) -> None:
        self._analysis, self._labels, self.chain = analysis, labels, analysis.chain
        # Rounded, since a stored chain's counts are made again from its probabilities.
        self._busiest: list[int] = (np.argsort(-self.chain.visits[1:].round(6), kind="stable") + 1).tolist()

    def _label(self, state: int, room: int = 120) -> Label:
        keys = keys_of(self.chain.states, state)
        steps = [(self._analysis.spelling(key), key) for key in keys]
        names = self._labels.path(steps, max(room // max(len({*keys}), 1), _IN_A_HEADING)).names
        return Label([*[Name(START)] * (len(keys) < self.chain.order), *names])

    def _chance(self, counts: Floats, state: int) -> float:
        return float(counts[state] / self.chain.visits[state])

    def graph(self) -> Graph:
        chain, drawn = self.chain, self._drawn()
        size = len(chain.states)
        moves = sparse.csr_array((chain.moves, (chain.source, chain.target)), (size, size))
        chances = ratio(moves[[0, *drawn]][:, drawn].toarray(), chain.visits[[0, *drawn], None])
        np.fill_diagonal(chances[1:], 0)
        lengths = chain.states.lengths[drawn]
        nodes = [
            Node(
                self._label(state, _IN_A_NODE),
                float(chances[0, place]),
                self._chance(chain.conversions, state),
                self._chance(chain.non_conversions, state),
                {int(it): float(onward[it]) for it in _arrows(onward, lengths > lengths[place])},
            )
            for place, (state, onward) in enumerate(zip(drawn, chances[1:], strict=True))
        ]
        hint = "Thicker is likelier. Curved arrows show the likeliest moves among these numbered states."
        some = f", {len(drawn)} busy states of {size - 1:,}" * (len(drawn) < size - 1)
        return Graph("graph", f"From start to finish{some}", nodes, hint)

    def _drawn(self) -> list[int]:
        """The states to draw: the busiest of full length, each after the shorter states that lead to it."""
        chain, lengths, drawn = self.chain, self.chain.states.lengths, dict[int, None]()
        longest = lengths.max()
        for state in [it for it in self._busiest if lengths[it] == longest][:_NODES]:
            way = [state]
            while (
                ins := np.flatnonzero((chain.target == way[0]) & (lengths[chain.source] < lengths[way[0]]))
            ).size:
                way.insert(0, int(chain.source[ins[0]]))
            if not drawn or len(drawn.keys() | {*way} - {0}) <= _NODES:
                drawn |= dict.fromkeys(it for it in way if it)
        return [*drawn]

    def transitions(self) -> Table:
        chain, states = self.chain, [0, *self._busiest[:MOST_STATES]]
        keys, channel = chain.states.names, chain.last_channel[chain.target]
        busiest = np.argsort(-sum_by(channel, chain.moves, len(keys)).round(6), kind="stable")
        shown = busiest[: _NEXT_CHANNELS + (len(keys) == _NEXT_CHANNELS + 1)]
        column = np.full(len(keys), len(shown))
        column[shown] = np.arange(len(shown))
        moves = sparse.csr_array(
            (chain.moves, (chain.source, column[channel])), (len(chain.states), len(shown) + 1)
        )
        counts = np.column_stack(
            [moves[states].toarray(), chain.conversions[states], chain.non_conversions[states]]
        )
        chances = counts / chain.visits[states, None]
        names = [
            self._labels.names.short(self._analysis.spelling(keys[code]), _IN_A_HEADING) for code in shown
        ]
        names.append(other_name(len(keys) - len(shown)))
        headings = [*(f"To {name}" for name in names), "Converts", "Drops out"]

        def chance(place: int, row: Record) -> Cell:
            value = row["chances"][place]
            return Cell(percent(value), tone=shade(value, 0.8)) if value else Cell()

        # Shortened names can coincide, and a column must not be lost for that.
        headings = [it + " " * headings[:place].count(it) for place, it in enumerate(headings)]
        columns = {"Visits": lambda row: Cell(amount(chain.visits[row["state"]]))}
        columns |= {heading: partial(chance, place) for place, heading in enumerate(headings)}
        rows = [{"state": state, "chances": row} for state, row in zip(states, chances.tolist(), strict=True)]
        hint = "Read along a row: where journeys go next from that state."
        hint += f" These are the {MOST_STATES} busiest states." * (len(self._busiest) > MOST_STATES)
        hint += " transitions.csv has every move."
        named = ("State", lambda row: self._label(row["state"]))
        return Table.of("transition-table", rows, named, columns, title="Transitions", hint=hint)

    def sequences(self, measure: str) -> Table:
        by = MEASURES.index(measure)
        states, effects = strongest_states(self.chain, _BARS, by)
        rows = [{"state": state, "effect": effect} for state, effect in zip(states, effects[by], strict=True)]
        columns = {
            "Visits": lambda row: Cell(amount(self.chain.visits[row["state"]])),
            "Removal effect": lambda row: figure(row, "effect", percent),
        }
        named = ("Sequence", lambda row: self._label(row["state"]))
        return Table.of(
            "sequence-table", rows, named, columns, title=f"Sequences that matter most to {measure}"
        )


def _arrows(chances: Floats, is_longer: Bools) -> Ints:
    """The moves to draw from a state: all those to longer states, or else the likeliest one."""
    chosen = is_longer if chances[is_longer].any() else np.arange(len(chances)) == chances.argmax()
    return np.flatnonzero(chosen & (chances > 0))


def _effects(content: Content, labels: Labels, measure: str) -> Bars:
    effect, credit = _EFFECTS[measure], content.credit
    rows = sorted(
        (row for row in credit.ranked(measure) if row[effect] is not None), key=lambda it: -it[effect]
    )
    bars = [Bar.of(labels.in_chart(row), row, effect, percent) for row in rows[:_BARS]]
    hint = (
        f"The part of attributed {measure} that the chain loses if every journey stops at this channel. "
        "Journeys meet several channels, so effects can add up to more than 100%."
    )
    return Bars(
        "effects", f"Removal effects on {measure}" + f", top {_BARS}" * (len(rows) > _BARS), bars, hint
    )
