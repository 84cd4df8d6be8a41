"""A project's copies of what its buckets and databases hold, as they were last fetched."""

import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from time import time

from attribution_pipeline.core.atomic import read_json, write_json
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.remote.fetched import Copies, Copy, Fetched
from attribution_pipeline.remote.fetching import RemoteSource, remote_sources
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.warehouse.project import Project, Say


class Mirror:
    """Only `update` goes to a server."""

    def __init__(self, project: Project) -> None:
        self._project, self._record = project, project.warehouse / "fetched.json"
        self.copies = Copies(project.warehouse / "fetched")
        self.sources = {it.key: it for entry in project.settings.entries for it in self._sources_of(entry)}

    @cached_property
    def _fetched(self) -> dict[str, Fetched]:
        return {key: Fetched.from_json(it) for key, it in read_json(self._record, {}).items()}

    def fetched(self, key: str) -> Fetched:
        return self._fetched.get(key, Fetched())

    def of_entry(self, entry: SourceEntry) -> list[Fetched]:
        return [self.fetched(it.key) for it in self._sources_of(entry)]

    def held(self) -> Iterator[tuple[Copy, SourceEntry]]:
        for entry in self._project.settings.entries:
            copies = dict.fromkeys(copy for it in self.of_entry(entry) for copy in it.copies)
            yield from ((copy, entry) for copy in copies if not self.copies.lacks(copy))

    def update(self, already_read: Collection[str], afresh: bool, run: str | None, say: Say) -> None:
        """Each source is recorded once all its files are there."""
        for key, source in self.sources.items():
            earlier, began = self.fetched(key), time()
            if run and run == earlier.run:
                continue
            if afresh:
                self.remove({it.content for it in earlier.copies})
            copies = replace(self.copies, already_read=() if afresh else already_read)
            self._fetched[key] = now = replace(
                source.fetch(Fetched() if afresh else earlier, copies), at=began, run=run
            )
            self._save()
            if now.news:
                say(now.news)

    def sweep(self) -> None:
        """Remove what no source has any more."""
        if gone := self._fetched.keys() - self.sources.keys():
            self._fetched = {key: it for key, it in self._fetched.items() if key not in gone}
            self._save()
        self.remove_all_but({copy.content for it in self._fetched.values() for copy in it.copies})

    def remove_all_but(self, contents: Collection[str]) -> None:
        self.remove({it.name for it in self.copies.folder.glob("*")}.difference(contents))

    def remove(self, contents: Collection[str]) -> None:
        for folder in (self.copies.folder / it for it in contents):
            if folder.exists():
                shutil.rmtree(folder)

    def _save(self) -> None:
        write_json(self._record, {key: vars(it) for key, it in self._fetched.items()})

    def _sources_of(self, entry: SourceEntry) -> list[RemoteSource]:
        return remote_sources(entry, self._project.settings, self._project.folder)
