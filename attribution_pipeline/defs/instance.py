"""A project's own Dagster instance, which keeps its run history."""

import shutil
from importlib.resources import files
from pathlib import Path
from tempfile import mkdtemp

import dagster as dg

from attribution_pipeline.warehouse.project import Project


def dagster_home(project: Project) -> Path:
    """Made whole or not at all, as Dagster cannot open databases whose creation was cut short."""
    home = project.warehouse / "dagster"
    if not home.exists():
        project.make_warehouse()
        draft = Path(mkdtemp(prefix="draft-", dir=project.warehouse))
        try:
            for name in ("dagster.yaml", "workspace.yaml"):
                (draft / name).write_bytes(files(__package__).joinpath(name).read_bytes())
            with dg.DagsterInstance.from_config(str(draft)) as instance:
                instance.get_runs(limit=1)
                instance.all_asset_keys()
                instance.all_instigator_state()
            if not home.exists():
                draft.rename(home)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(dagster_home(project)))
