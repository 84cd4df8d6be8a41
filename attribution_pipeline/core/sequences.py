"""Many paths in two flat integer arrays, so that no stage loops over them."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Bools, Ints
from attribution_pipeline.core.caching import cached_property

SEPARATOR = " > "
_ROWS_PER_TASK = 50_000


def offsets_of(lengths: Ints | Bools) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The runs `start, start + 1, ...` of the given lengths, end to end."""
    if not lengths.all():
        starts, lengths = starts[lengths > 0], lengths[lengths > 0]
    # A running sum of steps, since `np.repeat` is slow on short runs and keeps other threads waiting.
    offsets = offsets_of(lengths)
    steps = np.ones(offsets[-1], np.int64)
    steps[offsets[:-1]] = starts - np.concatenate([[0], (starts + lengths - 1)[:-1]])
    return np.cumsum(steps, out=steps)


@dataclass(frozen=True)
class Sequences:
    """Path `i` is `names[code]` for each code in `codes[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    codes: Ints
    names: Sequence[str]

    @classmethod
    def split(cls, texts: pa.Array | pa.ChunkedArray, separator: str = ">") -> Self:
        """Cut each text at the separator. Steps stay as written, spaces included; a null has none."""

        def encode(start: int) -> tuple[Ints, pa.DictionaryArray]:
            part = texts.slice(start, _ROWS_PER_TASK)
            part = part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part
            steps = pc.split_pattern(part, separator)
            return np.diff(steps.offsets.to_numpy()), steps.values.dictionary_encode()

        if len(texts) <= _ROWS_PER_TASK:
            lengths, steps = encode(0)
        else:
            with ThreadPoolExecutor(pa.cpu_count()) as pool:
                parts = list(pool.map(encode, range(0, len(texts), _ROWS_PER_TASK)))
            lengths = np.concatenate([lengths for lengths, _ in parts])
            steps = pa.concat_arrays([steps for _, steps in parts])
        return cls(offsets_of(lengths), steps.indices.to_numpy(), steps.dictionary.to_pylist())

    @classmethod
    def from_text(cls, texts: pa.Array | pa.ChunkedArray) -> Self:
        """The inverse of `text`."""
        steps = cls.split(pc.if_else(pc.equal(texts, ""), None, texts), SEPARATOR)
        return steps.renamed(steps.names)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        names = sorted({name for part in parts for name in part.names})
        codes = np.concatenate([part.among(names).codes for part in parts])
        return cls(offsets_of(np.concatenate([part.lengths for part in parts])), codes, names)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> Ints:
        """The path that each touch is on."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> Ints:
        """Each touch's place on its path, from 0."""
        return np.arange(len(self.codes)) - np.repeat(self.offsets[:-1], self.lengths)

    @cached_property
    def is_first_use(self) -> Bools:
        """Whether each touch is the first of its channel on its path."""
        narrow = self.codes.astype(np.min_scalar_type(len(self.names)))
        by_channel = np.argsort(narrow, kind="stable")  # A radix sort, on so narrow a type.
        rows, codes = self.rows[by_channel], narrow[by_channel]
        first = np.ones(len(codes), bool)
        first[by_channel[1:]] = (rows[1:] != rows[:-1]) | (codes[1:] != codes[:-1])
        return first

    def is_one_of(self, names: Iterable[str]) -> Bools:
        """Whether each touch has one of the names."""
        wanted = set(names)
        return np.array([name in wanted for name in self.names], bool)[self.codes]

    def take(self, rows: Ints) -> Self:
        lengths = self.lengths[rows]
        return type(self)(offsets_of(lengths), self.codes[spans(self.offsets[rows], lengths)], self.names)

    def keep(self, touches: Bools) -> Self:
        return type(self)(offsets_of(touches)[self.offsets], self.codes[touches], self.names)

    def renamed(self, names: Sequence[str]) -> Self:
        """Call code `i` by `names[i]`. Equal names then share a code, and codes follow the names' order."""
        return type(self)(self.offsets, self.codes, names).among(sorted(set(names)))

    def among(self, names: Sequence[str]) -> Self:
        """The same paths, coded by place in `names`, which must have every name in use."""
        place = {name: code for code, name in enumerate(names)}
        recode = np.array([place.get(name, -1) for name in self.names], np.int32)
        # numpy's `take` would first widen the codes to 64 bits, which takes most of its time.
        return type(self)(self.offsets, pa.array(recode).take(self.codes).to_numpy(), names)

    def as_bytes(self) -> pa.Array:
        """Each path as a short key. Keys sort as the paths' codes do."""
        codes = self.codes.astype(np.min_scalar_type(len(self.names)).newbyteorder(">"))
        buffers = [None, pa.py_buffer(self.offsets * codes.itemsize), pa.py_buffer(codes)]
        return pa.Array.from_buffers(pa.large_binary(), len(self), buffers)

    def distinct(self) -> tuple[Self, Ints]:
        """The different paths, and which of them each path is."""
        encoded = self.as_bytes().dictionary_encode()
        which = encoded.indices.to_numpy()
        example = np.empty(len(encoded.dictionary), np.int64)
        example[which] = np.arange(len(self))
        return self.take(example), which

    def text(self) -> pa.Array:
        """Each path as `a > b > c`."""
        steps = pa.array(self.names, pa.large_string()).take(self.codes)
        lists = pa.LargeListArray.from_arrays(self.offsets, steps)
        return pc.binary_join(lists, pa.scalar(SEPARATOR, pa.large_string()))
