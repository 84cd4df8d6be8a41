"""Credit by channel, and by each channel's campaigns."""

from collections.abc import Callable, Collection

from attribution_pipeline.analysis.cautions import NARROW
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.names import Names
from attribution_pipeline.report.top_channels import Record, TopChannels, is_channel
from attribution_pipeline.report.view.blocks import (
    CHILD,
    Bar,
    Bars,
    Cell,
    Columns,
    Label,
    Section,
    Table,
    bounds,
    figure,
)
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import label, meaning_of_credit, percent, rate
from attribution_pipeline.settings.sections import INCREMENTAL, TIME_TO_EVENT

MOST_CAMPAIGNS = 10_000
_MOST_BARS = 10
_RETURNS = "ROAS and CPA rest on credit, so they do not say where to move budget."


def channels_section(content: Content, labels: Labels, measure: str) -> Section:
    credit = content.credit
    if not credit.total("conversions"):
        lede = "These channels had touches or spend, but there are no conversions to credit."
        return Section("channels", "Channels", "Channels", lede, [[_table(content, labels, measure)]])
    lede = meaning_of_credit(credit.headline)
    if credit.headline not in (TIME_TO_EVENT, INCREMENTAL):
        lede += " A channel that reaches many people gets much of it, even if it changes nobody's mind."
    chart = [[credit_bars(credit, labels, measure)]] if content.converts else []
    return Section(
        "channels", "Channels", "Credit by channel", lede, [*chart, [_table(content, labels, measure)]]
    )


def credit_bars(credit: TopChannels, labels: Labels, measure: str) -> Bars:
    rows = [*filter(is_channel, credit.ranked(measure))]
    others = [it for it in ("last_touch", TIME_TO_EVENT) if it in credit.models and it != credit.headline]
    bars = [
        Bar(
            labels.in_chart(row),
            credited(row, measure),
            row[measure],
            bounds(row, measure),
            [credit.of(model)[row["channel_key"]][measure] for model in others],
        )
        for row in rows[:_MOST_BARS]
    ]
    top = f", top {len(bars)} of {len(credit.channels):,} channels" * (len(rows) > len(bars))
    return Bars("credit", f"Credited {measure}{top}", bars, legend=[*map(label, [credit.headline, *others])])


def brief_table(credit: TopChannels, without: Collection[str] = ()) -> Table:
    """The short table of channels, for the terminal, notebooks and Dagster."""
    incremental = credit.of(INCREMENTAL) if credit.headline != INCREMENTAL else {}

    def incremental_range(row: Record) -> Cell:
        cell = figure(incremental.get(row["channel_key"]), "conversions")
        return Cell(cell.small or cell.text * is_channel(row))

    columns: Columns = {
        f"{label(credit.headline)} credit": lambda row: credited(row, "conversions"),
        "Revenue": lambda row: Cell(figure(row, "revenue").text),
        "Spend": lambda row: figure(row, "spend"),
        "ROAS": lambda row: Cell(figure(row, "roas", rate).text),
        "CPA": lambda row: Cell(_cpa(row).text),
        "Incremental range": incremental_range,
    }
    hints = {
        f"{label(credit.headline)} credit": meaning_of_credit(credit.headline),
        "ROAS" if credit.total("revenue") else "CPA": _RETURNS,
        "Incremental range": "The incremental range is the 95% interval of the conversions a channel adds.",
    }
    named = ("Channel", Labels(credit.names, ()).channel)
    columns = {it: cell for it, cell in _that_apply(columns, credit).items() if it not in without}
    return Table.of("brief", credit.ranked("conversions"), named, columns, hint=hints)


def credited(row: Record, measure: str) -> Cell:
    return figure(row, measure)._replace(is_flagged=bool(row.get("exceeds_touched")))


def _table(content: Content, labels: Labels, measure: str) -> Table:
    credit, campaigns = content.credit, content.campaigns_by_channel(MOST_CAMPAIGNS)
    incremental = credit.of(INCREMENTAL) if credit.headline != INCREMENTAL else {}
    of_campaigns = Labels(Names(it["campaign"] for rows in campaigns.values() for it in rows), ())
    rows = [
        row
        for channel in credit.ranked(measure)
        for row in (channel, *sorted(campaigns.get(channel["channel"], ()), key=lambda it: -it[measure]))
    ]

    def named(row: Record) -> Label:
        if "campaign" in row:
            return Label([of_campaigns.name(row["campaign"])], kind=CHILD)
        caution = row["caution"] if credit.total("conversions") and row["caution"] != NARROW else None
        return labels.channel(row, caution or "")

    columns: Columns = {
        f"Credited {measure}": lambda row: credited(row, measure),
        "Share": lambda row: Cell(percent(row[measure] / credit.total(measure))),
        "Spend": lambda row: figure(row, "spend"),
        "ROAS": lambda row: figure(row, "roas", rate),
        "CPA": _cpa,
        f"Incremental {measure}": lambda row: figure(incremental.get(row.get("channel_key", "")), measure),
        "Timing check": _timing_check(content, measure),
    }
    cut = f" The {MOST_CAMPAIGNS:,} largest are here, and campaigns.csv has them all."
    hints = {
        f"Credited {measure}": "Small figures are 95% intervals." * content.analysis.settings.model.intervals,
        "CPA": _RETURNS,
        f"Incremental {measure}": "Incremental is what would be lost without the channel.",
        "Timing check": (
            "The timing check sets the credit beside what the timing of orders suggests the channel adds. "
            "It is an estimate from logs, not an experiment."
        ),
        "Share": "A channel's credit is shared among its campaigns by their touches." * bool(campaigns)
        + cut * (len(content.campaigns or ()) > MOST_CAMPAIGNS),
    }
    columns = _that_apply(columns, credit)
    return Table.of("channel-table", rows, ("Channel", named), columns, hint=hints, worded=["Timing check"])


def _that_apply(columns: Columns, credit: TopChannels) -> Columns:
    """Leaves out the columns that would be all zeros because there are no conversions, or no revenue."""
    if not credit.total("conversions"):
        return {"Spend": columns["Spend"]}
    return {
        it: cell for it, cell in columns.items() if credit.total("revenue") or it not in ("Revenue", "ROAS")
    }


def _cpa(row: Record) -> Cell:
    ends = bounds(row, "conversions")
    if not row["cpa"]:
        return Cell()
    if not ends or not ends[0]:
        return figure(row, "cpa", rate)
    spend = row["cpa"] * row["conversions"]
    return figure({"cpa": row["cpa"], "cpa_low": spend / ends[1], "cpa_high": spend / ends[0]}, "cpa", rate)


def _timing_check(content: Content, measure: str) -> Callable[[Record], Cell]:
    verdicts, timed, tested = content.verdicts(measure), content.credit.of(TIME_TO_EVENT), content.tested

    def cell(row: Record) -> Cell:
        if not (verdict := verdicts.get(key := row.get("channel_key", ""))):
            return Cell()
        if key in tested:
            return Cell("Tested", "see Incremental", "verdict")
        estimate = figure(timed[key], measure)
        small = f"{estimate.text} ({estimate.small})" if estimate.small else estimate.text
        return Cell(verdict.removeprefix("timing ").capitalize(), small, f"verdict {verdict.split()[-1]}")

    return cell
