"""`attribution ui` keeps the definitions in step with the settings."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

from attribution_pipeline.defs.reloading import reload_on_new_settings
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline_tests.projects import configure


def test_new_settings_are_loaded_once_and_bad_ones_never(folder):
    edits = [{}, {"model": {"order": -1}}, {"schedule": {"cron": "soon"}}, *[{"model": {"order": 2}}] * 2]
    reloads = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reloads.append((len(edits), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    def edit_or_stop(seconds):
        return not (edits and configure(folder, **edits.pop(0)))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        reload_on_new_settings(
            Project.open(folder), *server.server_address, SimpleNamespace(wait=edit_or_stop)
        )
        server.shutdown()
    assert [(edits_left, b"reloadWorkspace" in query) for edits_left, query in reloads] == [(1, True)]
