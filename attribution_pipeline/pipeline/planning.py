"""What a refresh or a backfill has to build. The command, the schedule and the sensor all ask here."""

from dataclasses import dataclass, field
from datetime import date

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.window import Window
from attribution_pipeline.execution import open_engine
from attribution_pipeline.pipeline.recipes import BY_DAY, UPSTREAM, Recipes
from attribution_pipeline.warehouse import pages
from attribution_pipeline.warehouse import tables as t
from attribution_pipeline.warehouse.intake import Intake
from attribution_pipeline.warehouse.project import Project
from attribution_pipeline.warehouse.removals import refuse_removals
from attribution_pipeline.warehouse.store import Store
from attribution_pipeline.warehouse.survey import present_keys, unhashed_bytes
from attribution_pipeline.warehouse.tables import Table

FROM_FILES = (t.RAW_EVENTS, t.CHANNEL_SPEND)
_MOST_BYTES_TO_HASH = 2e9


@dataclass(frozen=True)
class Step:
    """The partitions of one asset to build, and those to drop."""

    days: list[date]
    dropped: list[date] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    recipes: Recipes
    steps: dict[Table, Step]
    """Only the assets that have work."""

    def partitions(self, scheduled: Window) -> Window:
        """The range for the one run that does it all."""
        windows = [day for asset, step in self.steps.items() if asset not in BY_DAY for day in step.days]
        days = (
            windows
            or [day for step in self.steps.values() for day in step.days]
            or self.recipes.event_days[-1:]
        )
        within = [min(max(day, scheduled.first), scheduled.last) for day in days or [scheduled.last]]
        return Window(min(within), max(within))


def files_changed(project: Project, stored: Recipes) -> bool:
    events, spend = present_keys(project)
    return not (
        stored.events.are_still(events, project.settings) and stored.spend.are_still(spend, project.settings)
    )


def has_work(project: Project) -> bool:
    """Parses no file, so it is quick enough for a sensor."""
    if unhashed_bytes(project) > _MOST_BYTES_TO_HASH:
        return True
    store = Store(project.warehouse)
    stored = Recipes.stored(project.settings, store)
    return files_changed(project, stored) or bool(_plan(project, store, stored, stored, None, False).steps)


def read_files(
    project: Project, store: Store, stored: Recipes, accept_removals: bool, afresh: bool
) -> Recipes:
    """The recipes for the files as they are now. Only files that are new are parsed."""
    intake, earlier = Intake(project), [*stored.events.files, *stored.spend.files]
    if not (afresh or files_changed(project, stored)) and all(intake.rows_of(it).exists() for it in earlier):
        return stored
    with open_engine(project.settings) as engine:
        events, spend = intake.read(engine, earlier, afresh)
        if not accept_removals:
            changes = [(stored.events, events), (stored.spend, spend)]
            refuse_removals(engine.db, intake, changes, project.settings.input.timezone)
    return Recipes(project.settings, events, spend)


def plan(
    project: Project,
    store: Store,
    backfill: Window | None = None,
    rebuild: bool = False,
    accept_removals: bool = False,
) -> Plan:
    """For the windows that end on the days of `backfill`; without it, for the whole project."""
    scheduled = project.scheduled()
    if not len(scheduled):
        raise InputError(f"No window has ended yet: schedule.start is {scheduled.first}. Set an earlier day.")
    if backfill is not None and not len(backfill):
        raise InputError(f"{backfill.last} is before {backfill.first}. Give the earlier day first.")
    if backfill and not (backfill.first in scheduled and backfill.last in scheduled):
        raise InputError(
            f"Cannot backfill {backfill}: this project's windows may end from {scheduled}. "
            "Choose among those days, or change schedule.start or schedule.end."
        )
    stored = Recipes.stored(project.settings, store)
    recipes = read_files(project, store, stored, accept_removals, rebuild)
    return _plan(project, store, stored, recipes, backfill, rebuild)


def requested_step(recipes: Recipes, store: Store, asset: Table, ends: list[date]) -> Step:
    """For a run that asks for these partitions: they are built anew, and so are stale days that they need."""
    if asset not in BY_DAY:
        return Step(ends)
    step = _step(recipes, store, asset, ends, everything=False, rebuild=False)
    return Step(
        sorted({*step.days} | {*ends} & {*_wanted(recipes, asset, ends, everything=False)}), step.dropped
    )


def _plan(
    project: Project, store: Store, stored: Recipes, recipes: Recipes, backfill: Window | None, rebuild: bool
) -> Plan:
    at_hand = {*recipes.fresh(store, t.REMOVAL_EFFECTS)}
    if backfill:
        ends = backfill.days()
    else:
        # Windows beyond the data that a backfill asked for stay for as long as they hold.
        scheduled = project.scheduled()
        asked_for = {
            day for day in at_hand - _usual_ends(project, stored) if day in scheduled and not rebuild
        }
        ends = sorted(_usual_ends(project, recipes) | asked_for)
    recipes.ledger_windows = sorted({*ends, *(at_hand if backfill else ())})
    steps = {asset: _step(recipes, store, asset, ends, not backfill, rebuild) for asset in UPSTREAM}
    if not backfill and (latest := recipes.latest(ends)) and not pages.has_latest(project, latest):
        step = steps[t.ATTRIBUTION_REPORT]
        steps[t.ATTRIBUTION_REPORT] = Step(sorted({*step.days, latest}), step.dropped)
    changed = {
        t.RAW_EVENTS: not stored.events.are_still(recipes.events.keys, project.settings),
        t.CHANNEL_SPEND: not stored.spend.are_still(recipes.spend.keys, project.settings),
    }
    return Plan(
        recipes, {asset: it for asset, it in steps.items() if it.days or it.dropped or changed.get(asset)}
    )


def _usual_ends(project: Project, recipes: Recipes) -> set[date]:
    """The scheduled days from the first event to the last that is over."""
    scheduled, days = project.scheduled(), recipes.days_in(Window(date.min, project.yesterday()))
    return {*Window(max(scheduled.first, days[0]), min(scheduled.last, days[-1])).days()} if days else set()


def _step(
    recipes: Recipes, store: Store, asset: Table, ends: list[date], everything: bool, rebuild: bool
) -> Step:
    wanted = _wanted(recipes, asset, ends, everything)
    stored = store.partitions(asset).keys()
    if everything or asset in FROM_FILES:
        dropped = stored - {*wanted}
    else:
        dropped = stored - {*recipes.event_days} if asset in BY_DAY else set()
    return Step(wanted if rebuild else recipes.stale(store, asset, wanted), sorted(dropped))


def _wanted(recipes: Recipes, asset: Table, ends: list[date], everything: bool) -> list[date]:
    if asset is t.CHANNEL_SPEND:
        return list(recipes.spend.digests)
    if asset is t.RAW_EVENTS or (asset is t.JOURNEYS and everything):
        return recipes.event_days
    if asset is t.JOURNEYS:
        return recipes.journey_days(map(recipes.window, ends))
    if asset is t.CONVERSION_CREDIT:
        return sorted({day for end in ends for day in recipes.days_in(recipes.window(end))})
    return ends
