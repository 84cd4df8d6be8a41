import logging
import os
from importlib.util import find_spec
from uuid import uuid4

import pytest

from attribution_pipeline_tests.servers import HOST, Relay, require, s3_environment


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("attribution_pipeline.remote.failures._SECONDS_BETWEEN_TRIES", (0, 0, 0))


@pytest.fixture(scope="session")
def s3_port():
    require(find_spec("moto") and find_spec("s3fs"), "The S3 server moto, or s3fs,")
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(HOST, port=0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def s3_relay(s3_port, monkeypatch):
    """The product reaches the server through it."""
    for name in [it for it in os.environ if it.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with Relay(s3_port) as relay:
        for name, value in s3_environment(relay.port).items():
            monkeypatch.setenv(name, value)
        yield relay


@pytest.fixture
def bucket(s3_port, s3_relay):
    """An empty one, as a path that leads straight to the server."""
    from upath import UPath

    path = UPath(
        f"s3://test-{uuid4().hex}/", endpoint_url=f"http://{HOST}:{s3_port}", use_listings_cache=False
    )
    path.fs.mkdir(path.path)
    return path


@pytest.fixture
def relay(postgres, database, monkeypatch):
    """The variable SHOP_DB leads through it to the database."""
    with Relay(postgres.port) as relay:
        monkeypatch.setenv("SHOP_DB", database.replace(f":{postgres.port}/", f":{relay.port}/"))
        yield relay
