"""Every model's share for each channel."""

from functools import partial

from attribution_pipeline.core.names import BASELINE
from attribution_pipeline.report.top_channels import Record, TopChannels, is_channel
from attribution_pipeline.report.view.blocks import Block, Cell, Points, Section, Table, figure, shade
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import MODELS, label, percent, signed


def models_section(credit: TopChannels, labels: Labels, measure: str) -> Section:
    lede = f"Each model's share of {measure}. Where a row's shades differ, the models disagree."
    meanings = [(f"{label(model)}.", MODELS[model][1]) for model in credit.models]
    if any(BASELINE in credit.of(model) for model in credit.models):
        meanings.append((f"{BASELINE}.", "The part that the estimate gives to no channel."))
    blocks: list[list[Block]] = [
        [models_table(credit, labels, measure, credit.headline != "last_touch")],
        [Points("glossary", "", meanings)],
    ]
    return Section("models", "Models", "All models side by side", lede, blocks)


def models_table(
    credit: TopChannels, labels: Labels, measure: str, with_gap: bool = False, title: str = ""
) -> Table:
    rows = {row["channel_key"]: row for row in credit.ranked(measure)}
    every = [row for model in credit.models for row in credit.of(model).values()]
    rows |= {row["channel_key"]: row for row in every if row["channel_key"] not in rows}
    darkest = max((row[measure] for row in every if is_channel(row)), default=0)
    total = credit.total(measure)

    def share(of_model: dict[str, Record], named: Record) -> Cell:
        if not (row := of_model.get(named["channel_key"])):
            return Cell()
        tone = shade(row[measure], darkest) if is_channel(row) else ""
        return Cell(percent(row[measure] / total), "", tone, bool(row["exceeds_touched"]))

    def gap(named: Record) -> Cell:
        return figure(
            credit.of(credit.headline).get(named["channel_key"]), f"{measure}_vs_last_touch", signed
        )

    heading = f"{label(credit.headline)} minus last touch"
    columns = {label(model): partial(share, credit.of(model)) for model in credit.models}
    hints = {heading: f"The last column is in {measure}, with its 95% interval if there is one."}
    return Table.of(
        "model-table",
        [*rows.values()],
        ("Channel", labels.channel),
        {**columns, **({heading: gap} if with_gap else {})},
        title=title,
        hint=hints,
    )
