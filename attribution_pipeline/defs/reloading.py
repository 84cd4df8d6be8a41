"""Presses Reload definitions when the settings change.

The assets' code versions cover the settings, so what a refresh builds with new ones would read as unsynced.
"""

import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from threading import Event

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.defs import build_definitions
from attribution_pipeline.warehouse.project import Project

_SECONDS_BETWEEN_LOOKS = 2
_RELOAD = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"})


def reload_on_new_settings(project: Project, host: str, port: int, stop: Event) -> None:
    loaded = project.settings.model_dump()
    while not stop.wait(_SECONDS_BETWEEN_LOOKS):
        # Bad settings leave the definitions as they are, so that a run can fail with the cause.
        with suppress(InputError, OSError, HTTPException):
            if (settings := Project.open(project.folder).settings.model_dump()) != loaded:
                build_definitions(project.folder)
                with closing(HTTPConnection(host, port)) as ui:
                    ui.request("POST", "/graphql", _RELOAD, {"Content-Type": "application/json"})
                    ui.getresponse().read()
                loaded = settings
