"""Prints results to stdout, and everything else to stderr."""

import json
import sys
from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

import click
import pyarrow as pa

from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.reconciliation import LEFT_OUT, READ, USED
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.names import channel_key
from attribution_pipeline.core.progress import working
from attribution_pipeline.core.text import printable


def say(line: str) -> None:
    click.echo(printable(line), err=True)


class Output(NamedTuple):
    """What a command prints: a table for programs, or text for people."""

    table: pa.Table
    text: Callable[[], str]


def credit_of(segments: bool, changes: bool, all_models: bool) -> Callable[[Results], Output]:
    def answer(results: Results) -> Output:
        if segments:
            table = results.segment_credit
        else:
            table = readable.comparison(results) if changes else results.credit
        return Output(table, lambda: _terminal().as_text(results, all_models, segments))

    return answer


credit = credit_of(segments=False, changes=False, all_models=False)


def budget_plan(results: Results) -> Output:
    return Output(readable.plan(results.main), lambda: _terminal().plan_text(results))


def lost_without(names: str) -> Callable[[Results], Output]:
    def answer(results: Results) -> Output:
        analysis = results.main
        lost = readable.without(analysis, _names(names, {*analysis.evidence.paths.channels}))
        return Output(lost, lambda: _terminal().without_text(lost))

    return answer


def _terminal() -> ModuleType:
    """The module that writes text. It is imported late, since JSON and CSV do not need it."""
    return import_module("attribution_pipeline.report.terminal")


class Printout(NamedTuple):
    """All that a command prints of some results. It is worked out where they are, which can be a worker."""

    before: list[str]
    answer: str | bytes
    """Text for people is encoded as the terminal needs."""
    after: list[str]

    @classmethod
    def of(cls, results: Results, style: str, answer: Callable[[Results], Output] = credit) -> Self:
        analysis, formatted = results.main, _formatted(answer(results), style)
        before = [*(f"Read {line}" for line in readable.readings(analysis)), *_reconciliation(analysis)]
        return cls(before, formatted, [f"Note: {note}" for note in results.notes])

    def show(self) -> None:
        for line in self.before:
            say(line)
        encoding = "utf-8" if sys.stdout.isatty() else sys.stdout.encoding
        click.echo(self.answer.encode(encoding, "replace") if isinstance(self.answer, str) else self.answer)
        for line in self.after:
            say(line)


def show(
    results: Results, style: str, answer: Callable[[Results], Output], out: Path | None, ledger: bool
) -> None:
    with working("Crediting channels"):
        printout = Printout.of(results, style, answer)
    if out:  # Before anything is printed, so that a closed pipe cannot cost the files.
        from attribution_pipeline.report.exports import write_report

        with working("Writing the report"):
            printout.after.append(f"Report: {write_report(results, out, ledger)}")
    printout.show()


def _formatted(answer: Output, style: str) -> str | bytes:
    table = answer.table
    if style == "json":
        # With `indent`, the json module falls back to an encoder that is five times slower.
        return json.dumps(table.to_pylist(), separators=(",\n ", ": "), default=str, allow_nan=False).encode()
    if style == "csv":
        from attribution_pipeline.report.csv_files import csv_bytes

        return csv_bytes(table).removesuffix(b"\n")
    return answer.text()


def _names(text: str, keys: Collection[str]) -> list[str]:
    """Splits a list of channels at the commas that are not part of a name. The longest name wins."""
    parts, names = text.split(","), []
    while parts:
        sizes = range(len(parts), 0, -1)
        size = next((size for size in sizes if channel_key(",".join(parts[:size])) in keys), 1)
        names.append(",".join(parts[:size]).strip())
        parts = parts[size:]
    return [name for name in names if name] or [text]


def _reconciliation(analysis: Analysis) -> Iterator[str]:
    lines = analysis.evidence.reconciliation
    read, used, left = (sum(it.rows for it in lines if it.status == of) for of in (READ, USED, LEFT_OUT))
    reasons = "; ".join(f"{it.rows:,} {it.reason}" for it in lines if it.status == LEFT_OUT and it.rows)
    yield f"Rows: {read:,} read, {used:,} used, {left:,} left out{f' ({reasons})' if reasons else ''}."
    if amounts := [
        f"{it.revenue:,.2f} {it.reason}" for it in lines if it.status == LEFT_OUT and round(it.revenue, 2)
    ]:
        read_revenue, used_revenue = (
            sum(it.revenue for it in lines if it.status == of) for of in (READ, USED)
        )
        yield f"Revenue: {read_revenue:,.2f} read, {used_revenue:,.2f} used; left out: {'; '.join(amounts)}."
