"""Checks of the input as a whole, which no single file can fail."""

from collections.abc import Iterable, Iterator, Sequence

from attribution_pipeline.core.errors import InputError, raise_all
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.checks.siblings import odd_files
from attribution_pipeline.sources.checks.unmet_settings import unmet_settings
from attribution_pipeline.sources.loading.currencies import different, need_ga4s_dollars
from attribution_pipeline.sources.tables import Reading


def check_together(readings: Iterable[Reading], settings: Settings) -> None:
    """Stop with every problem that no single file shows."""
    readings = list(readings)
    logs = [it for it in readings if it.columns and it.role == "events"]
    supply_orders = not (
        settings.has_source("conversions") or any(it.role == "conversions" for it in readings)
    )
    problems = [*_unmarked_conversions(logs)] if supply_orders and not settings.goals else []
    supply_orders |= any(it.goal_events for it in logs)
    deals = [it for it in readings if it.unknown_stages]
    if (
        deals
        and settings.input.converting_statuses is None
        and not any(it.has_conversions for it in readings)
    ):
        problems.append(_no_won_stage(deals[0]))
    if settings.input.compare_files and not problems:
        problems += odd_files(readings, supply_orders, bool(settings.goals))
    by = settings.channels.by
    if (
        by in ("source", "medium", "campaign")
        and logs
        and not any(by in it.columns or (by != "campaign" and "is_visit" in it.columns) for it in logs)
    ):
        problems.append(
            InputError(
                f"No event log has a {by} to give credit to. "
                f'Name its column with columns.{by} = "NAME", or leave out --by.'
            )
        )
    raise_all([*problems, *_mixed_currencies(readings, settings), *unmet_settings(readings, settings)])


def _unmarked_conversions(logs: Sequence[Reading]) -> Iterator[InputError]:
    if any(any(it.other_events) for it in logs) and not any(it.has_conversions for it in logs):
        yield no_known_conversion(logs, is_sure=True)
    elif logs and all(it.no_outcome for it in logs):
        yield InputError(
            f"{logs[0].no_outcome} If the orders are in another file, give it with --conversions "
            "or input.conversions."
        )


def no_known_conversion(logs: Sequence[Reading], is_sure: bool) -> InputError:
    """The error for logs with no conversion event. `is_sure` is false while other files are unread."""
    revenue = {name: amount for it in logs for name, amount in it.other_events.items() if name}
    events = list(revenue)[:20]
    likely = max(reversed(revenue), key=revenue.__getitem__)
    or_revenue = ", or set input.conversion_events = [] so that rows with revenue convert"
    listed, example = ", ".join(map(repr, events)), f'"{likely}"'
    return InputError(
        f"No event is a known conversion. The events are {listed}. "
        f"{'Name' if is_sure else 'Unless another file has the orders, name'} those that convert, "
        f"as in input.conversion_events = [{example}]"
        f"{or_revenue * any(revenue.values())}.",
        # A column that was taken for events by mistake can hold anything.
        [listed, example] * (len(revenue) > len(events)),
    )


def _no_won_stage(deals: Reading) -> InputError:
    return InputError(
        f"{deals.name}: no deal is in a stage that is known as won. "
        f"The stages are {', '.join(map(repr, deals.unknown_stages))}. "
        f'Name those that convert, as in input.converting_statuses = ["{deals.unknown_stages[-1]}"].'
    )


def _mixed_currencies(readings: list[Reading], settings: Settings) -> Iterator[InputError]:
    files = {currency: reading.name for reading in readings for currency in reading.currencies}
    chosen = settings.input.currency
    if not any(it.columns for it in readings):  # A path table has no days to convert on.
        files = {chosen: "input.currency"} | files if chosen else files
        remedy = "Convert them to one."
    elif chosen or any(it.role == "rates" for it in readings) or need_ga4s_dollars(readings):
        return
    else:
        remedy = "Name the report's, as in input.currency = \"USD\", and give the others' rates with --rates."
    if len(currencies := different(files)) > 1:
        listed = ", ".join(f"{currency} in {files[currency]}" for currency in currencies)
        yield InputError(f"The amounts are in different currencies: {listed}. {remedy}")
