"""From credit to a decision: lift tests, then incremental effects, then a budget plan.

Each step gives a table with a declared schema, and the same inputs always give the same table.
"""

from attribution_pipeline.decisions.advice import advice
from attribution_pipeline.decisions.effects import EFFECTS_SCHEMA, incremental_effects
from attribution_pipeline.decisions.experiments import EXPERIMENTS_SCHEMA, experiments
from attribution_pipeline.decisions.logs import Logs, orders_per_buyer
from attribution_pipeline.decisions.plan import PLAN_SCHEMA, budget_plan, check_plan_channels

__all__ = [
    "EFFECTS_SCHEMA",
    "EXPERIMENTS_SCHEMA",
    "PLAN_SCHEMA",
    "Logs",
    "advice",
    "budget_plan",
    "check_plan_channels",
    "experiments",
    "incremental_effects",
    "orders_per_buyer",
]
