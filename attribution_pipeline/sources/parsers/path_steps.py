"""Paths as text or lists, cut into steps. Each distinct step is cleaned once, however often it occurs."""

import json
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.limits import MAX_PATH_TOUCHES
from attribution_pipeline.core.sequences import Sequences, offsets_of

MAX_RUN = 10_000
JOINER = "\x1f"
"""Separates steps that were never one text, and so may hold any usual separator."""
_OTHER_SEPARATORS = ("→", "»", "›", "|", ";", ",")
_LIST = r"^\s*(\[[^\]]*\]|\[\s*[\x22'].*[\x22']\s*\]|\{[^}]*\})\s*$"
_RUN = re.compile(
    r"(?P<name>.*?\S)\s*(?:×\s*|\([x×]\s*(?=\d+\))|(?<=\D )x (?=\d+$))(?P<run>\d+)\)?", re.DOTALL
)
_QUOTES = ('""', "''", "“”", "„“")


def split_paths(texts: pa.Array | pa.ChunkedArray, name: str, separator: str | None = None) -> Sequences:
    if separator:
        steps = Sequences.split(texts, separator)
        return _cleaned(steps, steps.names, name)
    sample = [text for text in texts.slice(0, 20).to_pylist() if text and text.strip()]
    if any(re.match(_LIST, text) for text in sample) and _are_lists(texts):
        return split_paths(_joined_lists(texts), name, JOINER)
    steps = Sequences.split(texts)
    if len(steps.codes) == len(texts) - texts.null_count:
        everything = "".join(steps.names)
        if other := next((mark for mark in _OTHER_SEPARATORS if mark in everything), None):
            return split_paths(texts, name, other)
    names = steps.names
    for shaft in "-=":
        if any(it.endswith(shaft) for it in names) and pc.any(pc.match_substring(texts, f"{shaft}>")).as_py():
            names = [it.rstrip(shaft) for it in names]
    # GA4 writes <Other>, which the split has cut.
    return _cleaned(steps, [re.sub(r"^\s*(<\w+)$", r"\1>", it) if "<" in it else it for it in names], name)


def _are_lists(texts: pa.Array | pa.ChunkedArray) -> bool:
    """Whether every path but a totals row's label is in brackets."""
    others = pc.invert(pc.match_substring_regex(texts, rf"{_LIST}|^\s*$"))
    return not pc.any(pc.and_(others, pc.match_substring(texts, ">"))).as_py()


def _joined_lists(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    inside = pc.replace_substring_regex(texts, r"^\s*[\[{](.*)[\]}]\s*$", r"\1")
    step = r"""\s*("(?:[^"\\]|\\.)*"[^,;>]*|'(?:[^'\\]|\\.)*'[^,;>]*|[^,;>]+)[,;>]?"""
    return pc.replace_substring_regex(inside, step, rf"\1{JOINER}")


def _cleaned(steps: Sequences, written: Sequence[str], file: str) -> Sequences:
    """Without quotes, padding and empty steps, and with each run written out."""
    cleaned = [_clean(step) for step in written]
    names, runs = (
        [name for name, _ in cleaned],
        np.array([min(run, MAX_RUN + 1) for _, run in cleaned], np.int64),
    )
    if (runs == 1).all():
        return Sequences(steps.offsets, steps.codes, names)
    repeats = runs[steps.codes]
    if runs.max() > MAX_RUN or repeats.sum() > MAX_PATH_TOUCHES:
        raise InputError(
            f"{file}: the run {written[int(runs.argmax())].strip()[:80]!r} passes the limit of {MAX_RUN:,} "
            f"touches in a run or {MAX_PATH_TOUCHES:,} in a table. Shorten the runs or remove their paths."
        )
    kept = np.cumsum(runs > 0, dtype=np.int32) - 1
    codes = np.repeat(kept[steps.codes], repeats)
    return Sequences(
        offsets_of(repeats)[steps.offsets],
        codes,
        [name for name, run in zip(names, runs, strict=True) if run],
    )


def _clean(step: str) -> tuple[str, int]:
    """A step's name, and how many touches it stands for."""
    name, run = _unquoted(step), 1
    match = _RUN.fullmatch(name) if name[-1:] in "0123456789)" and len(name) < 1000 else None
    is_banner_size = match and match["name"][-1].isdigit() and 50 <= int(match["run"]) <= 1920
    if match and not is_banner_size:
        name, run = _unquoted(match["name"]), int(match["run"])
    return name, run if name else 0


def _unquoted(step: str) -> str:
    step = step.strip()
    if len(step) < 2 or step[0] + step[-1] not in _QUOTES:
        return step
    try:
        return str(json.loads(step)).strip()
    except ValueError:
        return step[1:-1].strip()
