"""Forgets people: finds the ids that are joined to theirs, lists them all, and erases them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow.parquet as pq

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.events.joined_ids import JoinedIds, joined_ids
from attribution_pipeline.events.log_files import LOG_ROLES
from attribution_pipeline.execution import open_engine
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.settings.forgotten import Forgotten
from attribution_pipeline.warehouse.erasing import Eraser
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.input_files import FileSet
from attribution_pipeline.warehouse.project import Say
from attribution_pipeline.warehouse.versions import PresentFiles


class Forgetting(NamedTuple):
    joined: int
    """How many further ids were found to be theirs."""
    unknown: int
    """How many of the given ids are in no row, and had not been forgotten before."""
    removed: Mapping[str, int]


def forget(pipeline: Pipeline, ids: Sequence[str], say: Say) -> Forgetting:
    """Adds the ids and those joined to them to the list, and erases them. The caller holds the lock."""
    with suppress(InputError):  # A server that is down must not keep anyone from being forgotten.
        pipeline.fetch(say)
    project, found = pipeline.project, _joined(pipeline, ids)
    earlier = Forgotten.load(project.folder)
    earlier.with_keys(found.keys).save(project.folder)
    eraser = Eraser(project, pipeline.store)
    eraser.erase()
    unknown = sum(
        not any(earlier.hash_of(kind + it) in earlier.hashes for kind in ("", "device ", "account "))
        for it in found.unknown
    )
    return Forgetting(found.others, unknown, +eraser.removed)


def _joined(pipeline: Pipeline, ids: Sequence[str]) -> JoinedIds:
    """The ids joined to these, in both the stored rows and today's files, which may differ."""
    project, stored, cache = pipeline.project, pipeline.recipes.inputs, FileCache(pipeline.project)
    with open_engine(project.settings, heavy=False) as engine:
        files = {it.key: it for it in stored.files}
        with suppress(InputError):  # An unreadable file must not keep anyone from being forgotten.
            if (present := PresentFiles(project)).state() != stored.state or not cache.holds(stored):
                files |= {it.key: it for it in cache.read(engine, present, stored, afresh=False).files}
    held = [it for it in files.values() if cache.rows_of(it).exists()]
    logs = FileSet([it for it in held if it.role in LOG_ROLES])
    maps = [pq.ParquetFile(cache.rows_of(it)).read() for it in held if it.role == "identities"]
    with open_engine(project.settings, heavy=False) as engine:
        return joined_ids(
            engine.db, ids, cache.log(logs, range(len(logs.files))), logs.files, maps, project.settings
        )
