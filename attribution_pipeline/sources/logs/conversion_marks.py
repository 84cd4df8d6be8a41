"""Which rows are conversions, and which are refunds or cancellations of one."""

from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.logs.event_names import EventNames
from attribution_pipeline.sources.parsers.cells import among
from attribution_pipeline.sources.tables import CANCELLED, REFUND


def keep_only_sales_values(loader: Loader, events: EventNames) -> None:
    """Clear the revenue of other events. In GA4 any event can have a value, such as a page's load time."""
    may_sell = f"{events.is_one('conversion', 'refund')} OR contains(lower(event), 'purchase')"
    for name in {"revenue", "revenue_text"} & loader.columns:
        loader.rewrite(name, f"CASE WHEN {may_sell} THEN {name} END")


def mark_conversions(loader: Loader, events: EventNames) -> None:
    """Fill `is_conversion`. Refunds and cancellations are marked too, to be matched to orders later."""
    roles = loader.roles
    if events.decide_conversions:
        is_refund = f" OR order_status IS NOT DISTINCT FROM '{REFUND}'" * (
            loader.source.role == "conversions" and "order_status" in loader.columns
        )
        loader.add("is_conversion", events.is_one("conversion") + is_refund)
    elif "is_conversion" in loader.fields:
        if any(loader.files_with("is_conversion IS NULL")):
            unreadable = loader.is_filled("is_conversion") if loader.has_leftovers else "false"
            loader.rewrite("is_conversion", f"coalesce(is_conversion, if({unreadable}, NULL, false))")
    elif loader.source.role == "conversions":
        loader.add("is_conversion", "true")
    elif "conversion_time" in roles:
        loader.add("is_conversion", "conversion_time IS NOT NULL")
    else:
        loader.add("is_conversion", "coalesce(revenue <> 0, false)" if "revenue" in roles else "false")
    if "conversion_id" in roles and "revenue" in roles:
        loader.rewrite(
            "is_conversion", "is_conversion OR coalesce(revenue < 0 AND conversion_id IS NOT NULL, false)"
        )
    _mark_reversals(loader, events)


def _mark_reversals(loader: Loader, events: EventNames) -> None:
    """Give refund and cancellation events their status. A cancellation needs an order id."""
    sold = events.meaning("conversion")
    refunds = [it for it in events.meaning("refund", "refunded") if it not in sold]
    cancels = [it for it in events.meaning("cancelled") if it not in sold and "conversion_id" in loader.roles]
    found = events.in_each_file("refund", "refunded", "cancelled")
    if agreed({*refunds, *cancels}.isdisjoint(names) for names in found):
        return
    cases = [f"WHEN {among('event', refunds)} THEN '{REFUND}'"]
    if cancels:
        cases.append(f"WHEN {among('event', cancels)} AND conversion_id IS NOT NULL THEN '{CANCELLED}'")
    status = f"CASE {' '.join(cases)} END"
    loader.add("order_status", f"coalesce({status}{', order_status' * ('order_status' in loader.columns)})")
    loader.rewrite("is_conversion", f"is_conversion OR {status} IS NOT NULL")
