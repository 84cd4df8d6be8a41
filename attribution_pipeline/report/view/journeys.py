"""What the converting journeys look like."""

from functools import partial

import numpy as np
import pyarrow as pa

from attribution_pipeline.report.content import Content
from attribution_pipeline.report.journey_facts import ROLES, top_paths
from attribution_pipeline.report.top_channels import ON_A_SCREEN, Record, is_channel
from attribution_pipeline.report.view.blocks import (
    Bar,
    Bars,
    Cell,
    Label,
    Name,
    Section,
    Table,
    figure,
    shade,
)
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import amount, percent


def journeys_section(content: Content, labels: Labels, measure: str) -> Section:
    histograms = [
        _histogram("lengths", f"{measure.capitalize()} by touches on the path", content.path_lengths, measure)
    ]
    if content.times_to_conversion is not None:
        title = f"{measure.capitalize()} by days from the first touch"
        histograms.append(_histogram("durations", title, content.times_to_conversion, measure))
    tables = [_paths(content, labels, measure), _roles(content, labels, measure)]
    lede = "The journeys that converted after at least one touch."
    return Section("journeys", "Journeys", "Journeys", lede, [tables, histograms])


def _paths(content: Content, labels: Labels, measure: str) -> Table:
    analysis = content.analysis
    has_rates = analysis.evidence.paths.non_conversions.any()
    columns = {
        measure.capitalize(): lambda row: figure(row, measure),
        "Conversion rate": lambda row: figure(row, "rate", percent) if has_rates else Cell(),
    }
    named = ("Path", lambda row: labels.path([(analysis.spelling(key), key) for key in row["steps"]]))
    rows = top_paths(*content.distinct_paths, measure)
    return Table.of("path-table", rows, named, columns, title=f"Top paths by {measure}")


def _roles(content: Content, labels: Labels, measure: str) -> Table:
    place = {key: code for code, key in enumerate(content.analysis.evidence.paths.channels)}
    roles = {role: content.channel_roles[f"{role}_{measure}"].to_numpy() for role in ROLES}
    totals = np.sum([*roles.values()], axis=0)
    rows = [row for row in content.credit.ranked(measure) if is_channel(row) and row["channel_key"] in place]
    rows = [row for row in rows if totals[place[row["channel_key"]]]][:ON_A_SCREEN]

    def share(role: str, row: Record) -> Cell:
        part = roles[role][place[row["channel_key"]]] / totals[place[row["channel_key"]]]
        return Cell(percent(part), tone=shade(part, 1))

    columns = {role.capitalize(): partial(share, role) for role in ROLES if roles[role].any()}
    hint = f"Where the channel stood on the path, by {measure}: first, in the middle, last, or alone."
    hint += " These are the largest; channel_roles.csv has them all." * (len(place) > ON_A_SCREEN)
    title = "Who opens, assists and closes"
    return Table.of(
        "role-table",
        rows,
        ("Channel", lambda row: Label([labels.in_chart(row)])),
        columns,
        title=title,
        hint=hint,
    )


def _histogram(id: str, title: str, table: pa.Table, measure: str) -> Bars:
    values = table[measure].to_pylist()
    bars = [
        Bar(Name(name), Cell(percent(value / (sum(values) or 1)), amount(value)), value, None)
        for name, value in zip(table[0].to_pylist(), values, strict=True)
    ]
    return Bars(id, title, bars)
