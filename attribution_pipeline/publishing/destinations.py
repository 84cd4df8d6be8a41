"""Brings the place that `publish.to` names in line with the warehouse."""

from collections.abc import Sequence
from pathlib import Path

from attribution_pipeline.core.addresses import Address, without_password
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.publishing import to_parquet, to_postgres
from attribution_pipeline.publishing.tables import Changes, Publication, Publisher
from attribution_pipeline.remote.buckets import place_of
from attribution_pipeline.remote.failures import retrying
from attribution_pipeline.remote.postgres import SCHEMES
from attribution_pipeline.warehouse.project import Project


def destination(project: Project) -> Address:
    """A folder's path is made whole."""
    address = Address.of(str(project.settings.publish.to))
    if address.scheme:
        return address
    if str(address) != address.url or "dbname=" in address.url:
        raise InputError(
            f"publish.to: {without_password(address.url)} is no URL. "
            "Write it as postgresql://user:password@host/name."
        )
    folder = (project.folder / Path(address.url).expanduser()).resolve()
    if folder == project.folder or folder.is_relative_to(project.warehouse):
        raise InputError(
            'publish.to must be a folder of its own, outside the warehouse, such as "published".'
        )
    return Address(str(folder))


def publish(project: Project, published: Sequence[Publication], dry_run: bool = False) -> Changes:
    """The caller holds the project's lock, unless it only asks what would change."""
    address, publisher, schema = (
        destination(project),
        Publisher.of(project),
        project.settings.publish.schema_name,
    )
    if address.scheme in SCHEMES:
        return retrying(lambda: to_postgres.publish(address, schema, published, publisher, dry_run))
    place = place_of(address, "Results can be published to Postgres, a folder or a bucket.")
    return retrying(lambda: to_parquet.publish(place, published, publisher, dry_run))
