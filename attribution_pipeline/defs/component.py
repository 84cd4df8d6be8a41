"""A project as a Dagster component, so that a `dg` project can add one in YAML."""

import dagster as dg
from pydantic import Field

from attribution_pipeline.defs import build_definitions


class AttributionComponent(dg.Component, dg.Model, dg.Resolvable):
    """The assets, checks, jobs, schedule and sensor of one attribution project."""

    project: str = Field(description="The folder with attribution.toml, from the root of the dg project.")
    key_prefix: str | None = Field(
        default=None, description="Goes before every name, so that projects can be merged."
    )
    upstream: list[str] | None = Field(
        default=None, description="The keys of your assets that write its input files."
    )

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        upstream = [*map(dg.AssetKey.from_user_string, self.upstream or ())]
        return build_definitions(context.project_root / self.project, self.key_prefix or (), upstream)
