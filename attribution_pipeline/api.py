"""The Python interface: `attribute()` and its result."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import pyarrow as pa

from attribution_pipeline import decisions
from attribution_pipeline.analysis import readable
from attribution_pipeline.analysis.results import Results
from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.core.caching import cached_property
from attribution_pipeline.core.errors import InputError
from attribution_pipeline.request import Request
from attribution_pipeline.settings.sources import ROLES

if TYPE_CHECKING:
    import pandas as pd


def attribute(
    data: object = None,
    order: int | Literal["auto"] | None = None,
    models: str | Sequence[str] | None = None,
    intervals: bool | None = None,
    *,
    conversions: object = None,
    spend: object = None,
    experiments: object = None,
    identities: object = None,
    rates: object = None,
    segments: str | Sequence[str] | None = None,
    goals: Mapping[str, Any] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    compare: str | tuple[date | str, date | str] | None = None,
    by: str | None = None,
    config: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> "Result":
    """Credit conversions and revenue to channels.

    `data`, `conversions`, `spend`, `experiments` (lift tests), `identities` and `rates` each take a file,
    folder or glob, a pandas or Polars frame, an Arrow table, or a list of these; `data` also takes a
    project's folder. `segments` are columns, and `goals` names with their events, as in `{"won": ["won"]}`.
    `start` and `end` are the window's first and last day, and `compare` is "previous" or another first and
    last day. `settings`, as in `{"journeys.lookback_days": 14}`, override the TOML file `config`, and the
    other arguments override both. The defaults are order 1, every model that the input allows, and
    intervals. Raises `InputError`, with the cause and the remedy, for bad input or settings.
    """
    named: dict[str, object] = {
        "model.order": order,
        "model.models": models,
        "model.intervals": intervals,
        "channels.by": by,
    }
    named |= {"report.segments": segments, "goals": goals}
    overrides = {**(settings or {}), **{name: value for name, value in named.items() if value is not None}}
    file = Path(config) if config else None
    given = map(_listed, (data, conversions, spend, experiments, identities, rates))
    days = "..".join(str(day)[:10] for day in compare) if isinstance(compare, tuple | list) else compare
    request = Request(dict(zip(ROLES, given, strict=True)), file, overrides, start, end, days)
    return Result(request.results(keep_journeys=True))


def _listed(data: object) -> Sequence[object]:
    return () if data is None else data if isinstance(data, list | tuple) else [data]


class Result:
    """One window's results. Each table is a pandas frame, built when it is first used.

    With goals, a table has every goal's rows and a column `goal`. The plan, the order, `without` and
    `sequences` are those of the goal that the plan seeks; `goal(name)` gives another's.
    """

    def __init__(self, results: Results) -> None:
        self._results, self._analysis = results, results.main
        self.credit: pd.DataFrame = results.credit.to_pandas(use_threads=False)
        """One row per goal, model and channel."""

    def goal(self, name: str) -> "Result":
        """The results of one goal alone."""
        return Result(self._results.only(name))

    def _frame(self, table: Callable[[Analysis], pa.Table]) -> "pd.DataFrame":
        return cast(pa.Table, self._results.by_goal(table)).to_pandas()

    @cached_property
    def comparison(self) -> "pd.DataFrame":
        """One row per channel: its change since the days to `compare` with, and what that came from."""
        return readable.comparison(self._results).to_pandas()

    @cached_property
    def segment_credit(self) -> "pd.DataFrame":
        """The credit table for each value of each of the `segments`."""
        return self._results.segment_credit.to_pandas()

    @cached_property
    def daily_credit(self) -> "pd.DataFrame":
        """One row per day, goal, model, channel and campaign. Within a goal and model, sum it any way."""
        if (rows := self._results.daily_credit) is None:
            raise InputError("A path table has no days, so no daily credit. Give an event log.")
        return rows.to_pandas()

    @property
    def order(self) -> int:
        """The Markov model's order: the one chosen, if "auto" was asked for."""
        return self._analysis.order

    @property
    def notes(self) -> list[str]:
        """What to know before using the figures."""
        return self._results.notes

    @property
    def readings(self) -> list[str]:
        """How each file was read."""
        return readable.readings(self._analysis)

    @cached_property
    def plan(self) -> "pd.DataFrame":
        """One row per channel with spend: its incremental effect, its proposed spend and how to test it."""
        return readable.plan(self._analysis).to_pandas()

    @property
    def advice(self) -> list[str]:
        """The plan in a few sentences."""
        return decisions.advice(readable.plan(self._analysis))

    @cached_property
    def journeys(self) -> "pd.DataFrame":
        """One row per journey. Holds user ids."""
        return self._frame(readable.journeys)

    @cached_property
    def paths(self) -> "pd.DataFrame":
        """One row per different path, with its conversions, revenue and non-conversions."""
        return self._frame(readable.paths)

    @cached_property
    def transitions(self) -> "pd.DataFrame":
        """One row per move between two states, with its count and probability."""
        return self._frame(readable.transitions)

    @cached_property
    def removal_effects(self) -> "pd.DataFrame":
        """One row per removal model and channel."""
        return self._frame(readable.removal_effects)

    @cached_property
    def ledger(self) -> "pd.DataFrame":
        """One row per conversion, model and channel. Holds user ids."""
        return self._frame(readable.ledger)

    @cached_property
    def evaluation(self) -> "pd.DataFrame":
        """How well each order, and first and last touch, predict held-out journeys."""
        return self._frame(lambda analysis: analysis.evaluation)

    @cached_property
    def reconciliation(self) -> "pd.DataFrame":
        """The rows and revenue read, used, and left out for each reason."""
        return self._frame(readable.reconciliation)

    @cached_property
    def quarantine(self) -> "pd.DataFrame":
        """The unreadable rows that `input.on_bad_rows = "quarantine"` set aside."""
        return readable.quarantine(self._analysis).to_pandas()

    def without(self, *channels: str | Sequence[str]) -> "pd.Series":
        """The conversions and revenue that the chain loses if these channels are removed together."""
        names = [name for item in channels for name in ([item] if isinstance(item, str) else item)]
        return readable.without(self._analysis, names).to_pandas().iloc[0].rename(None)

    def sequences(self, top: int = 20) -> "pd.DataFrame":
        """The states with the largest removal effects: at order 2 and up, sequences of channels."""
        return readable.sequences(self._analysis, top).to_pandas()

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from attribution_pipeline.report.page import render_page

        return render_page(self._results)

    def save(self, folder: str | PathLike[str], ledger: bool = False) -> Path:
        """Write the page, the CSV files and the workbook, and return the page's path."""
        from attribution_pipeline.report.exports import write_report

        return write_report(self._results, Path(folder), ledger)

    def __repr__(self) -> str:
        from attribution_pipeline.report.terminal import as_text

        return as_text(self._results)

    def _repr_html_(self) -> str:
        from attribution_pipeline.report.notebook import as_html

        return as_html(self._results)
