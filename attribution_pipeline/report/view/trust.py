"""What the methods cannot tell, where every row went, and how the model was set."""

from collections.abc import Iterator

import pyarrow as pa

from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.top_channels import Record
from attribution_pipeline.report.view.blocks import Block, Cell, Label, Name, Points, Section, Table, figure
from attribution_pipeline.report.wording import clipped, label
from attribution_pipeline.settings.sections import TIME_TO_EVENT

_MOST_READINGS = 10


def trust_section(content: Content) -> Section:
    settings = [{"name": name, "value": value} for name, value in content.settings.items()]
    used = Table.of(
        "settings",
        settings,
        ("Setting", lambda row: Label([Name(row["name"])])),
        {"Value": lambda row: Cell(clipped(row["value"], 500))},
        title="Settings used",
        worded=["Value"],
    )
    blocks: list[list[Block]] = [[Points("limits", "What the methods cannot tell", [*_limits(content)])]]
    blocks.append([_reconciliation(content), used])
    if content.evaluation is not None and len(content.evaluation):
        blocks.append([_evaluation(content.evaluation, content.analysis.order)])
    elif content.has_chain and content.is_too_large_to_score:
        hint = "On this many paths, comparing Markov orders is slow. Run with --order auto to get it."
        blocks.append([Points("evaluation", "", [], hint)])
    return Section("trust", "Trust", "How far to trust this", "", blocks)


def _limits(content: Content) -> Iterator[tuple[str, str]]:
    has_plan = content.plan is not None
    yield (
        "Credit is not cause.",
        "The models share out conversions that happened. Only an experiment shows what a channel adds.",
    )
    if content.has_chain:
        yield (
            "Markov credit mostly follows reach.",
            "Removing a channel from the chain assumes that no other channel takes over.",
        )
    if TIME_TO_EVENT in content.credit.models:
        yield (
            "Timing cannot tell an ad that works from one aimed at people about to buy.",
            "So it flatters retargeting, brand search, coupon sites, cart reminders and direct visits.",
        )
        yield (
            "Timing misses slow effects and harm.",
            "Delays beyond the lookback go to the baseline, and a useless channel still gets a little.",
        )
    yield (
        "Unlogged touches get nothing.",
        "That includes offline ads, other devices and visits without consent.",
    )
    yield (
        "An average is not the next unit of budget.",
        "No credit or ROAS says what spending more on a channel would bring."
        + " The plan assumes that returns diminish; it does not measure how fast." * has_plan,
    )
    if content.analysis.settings.model.intervals:
        yield (
            "Intervals of credit cover chance alone.",
            "They show how figures would vary with other users, not whether a model is right."
            + " Only those of the plan and of the incremental model are about the true effect." * has_plan,
        )


def _reconciliation(content: Content) -> Table:
    lines = [line._asdict() for line in content.analysis.evidence.reconciliation]
    has_revenue = any(line["revenue"] for line in lines)
    columns = {
        "Rows": lambda row: figure(row, "rows"),
        "Revenue": lambda row: Cell(f"{row['revenue']:,.2f}" * has_revenue),
    }
    readings = [f"Read {clipped(line, 500)}." for line in content.readings[:_MOST_READINGS]]
    if more := len(content.readings[_MOST_READINGS:]):
        readings.append(f"Other files were read in {counted(more, 'more way')}.")
    hint = " ".join(["What was used and left out adds up to what was read.", *readings])
    named = (
        "What",
        lambda row: Label([Name(clipped(f"{row['status'].capitalize()}: {row['reason']}", 200))]),
    )
    return Table.of("reconciliation", lines, named, columns, title="Where every row went", hint=hint)


def _evaluation(evaluation: pa.Table, order: int) -> Table:
    def named(row: Record) -> Label:
        marks = ["used"] * (row["order"] == order) + ["suggested"] * row["chosen"]
        name = label(row["model"]) + f", order {row['order']}" * bool(row["order"])
        return Label([Name(name + f" ({', '.join(marks)})" * bool(marks))])

    # Where every journey converts there is no outcome to predict.
    has_outcomes = evaluation["roc_auc"].null_count < len(evaluation)
    columns = {
        "States": lambda row: figure(row, "states"),
        "Next step, log loss": lambda row: figure(row, "log_loss", "{:.4f}".format),
        "Outcome, log loss": lambda row: (
            figure(row, "outcome_log_loss", "{:.4f}".format) if has_outcomes else Cell()
        ),
        "ROC AUC": lambda row: figure(row, "roc_auc", "{:.3f}".format),
        "Top-tenth lift": lambda row: figure(row, "top_decile_lift", "{:.2f}".format),
    }
    hint = (
        "The order is how many touches the chain remembers. Each is scored on journeys that it has not seen: "
        "lower log loss is better, as are higher AUC (0.5 is guessing) and lift. "
        "The suggested order is the lowest that no higher one clearly beats."
    )
    title = "Which order fits the journeys"
    return Table.of("evaluation", evaluation.to_pylist(), ("Model", named), columns, title=title, hint=hint)
