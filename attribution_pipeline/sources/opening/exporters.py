"""Recognising which platform exported a file."""

from collections.abc import Sequence

from attribution_pipeline.settings.sources import Role
from attribution_pipeline.sources.column_names import plain
from attribution_pipeline.sources.formats.sheet import Column
from attribution_pipeline.sources.opening import lookalikes
from attribution_pipeline.sources.opening.file_names import NameHints
from attribution_pipeline.sources.platforms import Platform, platforms

_EXPORTS = {"events": ("events", "orders"), "conversions": ("orders", "deals", "events"), "spend": ("spend",)}
"""The kinds of export that each kind of input can be."""


def exporter_of(header: Sequence[Column], role: Role, hints: NameHints) -> Platform | None:
    names = {plain(name) for it in header for name in (it.name, it.name.rpartition(".")[2])}
    writers = [it for it in platforms().values() if it.exports in _EXPORTS.get(role, ()) and it.wrote(names)]
    if role == "events" and "channel" in names:
        # A shop's export has no channels, so a file that has them is a log with a shop's columns.
        writers = [it for it in writers if it.exports == "events"]
    if role != "spend":
        return next(iter(writers), None)
    # Other platforms' reports can resemble one that has few signs, so the file's name goes first.
    if hints.ad_platform or any(map(lookalikes.lists_several_payees, header)):
        return platforms().get(hints.ad_platform or "")
    return next(filter(None, [*writers, *map(lookalikes.platform_of_networks, header)]), None)
