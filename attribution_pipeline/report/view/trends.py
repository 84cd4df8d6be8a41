"""A project's credit over its stored windows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.window import Window
from attribution_pipeline.decisions.tables import with_bounds
from attribution_pipeline.report.top_channels import NO_CHANNEL, Record
from attribution_pipeline.report.view.blocks import Line, Section, Trend, bounds
from attribution_pipeline.report.view.channels import credited
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import label

_MOST_WINDOWS, _MOST_LINES = 731, 12


def trends_section(history: pa.Table, labels: Labels, measure: str) -> Section | None:
    """`history` has the stored windows of one model and goal."""
    ends = pc.unique(history["window_end"]).sort()[-_MOST_WINDOWS:]
    history = history.filter(pc.is_in(history["window_end"], ends))
    channels = history.filter(~pc.field("channel_key").isin(NO_CHANNEL))
    # Channels are ranked by their best window, so that one that has stopped still gets a line.
    peaks = channels.group_by("channel_key", use_threads=False).aggregate([(measure, "max")])
    peaks = peaks.filter(pc.field(f"{measure}_max") > 0).sort_by([(f"{measure}_max", "descending")])
    if len(ends) < 2 or not len(peaks):
        return None
    windows = history.take(pc.index_in(ends, history["window_end"].combine_chunks())).to_pylist()
    lines = [
        _line(channels, key, windows, labels, measure)
        for key in peaks["channel_key"][:_MOST_LINES].to_pylist()
    ]
    partial = sum(bool(row["days_before_data"]) for row in windows)
    hint = "Each chart has its own scale, from zero. Windows overlap, so points do not add up."
    hint += " The band is the 95% interval." * any(cell.small for line in lines for cell in line.cells)
    hint += " Shaded windows start before the data does, so they are low." * bool(partial)
    hint += f" These are the top {len(lines)} channels; history.csv has them all." * (len(peaks) > len(lines))
    days = [Window(row["window_start"], row["window_end"]) for row in windows]
    lede = (
        f"{label(windows[0]['model'])} credit in {measure}, in each stored window of {len(days[-1]):,} days."
    )
    trend = Trend("trend", "", [*map(str, days)], lines, partial, hint)
    return Section("over-time", "Over time", "Over time", lede, [[trend]])


def _line(history: pa.Table, key: str, windows: list[Record], labels: Labels, measure: str) -> Line:
    columns = ["window_end", "channel", "channel_key", "exceeds_touched", *with_bounds(measure)]
    own = history.filter(pc.equal(history["channel_key"], key)).select(columns).to_pylist()
    by_end = {row["window_end"]: row for row in own}
    rows = [by_end.get(window["window_end"], {measure: 0}) for window in windows]
    points = np.array([sorted([row[measure], *(bounds(row, measure) or [row[measure]] * 2)]) for row in rows])
    name = labels.in_chart(own[-1])
    return Line(name, [credited(row, measure) for row in rows], (points / points.max()).tolist())
