"""Each remote source of the settings, and the code that fetches its kind."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attribution_pipeline.core.addresses import Address, is_url, without_password
from attribution_pipeline.core.atomic import digest
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.progress import working
from attribution_pipeline.core.scratch import private_folder
from attribution_pipeline.remote.failures import retrying
from attribution_pipeline.remote.fetched import Copies, Fetched
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.finding import FoundFiles, Listing, find_inputs

if TYPE_CHECKING:
    from attribution_pipeline.remote.tables import RemoteTable


@dataclass(frozen=True)
class Objects:
    """The objects that one URL stands for."""

    url: str

    @property
    def key(self) -> str:
        return digest(without_password(self.url))

    @property
    def seconds_between_looks(self) -> float:
        return 0

    def fetch(self, earlier: Fetched, copies: Copies) -> Fetched:
        from attribution_pipeline.remote.buckets import fetch_objects

        return fetch_objects(Address.of(self.url), copies)

    def fetch_once(self, copies: Copies) -> Fetched:
        return self.fetch(Fetched(), copies)

    def look(self, earlier: Fetched) -> str:
        from attribution_pipeline.remote.buckets import look_at_objects

        return look_at_objects(Address.of(self.url))


@dataclass(frozen=True)
class Rows:
    """The rows of a table or a query."""

    entry: SourceEntry
    settings: Settings
    base: Path

    @property
    def key(self) -> str:
        return self.entry.origin

    @property
    def seconds_between_looks(self) -> float:
        return 60 * self.entry.check_minutes or float("inf")

    def fetch(self, earlier: Fetched, copies: Copies) -> Fetched:
        table, route = self._opened()
        with working(f"Fetching {table.title}"):
            fetched: Fetched = retrying(partial(route.fetch_days, table, earlier, copies))
        return fetched

    def fetch_once(self, copies: Copies) -> Fetched:
        """Fetches all rows into one file, for a report without a project.

        Rows outside the report's window are needed too: later refunds and logins, and customers' first
        orders.
        """
        table, route = self._opened()
        copy = table.copy("", None)
        copies.path(copy).parent.mkdir(parents=True)
        with working(f"Fetching {table.title}"):
            retrying(partial(route.fetch_whole, table, copies.path(copy)))
        return Fetched([copy])

    def look(self, earlier: Fetched) -> str:
        table, route = self._opened()
        return str(route.look(table, earlier))

    def _opened(self) -> "tuple[RemoteTable, Any]":
        """The table, and the module that fetches from its kind of database, imported only when needed."""
        from attribution_pipeline.remote.postgres import SCHEMES
        from attribution_pipeline.remote.tables import RemoteTable

        address = Address.of(str(self.entry.database))
        if not address.scheme:
            raise InputError(
                f"{without_password(str(self.entry.database))} is not a database URL. "
                "Write it as postgresql://user:password@host/name, or as sqlite:///file.db."
            )
        route = import_module(
            ".postgres_rows" if address.scheme in SCHEMES else ".other_databases", __package__
        )
        return RemoteTable(self.entry, self.settings, address, self.base), route


RemoteSource = Objects | Rows


def remote_sources(entry: SourceEntry, settings: Settings, base: Path) -> list[RemoteSource]:
    if entry.database:
        return [Rows(entry, settings, base)]
    return [Objects(it) for it in entry.files if is_url(it)]


def listing_of(fetched: Sequence[Fetched], base: Path) -> Listing:
    """Lists the fetched files as if they lay in the folder `base`."""
    skipped = {base / name: reason for it in fetched for name, reason in it.skipped.items()}
    return Listing([base / copy.name for it in fetched for copy in it.files], skipped)


class Downloads(ExitStack):
    """Remote sources for a report without a project.

    Each is fetched once, into a private folder that is removed at the end.
    """

    def __init__(self) -> None:
        super().__init__()
        self._fetched: dict[str, tuple[Fetched, Copies]] = {}
        self._paths: dict[Path, Path] = {}

    def find_inputs(
        self, entries: Sequence[tuple[SourceEntry, Path]], settings: Settings, outside: Path | None = None
    ) -> FoundFiles:
        return find_inputs(entries, outside, partial(self._listing, settings))

    def local(self, path: Path) -> Path:
        """Where a file that was found can be read."""
        return self._paths.get(path, path)

    def _listing(self, settings: Settings, entry: SourceEntry, base: Path) -> Listing:
        sources = remote_sources(entry, settings, base)
        for source in sources:
            if source.key not in self._fetched:
                copies = Copies(self.enter_context(private_folder(settings.compute.scratch_dir)))
                self._fetched[source.key] = source.fetch_once(copies), copies
            held, copies = self._fetched[source.key]
            self._paths |= {base / it.name: copies.path(it) for it in held.files}
        return listing_of([self._fetched[it.key][0] for it in sources], base)
