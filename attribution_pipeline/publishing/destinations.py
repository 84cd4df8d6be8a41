"""Brings the place that `publish.to` names in line with the warehouse."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from attribution_pipeline.core.addresses import Address, is_url, without_password
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.publishing import to_parquet, to_postgres
from attribution_pipeline.publishing.tables import Changes, Publication, Publisher
from attribution_pipeline.remote.buckets import place_of
from attribution_pipeline.remote.failures import retrying
from attribution_pipeline.remote.postgres import SCHEMES
from attribution_pipeline.warehouse.project import Project


def destination(project: Project) -> Address:
    """The checked address that `publish.to` names. A folder's path is made absolute."""
    address = Address.of(str(project.settings.publish.to))
    if address.scheme:
        return _outside_the_input(address, project)
    if str(address) != address.url or "dbname=" in address.url:
        raise InputError(
            f"publish.to: {without_password(address.url)} is not a URL. "
            "Write it as postgresql://user:password@host/name."
        )
    folder = (project.folder / Path(address.url).expanduser()).resolve()
    if folder == project.folder or folder.is_relative_to(project.warehouse):
        raise InputError(
            'publish.to must be a folder of its own, outside the warehouse, such as "published".'
        )
    return _outside_the_input(Address(str(folder)), project)


def _outside_the_input(address: Address, project: Project) -> Address:
    """Refuses an address within the input, where the next refresh would read the results as events."""
    files = [Path(address.url, name, "2000-01-01.parquet") for name in project.settings.publish.tables]
    for pattern in (it for entry in project.settings.entries for it in entry.files):
        whole = str(
            Path(pattern) if is_url(pattern) else (project.folder / Path(pattern).expanduser()).resolve()
        )
        if any(
            # Only ** reaches across folders.
            fnmatchcase(str(it), whole.replace("**/", "*")) and ("**" in whole or it.match(whole))
            for file in files
            for it in (file, *file.parents)
        ):
            raise InputError(
                f"publish.to lies within the input {without_password(pattern)}, so the results would be "
                "read as input. Set it to a folder of its own."
            )
    return address


def publish(project: Project, published: Sequence[Publication], dry_run: bool = False) -> Changes:
    """Publishes the tables and returns what changed. The caller holds the lock, except for a `dry_run`."""
    address, publisher = destination(project), Publisher.of(project)
    if address.scheme in SCHEMES:
        schema = project.settings.publish.schema_name
        return retrying(lambda: to_postgres.publish(address, schema, published, publisher, dry_run))
    place = place_of(address, "Results can be published to Postgres, a folder or a bucket.")
    return retrying(lambda: to_parquet.publish(place, published, publisher, dry_run))
