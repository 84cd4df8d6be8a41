import gc
import os
from pathlib import Path
from uuid import uuid4

import pytest

from attribution_pipeline_tests.servers import INITDB, postgres_server, require, run_sql

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its waiting threads slow tests that share cores.
gc.set_threshold(200_000)  # As in the command. Looking for cycles in so many modules is slow.
os.fsync = lambda descriptor: None  # No test cuts the power, so none needs to wait for the disk.


@pytest.fixture(scope="session")
def public_data():
    """Other people's files with known answers. They are not ours to ship, so a variable points at them."""
    folder = os.environ.get("ATTRIBUTION_PUBLIC_DATA")
    if not folder:
        pytest.skip("ATTRIBUTION_PUBLIC_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    require(INITDB, "Postgres")
    with postgres_server() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The URL of an empty database."""
    run_sql(postgres.url(), f"CREATE DATABASE {(name := f'test_{uuid4().hex}')}")
    return postgres.url(name)
