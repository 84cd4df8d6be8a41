"""Files that differ from the others of their kind so that touches, orders or revenue would vanish."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.platforms import words_for
from attribution_pipeline.sources.tables import Reading

_WAY_ON = "If the files are right as they are, set input.compare_files = false."
_OF_TOUCHES = {"channel", "source", "medium", "source_medium", "url", "referrer"}
_FIGURES = {"conversion", "revenue", "refunded"}
_OF_ORDERS = {"revenue", "refunded", "status", "conversion_id"}
_SALE_LIKE = re.compile("purchas|checkout|paid|sale|(order|payment).*(success|complet|confirm|placed)")
_OTHERS = {"user_id", "device_id", "event", "status", "conversion_id"}


def odd_files(readings: Sequence[Reading], logs_supply_orders: bool, has_goals: bool) -> Iterator[InputError]:
    """Compare the files that are read in the same way. Those of different entries are meant to differ."""
    for role, options in dict.fromkeys((it.role, it.options) for it in readings if it.columns):
        files = [
            it for it in readings if (it.role, it.options) == (role, options) and it.columns and it.header
        ]
        layouts = list({tuple(it.header): it for it in reversed(files)}.values())
        watched = _OF_TOUCHES | _OTHERS | _FIGURES
        if role == "events" and not logs_supply_orders:
            watched -= _FIGURES
        for file in layouts:
            found = (_renamed_column(file, sibling, watched) for sibling in layouts if sibling is not file)
            if problem := next(filter(None, found), None):
                yield problem
        if role == "events" and logs_supply_orders:
            yield from _renamed_events(files, has_goals)


def _renamed_column(file: Reading, sibling: Reading, watched: set[str]) -> InputError | None:
    own, theirs = ({plain(name) for name in it.header} for it in (file, sibling))
    lost = {
        role: name
        for role, name in sibling.roles.items()
        if role in watched and role not in file.roles and plain(name) not in own
    }
    has_own_roles = bool(
        (file.roles.keys() - sibling.roles.keys()) & (_OF_TOUCHES | {"conversion", "event", "revenue"})
    )
    if file.roles.keys() & {"event", "conversion"} and not file.has_conversions:
        lost = {role: name for role, name in lost.items() if role not in _OF_ORDERS}
    sells_only = file.has_conversions and not file.other_events and not sibling.has_conversions
    if not lost or has_own_roles or sells_only or len(own & theirs) * 2 <= len(theirs):
        return None
    new = {name: figures for name, figures in file.unknown_columns.items() if plain(name) not in theirs}
    for role, name in lost.items():
        alike = [it for it, figures in new.items() if figures == (role in _FIGURES) or role.endswith("_id")]
        # A file of another kind lacks several columns, and has as many of its own only by chance.
        if alike and (len(theirs - own) == 1 or (role in _OF_TOUCHES and len(new) >= len(lost))):
            return InputError(
                f"{file.name} has a column {alike[0]!r} where {sibling.name} has {name!r}, so its {role} "
                "would not be read. "
                f'If they are the same, set columns.{role} = ["{name}", "{alike[0]}"]. {_WAY_ON}'
            )
    has_rows_that_vanish = not file.has_touches and sibling.has_touches and not file.roles.keys() & {"event"}
    if has_rows_that_vanish and own < theirs and ("conversion" in file.roles or not file.has_conversions):
        return InputError(
            f"{file.name} lacks the column {next(iter(lost.values()))!r} that {sibling.name} has, "
            f"so it would have no touches. Export it again with that column. {_WAY_ON}"
        )
    return None


def _renamed_events(logs: Sequence[Reading], has_goals: bool) -> Iterator[InputError]:
    """An event is suspect if it looks like a sale's, or has revenue in a file that sells nothing."""
    selling = [it for it in logs if it.has_conversions]
    files_with = Counter(
        name for it in selling for name, revenue in it.other_events.items() if name or revenue
    )
    sale = words_for("conversion")
    version = f"(new|old|web|app)?({sale})(v?\\d+|new|old|web|app)?"
    for file in logs if selling else ():
        for name, revenue in file.other_events.items():
            word = plain(name)
            if re.fullmatch(f"{words_for('browsing')}|{words_for('visit')}|{sale}", word):
                continue
            is_new_here = files_with[name] == file.has_conversions and len(selling) > file.has_conversions
            signs = (revenue > 0) + (not file.has_conversions) + bool(_SALE_LIKE.search(word))
            if (is_new_here and signs > 1) or (re.fullmatch(version, word) and (revenue > 0 or is_new_here)):
                yield _unconverted(file, name, revenue, selling[0], has_goals)
                return


def _unconverted(file: Reading, event: str, revenue: float, sibling: Reading, has_goals: bool) -> InputError:
    if not event:
        return InputError(
            f"{file.name} has revenue of {revenue:,.2f} but no row that converts, unlike {sibling.name}. "
            f"Check its column {file.roles.get('conversion', '')!r}. {_WAY_ON}"
        )
    known = ", ".join(f'"{it}"' for it in dict.fromkeys([*sibling.conversion_events, event]))
    remedy = "add it to its goal" if has_goals else f"set input.conversion_events = [{known}]"
    return InputError(
        f"{file.name} has the event {event!r}, with revenue of {revenue:,.2f}, which does not convert, "
        f"though {sibling.name} has conversions. If it is one, {remedy}. {_WAY_ON}"
    )
