"""The kept and the fetched files, which are stored as they came and so can hold a forgotten id anywhere.

A file in any format cannot be edited, so one that may hold such an id goes whole. Its typed rows stay.
"""

from typing import NamedTuple

from attribution_pipeline.execution import open_engine
from attribution_pipeline.warehouse.file_cache import FileCache
from attribution_pipeline.warehouse.input_files import InputRecord
from attribution_pipeline.warehouse.mirror import Mirror
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.versions import History, Version

_ROLES_WITH_IDS = ("events", "conversions", "identities")


class Search(NamedTuple):
    """Files, by their contents."""

    clean: set[str]
    dropped: set[str]


def drop_copies_with_ids(project: Project, known_clean: set[str]) -> Search:
    from attribution_pipeline.sources.forgetting.searching import may_hold_forgotten

    history, mirror = History(project), Mirror(project)
    versions = history.versions(InputRecord.load(project.warehouse).files)
    kept = [it for it in versions if it.path.exists()]
    fetched = [Version(mirror.copies.path(it), it.name, entry, it.content) for it, entry in mirror.held()]
    # A run that was cut short can leave files that nothing lists.
    history.forget_all_but({it.content for it in versions})
    mirror.remove_all_but({it.content for it in fetched})
    copies, dropped = {it.key(project): it for it in kept + fetched if it.role in _ROLES_WITH_IDS}, set[str]()
    if new := [it for it in copies.values() if it.content not in known_clean]:
        with open_engine(project.settings, heavy=False) as engine:
            dropped = {
                it.content for it in new if may_hold_forgotten(engine.db, it.path, project.settings, it.entry)
            }
            only_copies = [it for it in kept if it.content in dropped]
            FileCache(project).parse(engine, only_copies)
        for version in only_copies:
            history.withhold(version)
        mirror.remove(dropped)
    return Search({it.content for it in copies.values()} - dropped, dropped)
