"""Logs whose touch rows each repeat their journey's outcome: one conversion, not one per row."""

from collections.abc import Mapping, Sequence

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import statement
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading.typed_rows import Loader, leave_out
from attribution_pipeline.sources.lockstep import single_out

REPEATED = "outcome repeated on a touch"
TELLING = 20
"""A pattern that holds for this many conversions or users is taken to be no coincidence."""
_FIRST_ROWS = 5000


def are_repeated(roles: Mapping[str, Column]) -> bool:
    return "conversion_time" in roles or ("journey_id" in roles and "event" not in roles)


def check_for_unmarked_repeats(loader: Loader, sales: Sequence[int]) -> list[str]:
    """Stop at a log that seems to repeat each user's outcome, but has no column that says so.

    If every row converts, it may as well be a list of orders, and only gets a remark.
    """
    source, names = loader.source, loader.columns
    touch = [name for name in ("channel", "source", "medium", "referrer") if name in names]
    is_marked = loader.roles.keys() & {"event", "journey_id", "conversion_time"} or source.is_set(
        "journey_id"
    )
    if max(sales) < TELLING or not touch or is_marked or source.problems:
        return []
    orders = [f"nullif({name}::VARCHAR, '0.0')" for name in ("revenue", "conversion_id") if name in names]

    def seem_repeated(among_rows: str) -> list[bool]:
        query = statement(
            __package__,
            "repeats",
            table=loader.table,
            among_rows=among_rows,
            touch=", ".join(touch),
            is_one_order=" AND ".join(["true", *(f"count(DISTINCT {it}) <= 1" for it in orders)]),
        )
        return [
            any(always >= TELLING and not others for always, others in it) for it in loader.by_file(query)
        ]

    # The first rows clear nearly every file, and going through all of a large one's users is slow.
    ends = [first + _FIRST_ROWS for first in loader.first_rows]
    suspects = seem_repeated(f"rowid < {ends[-1]} AND rowid < {ends}[file + 1]")
    single_out(suspects)
    if not (any(suspects) and any(seem_repeated("true"))):
        return []
    setting = f'columns.journey_id = "{(loader.roles.get("user_id") or loader.roles["device_id"]).name}"'
    if not loader.has("is_conversion IS NOT TRUE"):
        return [f"every row converts: if a user's rows repeat one conversion, set {setting}"]
    raise InputError(
        f"{source.name}: each user converts on all of their touches or on none, so one conversion seems "
        f"to be repeated on each touch. If it is, set {setting}. "
        'If every such row is a conversion of its own, set columns.journey_id = "".'
    )


def convert_once(loader: Loader) -> None:
    """Leave one converting row for each outcome."""
    names = set(loader.columns)
    if not names & {"conversion_time", "journey_id"}:
        return
    added = {
        name: kind
        for name, kind in {"conversion_id": "VARCHAR", "revenue": "DOUBLE"}.items()
        if name not in names
    }
    for name, kind in added.items():
        loader.add(name, f"NULL::{kind}")
    totals = "count(*), coalesce(fsum(revenue), 0)"
    before = loader.each(totals)
    if "conversion_time" in names:
        _make_conversion_rows(loader, names)
    else:
        loader.db.execute(statement(__package__, "last_row_converts", table=loader.table))
    for reading, was, now in zip(loader.readings, before, loader.each(totals), strict=True):
        reading.rows_made = now[0] - was[0]
        leave_out(reading, REPEATED, 0, was[1] - now[1])
    loader.drop([name for name in added if name == "revenue" or "conversion_time" in names])


def _make_conversion_rows(loader: Loader, names: set[str]) -> None:
    extras = {
        "device_id": "min(device_id) AS device_id",
        "conversion_date_only": "bool_and(conversion_date_only) AS date_only",
        "is_visit": "false AS is_visit, false AS is_page_view",
        "order_status": "max(order_status) AS order_status",
    }
    shared = ("refunded", "currency", "goal_event", "account_id")
    extras |= {name: f"max({name}) AS {name}" for name in shared}
    extras["segment_values"] = "arg_max(segment_values, (occurred_at, rowid)) AS segment_values"
    person = "coalesce(user_id, device_id)" if "device_id" in names else "user_id"
    select = "".join(f"{sql}, " for name, sql in extras.items() if name in names)
    loader.db.execute(
        statement(__package__, "conversion_rows", table=loader.table, person=person, extras=select)
    )
