"""What only all the files together can show."""

from collections.abc import Iterable, Iterator, Sequence

from attribution_pipeline.core.errors import InputError, raise_all
from attribution_pipeline.settings import Settings
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.siblings import odd_files
from attribution_pipeline.sources.tables import Reading

_SHARED_SIGNS = {
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP", "BRL"},
    "¥": {"JPY", "CNY"},
    "KR": {"SEK", "NOK", "DKK", "ISK"},
}


def check_together(readings: Iterable[Reading], settings: Settings) -> None:
    """Stop with every problem that no single file shows."""
    readings = list(readings)
    logs = [it for it in readings if it.columns and it.role == "events"]
    supply_orders = not (settings.input.conversions or any(it.role == "conversions" for it in readings))
    problems = [*_unmarked_conversions(logs)] if supply_orders else []
    deals = [it for it in readings if it.unknown_stages]
    if (
        deals
        and settings.input.converting_statuses is None
        and not any(it.has_conversions for it in readings)
    ):
        problems.append(_no_won_stage(deals[0]))
    if settings.input.compare_files and not problems:
        problems += odd_files(readings, supply_orders)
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
    raise_all([*problems, *_mixed_currencies(readings), *_unknown_columns(readings, settings)])


def _unmarked_conversions(logs: Sequence[Reading]) -> Iterator[InputError]:
    if any(any(it.other_events) for it in logs) and not any(it.has_conversions for it in logs):
        yield no_known_conversion(logs, is_sure=True)
    elif logs and all(it.no_outcome for it in logs):
        yield InputError(
            f"{logs[0].no_outcome} If the orders are in another file, give it with --conversions "
            "or input.conversions."
        )


def no_known_conversion(logs: Sequence[Reading], is_sure: bool) -> InputError:
    """While other files are unread, it is not sure that these must supply the conversions."""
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


def _mixed_currencies(readings: list[Reading]) -> Iterator[InputError]:
    files = {currency.upper(): reading.name for reading in readings for currency in reading.currencies}
    currencies = [it for it in sorted(files) if not _SHARED_SIGNS.get(it, set()) & files.keys()]
    if len(currencies) > 1:
        listed = ", ".join(f"{currency} in {files[currency]}" for currency in currencies)
        yield InputError(
            f"The amounts are in different currencies: {listed}. Convert them to one, or point "
            "columns.revenue at a converted column, such as GA4's purchase_revenue_in_usd."
        )


def _unknown_columns(readings: list[Reading], settings: Settings) -> Iterator[InputError]:
    """A setting applies to the files that have such a column. If none has, it is likely misspelled."""
    present = {
        plain(part) for it in readings for name in it.header for part in (name, name.rpartition(".")[2])
    }
    for role, names in settings.columns:
        found = [it for it in readings if role in it.roles and it.header]
        if names and any(names) and found and not present.intersection(map(plain, names)):
            yield InputError(
                f"columns.{role} is {' or '.join(map(repr, names))}, but no file has such a column; "
                f"{found[0].name} has {found[0].roles[role]!r}. Correct the setting, or remove it."
            )
