"""Paths with their outcomes: all that most models need to know of a window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from attribution_pipeline.core.arrays import Floats, Ints, renumber, sum_by
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.limits import refuse_too_many_channels
from attribution_pipeline.core.names import channel_key, usual_spellings
from attribution_pipeline.core.sequences import Sequences, offsets_of
from attribution_pipeline.core.timelines import GROUPS
from attribution_pipeline.journeys.trimming import trim
from attribution_pipeline.settings.sections import JourneyRules
from attribution_pipeline.sources.tables import PathTable

MEASURES = ("conversions", "revenue", "non_conversions")
KEPT_GROUPS = 1 - np.identity(GROUPS)
"""Row `g` sums over every group of users but `g`."""


@dataclass(frozen=True)
class Shares:
    """The part of each path's outcomes that came from each group of users. Entries add up."""

    path: Ints
    group: Ints
    conversions: Floats
    revenue: Floats
    non_conversions: Floats
    segment: Ints | None = None
    """Each entry's segment, if there are segments."""

    def where(self, entries: Ints) -> Self:
        return type(self)(*(None if it is None else it[entries] for it in vars(self).values()))  # type: ignore[arg-type]

    def summed(self, paths: int, segments: int) -> Self:
        """The same shares, with one entry for each path, group and segment."""
        key, segments = self.path.astype(np.int64) * GROUPS + self.group, max(segments, 1)
        keys: Ints = key if self.segment is None else key * segments + self.segment.astype(np.int64)
        cells, cell = renumber(keys, paths * GROUPS * segments)
        a, b, c = (sum_by(cell, getattr(self, name), len(cells)) for name in MEASURES)
        segment = None
        if self.segment is not None:
            cells, segment = cells // segments, (cells % segments).astype(np.int32)
        return type(self)(
            (cells // GROUPS).astype(np.int32), (cells % GROUPS).astype(np.int8), a, b, c, segment
        )


@dataclass(frozen=True)
class Paths:
    """Step names are channel keys, in order. A path may be empty: its conversions are unattributed."""

    steps: Sequences
    conversions: Floats
    revenue: Floats
    non_conversions: Floats
    known_shares: Shares | None = None
    """None for a path table, which hides its users."""
    segments: Sequence[str] = ()
    """JSON objects, each with a value for every segment column."""

    @classmethod
    def of_shares(cls, steps: Sequences, shares: Shares, segments: Sequence[str] = ()) -> Self:
        a, b, c = (sum_by(shares.path, getattr(shares, name), len(steps)) for name in MEASURES)
        return cls(steps, a, b, c, shares, segments)

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Reads a table with the columns path, user_group and segments, and the measures."""
        paths, segments = (table[name].dictionary_encode().combine_chunks() for name in ("path", "segments"))
        a, b, c = (table[name].to_numpy().astype(float) for name in MEASURES)
        segment = segments.indices.to_numpy() if len(segments.dictionary) else None
        group = table["user_group"].to_numpy().copy()  # A view would keep all of a query's columns in memory.
        shares = Shares(paths.indices.to_numpy(), group, a, b, c, segment)
        return cls.of_shares(Sequences.from_text(paths.dictionary), shares, segments.dictionary.to_pylist())

    @classmethod
    def of_conversions(cls, conversions: pa.Table, channels: Sequence[str]) -> Self:
        """A path for each of the converting journeys, in their order."""
        steps, count = Sequences.from_text(conversions["path"]).among(channels), len(conversions)
        group, revenue = conversions["user_group"].to_numpy(), conversions["revenue"].to_numpy()
        return cls.of_shares(steps, Shares(np.arange(count), group, np.ones(count), revenue, np.zeros(count)))

    @classmethod
    def merge(cls, parts: Sequence[Self], distinct: bool = True) -> Self:
        """The parts as one, by default with each path once. Their shares stay apart until `compact`."""
        steps = Sequences.concatenate([part.steps for part in parts])
        steps, path = steps.distinct() if distinct else (steps, np.arange(len(steps), dtype=np.int32))
        firsts = np.cumsum([0] + [len(part.steps) for part in parts[:-1]])
        path = np.concatenate(
            [path[first + part.shares.path] for first, part in zip(firsts, parts, strict=True)]
        )
        group, a, b, c = (
            np.concatenate([getattr(part.shares, name) for part in parts]) for name in ("group", *MEASURES)
        )
        place = {it: code for code, it in enumerate(sorted({it for part in parts for it in part.segments}))}
        recoded = [
            np.array([place[it] for it in part.segments], np.int32)[part.shares.segment]
            for part in parts
            if part.segments
        ]
        segment = np.concatenate(recoded) if place else None
        return cls.of_shares(steps, Shares(path, group, a, b, c, segment), [*place])

    def compact(self) -> Self:
        return replace(self, known_shares=self.shares.summed(len(self.steps), len(self.segments)))

    def of_entries(self, entries: Ints) -> Self:
        """The paths and outcomes of only these entries of its shares."""
        shares = self.shares.where(entries)
        used, path = renumber(shares.path, len(self.steps))
        present, segment = (
            ((), None) if shares.segment is None else renumber(shares.segment, len(self.segments))
        )
        shares = replace(shares, path=path, segment=segment)
        segments = [self.segments[code] for code in present]
        return self.of_shares(self.steps.take(used), shares, segments).without_unused_channels()

    @property
    def channels(self) -> Sequence[str]:
        return self.steps.names

    @cached_property
    def shares(self) -> Shares:
        return self.known_shares or _deal(self)

    def by_group(self, measure: str) -> sparse.csr_array:
        """A measure as groups x paths."""
        if measure not in self._by_group:
            shares = self.shares
            values = getattr(shares, measure)
            some = np.flatnonzero(values != 0)
            # Built row by row, since from single entries SciPy would sort each group's paths.
            some = some[np.argsort(shares.group[some], kind="stable")]
            starts = offsets_of(np.bincount(shares.group[some], minlength=GROUPS)).astype(shares.path.dtype)
            entries = (values[some], shares.path[some], starts)
            self._by_group[measure] = sparse.csr_array(entries, shape=(GROUPS, len(self.steps)))
        return self._by_group[measure]

    @cached_property
    def _by_group(self) -> dict[str, sparse.csr_array]:
        return {}

    def release_memory(self) -> None:
        self._by_group.clear()

    def with_channels(self, channels: Sequence[str]) -> Self:
        """The same paths, coded against another list that has every channel on them."""
        return self if channels == self.channels else replace(self, steps=self.steps.among(channels))

    def without_unused_channels(self) -> Self:
        used = np.zeros(len(self.channels), bool)
        used[self.steps.codes] = True
        return self.with_channels(
            [name for name, is_used in zip(self.channels, used, strict=True) if is_used]
        )


def paths_of_tables(tables: Sequence[PathTable], rules: JourneyRules) -> tuple[Paths, dict[str, str]]:
    """Path tables summed and trimmed, and the spelling to show for each channel key."""
    written = Sequences.concatenate([table.steps for table in tables]) if tables[1:] else tables[0].steps
    measures = ([getattr(table, name) for table in tables] for name in MEASURES)
    conversions, revenue, others = (np.concatenate(it) if tables[1:] else it[0] for it in measures)
    keys = [channel_key(name) for name in written.names]
    refuse_too_many_channels(len(set(keys)))
    uses = np.ones(len(keys))
    if len({name.strip() for name in written.names}) > len(set(keys)):
        uses = sum_by(written.codes, (conversions + others)[written.rows], len(keys))
    steps, _ = trim(written.renamed(keys), rules)
    paths = Paths(steps, conversions, revenue * (conversions > 0), others)
    paths = paths.without_unused_channels() if len(steps.codes) < len(written.codes) else paths
    return paths, usual_spellings(zip(written.names, uses, strict=True))


def _deal(paths: Paths) -> Shares:
    """Deal a path table's journeys into groups at random, as if each were another user's."""
    random = np.random.default_rng(0)
    path, group, conversions = _scatter(paths.conversions, random)
    other_path, other_group, others = _scatter(paths.non_conversions, random)
    revenue = conversions * paths.revenue[path] / paths.conversions[path]
    none, no_others = np.zeros(len(others)), np.zeros(len(path))
    a, b, c = map(np.append, (conversions, revenue, no_others), (none, none, others))
    return Shares(np.append(path, other_path), np.append(group, other_group), a, b, c)


def _scatter(counts: Floats, random: np.random.Generator) -> tuple[Ints, Ints, Floats]:
    whole = np.ceil(np.minimum(counts, 2.0**53)).astype(np.int64)
    many = np.flatnonzero(whole > GROUPS)
    few = np.repeat(np.arange(len(counts)), np.where(whole > GROUPS, 0, whole))
    dealt = random.multinomial(whole[many], np.full(GROUPS, 1 / GROUPS)).ravel()
    path = np.concatenate([few, np.repeat(many, GROUPS)])
    group = np.concatenate([random.integers(GROUPS, size=len(few)), np.tile(np.arange(GROUPS), len(many))])
    return path, group, np.concatenate([np.ones(len(few)), dealt]) * counts[path] / whole[path]
