"""What changed since an earlier window."""

from collections import Counter

from attribution_pipeline.analysis.comparison import CHANCE, Comparison
from attribution_pipeline.analysis.phrases import counted
from attribution_pipeline.report.top_channels import Record, is_channel
from attribution_pipeline.report.view.blocks import Cell, Section, Table, figure
from attribution_pipeline.report.view.labels import Labels
from attribution_pipeline.report.wording import label, signed

_PARTS = {"spend": "From spend", "conversions": "From conversions", "order_value": "From order value"}


def changes_section(comparison: Comparison, labels: Labels, measure: str) -> Section:
    model = label(comparison.table["model"][0].as_py())
    lede = [f"{model} credit in {measure}, against {earlier_days(comparison)}.", *comparison.cautions]
    table = changes_table(comparison, labels, measure)
    return Section("changes", "Changes", "What changed", " ".join(lede), [[table]])


def earlier_days(comparison: Comparison) -> str:
    days = comparison.scaled_from
    return f"{comparison.earlier}" + (f", scaled from its {counted(days, 'day')} of data" if days else "")


def changes_table(
    comparison: Comparison, labels: Labels, measure: str, most: int | None = None, is_brief: bool = False
) -> Table:
    """The changes beyond chance first, each group by size. A brief table has only those changes."""
    rows = _by_size(comparison, measure)
    rows.sort(key=lambda row: (not is_channel(row), row[f"{measure}_movement"] == CHANCE))
    rows = (real_changes(comparison, measure) if is_brief else rows)[:most]
    change = f"{measure}_change"

    def tone(row: Record) -> str:
        return "" if row[f"{measure}_movement"] in (None, CHANCE) else "up" if row[change] > 0 else "down"

    columns = {
        "Before": lambda row: figure(row, f"{measure}_before"),
        "Now": lambda row: figure(row, measure),
        "Change": lambda row: figure(row, change, signed)._replace(tone=tone(row)),
        "Verdict": lambda row: Cell((row[f"{measure}_movement"] or "").capitalize(), tone=tone(row)),
    }
    # With one part alone there is nothing to tell apart.
    if any(len(_parts(row, measure)) > 1 for row in rows):
        columns |= {
            title: lambda row, part=part: figure(row, f"{measure}_from_{part}", signed)
            for part, title in _PARTS.items()
        }
    columns = {
        it: cell for it, cell in columns.items() if not (is_brief and it in ("Before", "Now", "Verdict"))
    }
    title = f"Changes in credited {measure} that are beyond chance"
    hints = {
        "Verdict": "The verdict allows for the number of channels, so it is stricter than the 95% interval.",
        "From spend": "From spend is what the change in spend would bring at the same cost per conversion.",
        "From conversions": "From conversions is the rest of the change in their number.",
        "From order value": "From order value is the change in what one is worth.",
    }
    return Table.of(
        "change-table",
        rows,
        ("Channel", labels.channel),
        columns,
        title=title * is_brief,
        hint=hints,
        worded=["Verdict"],
    )


def real_changes(comparison: Comparison, measure: str) -> list[Record]:
    rows = _by_size(comparison, measure)
    return [row for row in rows if is_channel(row) and row[f"{measure}_movement"] not in (None, CHANCE)]


def main_cause(rows: list[Record], measure: str) -> str | None:
    """The part of the change (spend, conversions or order value) that did most to move these channels."""
    parts = Counter[str]()
    for row in rows:
        parts.update(_parts(row, measure))
    if len(parts) < 2:
        return None
    cause = max(parts, key=lambda part: parts[part] * rows[0][f"{measure}_change"])
    if cause == "conversions" and "spend" in parts:
        return "conversions that spend does not explain"
    return cause.replace("_", " ")


def _parts(row: Record, measure: str) -> dict[str, float]:
    return {part: value for part in _PARTS if (value := row.get(f"{measure}_from_{part}")) is not None}


def _by_size(comparison: Comparison, measure: str) -> list[Record]:
    return sorted(comparison.table.to_pylist(), key=lambda row: -round(abs(row[f"{measure}_change"]), 9))
