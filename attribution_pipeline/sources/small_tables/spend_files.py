"""Spend by day, by longer period or as one total."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.errors import InputError
from attribution_pipeline.core.sql import Database, literal, statement
from attribution_pipeline.core.window import Window
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.loading import typed_rows
from attribution_pipeline.sources.loading.currencies import currency_role, note_currencies
from attribution_pipeline.sources.loading.segment_columns import segment_roles, spend_segments
from attribution_pipeline.sources.loading.totals import MAYBE_TOTALS, unlabelled_totals
from attribution_pipeline.sources.loading.traffic import traffic_columns, traffic_roles
from attribution_pipeline.sources.loading.typed_rows import Field, Loader
from attribution_pipeline.sources.opening.source import Source
from attribution_pipeline.sources.parsers import cells
from attribution_pipeline.sources.small_tables import periods
from attribution_pipeline.sources.tables import SPEND_KEYS, SPEND_SCHEMA, Reading

_CHANGEABLE = re.compile(
    "status|.state$|delivery|currency|date|time|budget|bid|attribution|indicator|ranking|result|updated|export"
    "|synced|^ends|^starts|note|comment|schedule|score"
)
"""Columns that describe a row and can differ between two exports of it."""
_ID = re.compile(
    r"(.*[^A-Za-z])?(?i:id|number|(ad)?account|customer|advertiser)"
    r"|.*[a-z]I[dD]|(?i:(ad|adset|adgroup|account)id)"
)
_TOTAL_OF = r"(?i)^totals? (of \d|[-–] )"


def read_spend(db: Database, source: Source) -> tuple[pa.Table, Reading]:
    """The spend in `SPEND_SCHEMA`. A week's or a month's is spread evenly over its days."""
    with source.gathering_problems():
        loader = _load(db, source)
        too_long = f"(last_day::DATE - first_day::DATE) NOT BETWEEN 0 AND {periods.MAX_PERIOD_DAYS}"
        has_ends = "last_day" in loader.fields
        loader.reject_unreadable(
            **{"last_day": (too_long, "is not within ten years after the start")} if has_ends else {}
        )
        period = _title_period(loader)
    note_currencies(loader, "spend")
    table = _by_day(loader, period)
    notes = [
        *(field.parser.note for field in loader.fields.values()),
        f"the title's period is {period}" * bool(period),
        "spread evenly over each period's days" * (len(table) > loader.one("count(*)")[0] + 2 * bool(period)),
    ]
    typed_rows.describe(source, loader.reading, *notes)
    db.execute(f"DROP TABLE {loader.table}")
    return table, loader.reading


def _load(db: Database, source: Source) -> Loader:
    keys = traffic_roles(source) | ({"detail": detail} if (detail := source.detail()) else {})
    keys |= source.first_columns("campaign_id") if "campaign" in keys else {}
    if not keys and not source.platform:
        source.problems.append(source.missing("channel"))
    if not source.fitting("spend"):
        source.problems.append(source.missing("spend"))
    roles = keys | source.columns("spend") | periods.period_roles(source)
    if "spend" not in roles:
        raise source.problems.pop()
    roles |= currency_role(source, roles["spend"])
    roles |= (
        source.first_columns("campaign_type") if source.platform and source.platform.campaign_types else {}
    )
    naming = keys | _other_naming_columns(source, roles)
    texts_ = (it for it in source.header if it.kind == "text" and not it.holds_figures())
    labels = [it for it in texts_ if "status" in plain(it.name) or not _CHANGEABLE.search(plain(it.name))]
    others = {f"name_{place}": it for place, it in enumerate(naming.values())}
    others |= {f"label_{place}": it for place, it in enumerate(labels)} | segment_roles(source, {})
    loader = Loader(db, source, "spend_rows", roles | others | {"label": source.header[0]}, is_temporary=True)
    roles = loader.roles

    def listed(kind: str) -> str:
        cells_ = [
            cells.text(it, cells.NO_VALUE) for role, it in roles.items() if re.fullmatch(rf"{kind}_\d+", role)
        ]
        return f"[{', '.join(cells_)}]::VARCHAR[]"

    texts = traffic_columns(roles) | {
        it: cells.text(roles[it]) for it in ("detail", "currency", "campaign_id", "label") if it in roles
    }
    texts |= _campaign_channel(source, roles) | {"names": listed("name"), "labels": listed("label")}
    texts |= spend_segments(loader)
    fields = {"spend": Field(roles["spend"], loader.numbers(roles["spend"]), blanks=cells.NO_NUMBER)}
    if "timestamp" in roles:
        days = loader.times(roles["timestamp"])
        fields["first_day"] = Field(roles["timestamp"], days, is_required=True)
        fields |= {"last_day": Field(roles["period_end"], days)} if "period_end" in roles else {}
    loader.load(texts, fields)
    loader.reading.naming_columns = list(naming)
    _set_aside_non_spend(loader, [key for key in SPEND_KEYS if key in texts and key != "segments"])
    return loader


def _other_naming_columns(source: Source, roles: Mapping[str, Column]) -> dict[str, Column]:
    """Accounts, ads, networks and whatever else the rows are broken down by."""
    return {
        name: column
        for column in source.header
        if (name := plain(column.name))
        and column not in roles.values()
        and not _CHANGEABLE.search(name)
        and (
            _ID.fullmatch(column.name)
            or (column.kind == "text" and not column.holds_figures() and not periods.has_dates(column))
        )
    }


def _campaign_channel(source: Source, roles: Mapping[str, Column]) -> dict[str, str]:
    if not (source.platform and "campaign_type" in roles):
        return {}
    kind = cells.squeezed(cells.text(roles["campaign_type"]))
    cases = [
        f"WHEN regexp_full_match({kind}, {literal(pattern)}) THEN {literal(channel)}"
        for pattern, channel in source.platform.campaign_types.items()
    ]
    return {"campaign_channel": f"CASE {' '.join(cases)} END"}


def _title_period(loader: Loader) -> Window | None:
    source = loader.source
    if "first_day" not in loader.fields:
        return periods.title_period(source, source.settings.input.date_order)
    # Beside the rows' own dates, the title only adds the days at either end on which nothing was spent.
    with suppress(InputError):
        return periods.title_period(source, source.settings.input.date_order)
    return None


def _set_aside_non_spend(loader: Loader, keys: list[str]) -> None:
    loader.set_aside_filler(keys)
    totals = literal(f"{cells.TOTALS}|{_TOTAL_OF}")
    labelled = [
        f"list_bool_or(list_transform(list_append(labels, label), lambda it: regexp_matches(it, {totals})))"
    ]
    # A pivot table follows the rows of "Email" with "Email Total".
    subtotals = "SELECT unnest([label || ' Total', label || ' Ergebnis'])"
    labelled.append(f"label IN ({subtotals} FROM {loader.table})")
    is_dated = "first_day" in loader.fields
    if is_dated:
        words = "concat_ws(' ', label, first_day_text)"
        labelled.append(f"first_day IS NULL AND regexp_matches({words}, '(?i)\\btotal\\b')")
    loader.set_aside(typed_rows.TOTALS, " OR ".join(labelled))
    (last,) = loader.one("coalesce(max(rowid), -1)", "spend IS NOT NULL OR spend_text IS NOT NULL")
    loader.set_aside(typed_rows.NOTES, f"rowid > {last} AND {last} >= 0{' AND first_day IS NULL' * is_dated}")
    is_unnamed = "list_count(names) = 0 AND len(names) > 0"
    is_suspect = f"coalesce(regexp_matches(array_to_string(names, ' '), {literal(MAYBE_TOTALS)}), false)"
    if is_dated:
        daily = statement(
            __package__, "daily_totals", table=loader.table, is_unnamed=is_unnamed, is_suspect=is_suspect
        )
        loader.set_aside(typed_rows.TOTALS, f"rowid IN ({daily})")
    rows = loader.db.sql(
        f"SELECT rowid, {is_unnamed}, {is_suspect}, coalesce(spend, 0) FROM {loader.table}"
    ).fetchnumpy()
    places, unnamed, suspects, spend = map(np.asarray, rows.values())
    is_total = unlabelled_totals(unnamed, suspects, [spend], loader.source.sheet.has_preamble)
    for place in places[is_total]:
        loader.set_aside(typed_rows.TOTALS, f"rowid = {place}")


def _by_day(loader: Loader, period: Window | None) -> pa.Table:
    edges = [f"{literal(day)}::DATE" for day in ((period.first, period.last) if period else (None, None))]
    first, last = periods.row_days(loader) if "first_day" in loader.fields else edges
    keys = [key if key in loader.columns else f"NULL AS {key}" for key in (*SPEND_KEYS, "currency")]
    sql = statement(
        __package__,
        "spend_by_day",
        table=loader.table,
        keys=", ".join(keys),
        first=first,
        last=last,
        edges=", ".join(edges),
    )
    return loader.db.sql(sql).to_arrow_table().cast(SPEND_SCHEMA)
