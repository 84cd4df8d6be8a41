"""Which rows of a log without channels are visits, and which of them belong to a session."""

from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.logs import repeated_outcomes
from attribution_pipeline.sources.logs.event_names import EventNames
from attribution_pipeline.sources.opening.lookalikes import SERVERS
from attribution_pipeline.sources.parsers.cells import squeezed


def mark_touches(loader: Loader, events: EventNames) -> list[str]:
    """Add the columns that mark impressions, visits and page views. Returns what was inferred."""
    names, marks = loader.columns, {}
    if "touch_type" in names:
        seen = "(ad)?impressions?|imp|adview|view(ed|through)?"
        marks["is_impression"] = f"regexp_full_match({squeezed('touch_type')}, '{seen}')"
    elif "clicked" in names:
        marks["is_impression"] = "NOT clicked"
    elif events.occur("impression"):
        marks["is_impression"] = events.is_one("impression")
    if "channel" not in loader.roles and names & {"source", "medium", "campaign", "click_id", "referrer"}:
        marks |= _visit_marks(loader, events)
    for name, sql in marks.items():
        loader.add(name, f"coalesce({sql}, false)")
    return ["without a source, URL or session only page views are visits"] * (
        "is_visit" in marks and events.are_telling
    )


def _visit_marks(loader: Loader, events: EventNames) -> dict[str, str]:
    names = loader.columns
    signs = [f"{name} IS NOT NULL" for name in ("source", "medium", "campaign", "click_id") if name in names]
    if "referrer" in names:
        signs.append("referrer IS NOT NULL" + " AND referrer IS DISTINCT FROM site" * ("site" in names))
    has_source = " OR ".join(signs)
    places = ["has_url"] * ("has_url" in names) + ["session_id IS NOT NULL"] * ("session_id" in names)
    is_view = f"(event IS NULL OR {events.is_one('visit', 'start')})" if events.are_telling else "true"
    visits = [has_source, f"NOT is_conversion AND ({' OR '.join([is_view, *places])})"]
    if loader.source.settings.goals:  # A page view that is one goal's is still the others' visit.
        visits.append(events.is_one("visit"))
    if {"session_id", "site"} <= names:
        visits.append("session_id IS NOT NULL AND site IS NOT NULL")
    if repeated_outcomes.are_repeated(loader.roles):
        visits.append("is_conversion")

    absent = [events.is_one("background")]
    if "sender" in names:
        absent.append(f"regexp_matches(sender, '{SERVERS}') AND NOT {events.is_one('visit')}")
    if "order_status" in names:
        absent.append(events.is_one("refund", "refunded", "cancelled"))
    is_visit = f"({' OR '.join(visits)}) AND NOT ({' OR '.join(absent)})"
    has_pages = names & {"session_id", "site"} or events.occur(
        "visit", lambda event: "page" in event.lower() or "screen" in event.lower()
    )
    marks = {
        "is_visit": "false" if loader.source.hints.lists_logins else is_visit,
        "is_page_view": "is_visit" if has_pages else f"is_visit AND NOT ({has_source})",
    }
    return marks | ({"starts_session": events.is_one("start")} if events.occur("start") else {})
