"""The server behind each window's link."""

from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urlsplit

import pytest

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.pipeline.serving import page_server
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.projects import build, configure, day
from attribution_pipeline_tests.servers import free_port


def test_a_windows_page_is_made_on_demand_and_all_else_is_explained(folder):
    pages = {"port": free_port()}
    build(configure(folder, pages=pages))
    project, stored = Project.open(folder), sorted(folder.glob("warehouse/reports/*"))

    def get(path, **headers):
        connection = HTTPConnection(urlsplit(project.pages_url).netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    with page_server(project, ASSETS, "127.0.0.1") as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            status, page = get(f"/{day(3)}")
            assert (status, "Search" in page, str(day(0)) in page) == (200, True, True)
            assert get("/") == get(f"/{day(5)}") != (status, page)
            assert sorted(folder.glob("warehouse/reports/*")) == stored
            assert [get(path)[0] for path in (f"/{day(9)}", "/soon", "/attribution.toml")] == [404] * 3
            assert get(f"/{day(3)}", Host="other.example")[0] == 403
            configure(folder, pages=pages, model={"order": 2})
            assert "attribution refresh" in get(f"/{day(3)}")[1]
            with pytest.raises(InputError, match=r"Set pages\.port"):
                page_server(project, ASSETS, "127.0.0.1")
        finally:
            server.shutdown()
