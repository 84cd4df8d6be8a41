import shutil

import pytest

from attribution_pipeline_tests.defs.ui import Ui
from attribution_pipeline_tests.projects import command, day, make_project


@pytest.fixture
def folder(tmp_path):
    return make_project(tmp_path / "project")


@pytest.fixture(scope="session")
def refreshed_once(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("refreshed"), input={"spend": ["spend.csv"]})
    rows = "".join(f"{day(number)},Search,10\n" for number in range(6))
    (folder / "spend.csv").write_text(f"date,channel,spend\n{rows}")
    command("refresh", folder)
    return folder


@pytest.fixture
def ui(refreshed_once, tmp_path):
    """Of a project with six days and four windows, which the command has refreshed."""
    ui = Ui(shutil.copytree(refreshed_once, tmp_path / "refreshed"))
    yield ui
    ui.instance.dispose()
