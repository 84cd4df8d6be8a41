"""The inputs that are small enough to hold in memory, by their kind."""

import pyarrow as pa

from attribution_pipeline.core.sql import Database
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.small_tables.experiment_files import read_experiments
from attribution_pipeline.sources.small_tables.identity_files import read_identities
from attribution_pipeline.sources.small_tables.rate_files import read_rates
from attribution_pipeline.sources.small_tables.spend_files import read_spend
from attribution_pipeline.sources.tables import Reading

_READERS = {
    "spend": read_spend,
    "experiments": read_experiments,
    "identities": read_identities,
    "rates": read_rates,
}


def read_table(db: Database, source: Source) -> tuple[pa.Table, Reading]:
    return _READERS[source.role](db, source)
