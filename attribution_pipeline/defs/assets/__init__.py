"""One file for each asset. None imports Dagster, so that a report on a project does not have to."""

from attribution_pipeline.defs.assets.attribution_report import attribution_report
from attribution_pipeline.defs.assets.budget_plan import budget_plan
from attribution_pipeline.defs.assets.channel_spend import channel_spend
from attribution_pipeline.defs.assets.conversion_credit import conversion_credit
from attribution_pipeline.defs.assets.daily_credit import daily_credit
from attribution_pipeline.defs.assets.experiments import experiments
from attribution_pipeline.defs.assets.incremental_effects import incremental_effects
from attribution_pipeline.defs.assets.journeys import journeys
from attribution_pipeline.defs.assets.latest_report import latest_report
from attribution_pipeline.defs.assets.markov_model import markov_model
from attribution_pipeline.defs.assets.model_evaluation import model_evaluation
from attribution_pipeline.defs.assets.paths import paths
from attribution_pipeline.defs.assets.raw_events import raw_events
from attribution_pipeline.defs.assets.removal_effects import removal_effects
from attribution_pipeline.defs.assets.time_to_event import time_to_event
from attribution_pipeline.defs.assets.transition_counts import transition_counts

# In the order of building.
ASSETS = (
    raw_events,
    channel_spend,
    journeys,
    paths,
    model_evaluation,
    transition_counts,
    markov_model,
    removal_effects,
    time_to_event,
    conversion_credit,
    daily_credit,
    experiments,
    incremental_effects,
    attribution_report,
    budget_plan,
    latest_report,
)
