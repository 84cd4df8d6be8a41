"""Serves each stored window's page at /YYYY-MM-DD, and the newest at /, made when it is asked for."""

from collections.abc import Sequence
from datetime import date
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window
from attribution_pipeline.pipeline.asset import Asset
from attribution_pipeline.pipeline.building import Pipeline
from attribution_pipeline.pipeline.reports import last_window, no_window, window_results
from attribution_pipeline.report.page import render_page
from attribution_pipeline.warehouse.project import Project


def page_server(project: Project, assets: Sequence[Asset], host: str) -> HTTPServer:
    # Another site could point its own name at this machine, and so read the pages through a browser.
    known_hosts = {host, "127.0.0.1", "localhost", urlsplit(project.pages_url).hostname}

    class Handler(BaseHTTPRequestHandler):
        timeout = 5  # Browsers open connections ahead of need, and pages are made one at a time.

        def do_GET(self) -> None:
            if urlsplit(f"//{self.headers['Host']}").hostname not in known_hosts:
                return self.send_error(HTTPStatus.FORBIDDEN, explain="Set pages.url to this address")
            try:
                page = _page(Pipeline(Project.open(project.folder), assets), self.path)
            except InputError as error:
                return self.send_error(HTTPStatus.NOT_FOUND, explain=error.for_logs)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)
            return None

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        return HTTPServer((host, project.pages_port), Handler)
    except OSError as error:
        raise InputError(
            f"Pages cannot be served on port {project.pages_port}: {error.strerror}. Set pages.port."
        ) from None


def _page(pipeline: Pipeline, path: str) -> bytes:
    asked, recipes = urlsplit(path).path.rpartition("/")[2], pipeline.recipes
    try:
        days = Window.ending(date.fromisoformat(asked), 1) if asked else None
    except ValueError:
        raise InputError("Ask for a window by its last day, as in /2026-01-31") from None
    if not (last := last_window(recipes, days)):
        raise InputError(no_window(recipes))
    with window_results(pipeline, last) as results:
        return render_page(results).encode()
