"""The one sort. Rows are dealt into piles by user, and each pile is small enough to sort in the cache.

That takes a third of the time of one ORDER BY, and the piles can wait on disk if memory is short.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np
import pyarrow as pa

from attribution_pipeline.core.arrays import Ints, sort_order
from attribution_pipeline.core.piles import Dealt, deal, gather
from attribution_pipeline.core.sql import Database, literal, scratch_folder, threads_of
from attribution_pipeline.core.threads import in_threads
from attribution_pipeline.events.goals import is_of_goal
from attribution_pipeline.events.labelling import Labelled
from attribution_pipeline.events.log import ORDER_COLUMNS
from attribution_pipeline.events.outcomes import ANOTHER_GOAL, NOT_CONVERTING, STRAY_REFUND
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName
from attribution_pipeline.settings.sections import Compute

ROWS_PER_BATCH = 250_000
OF_ANOTHER_GOAL = -1
_MOST_ROWS_IN_MEMORY = 25_000_000
_BYTES_PER_ROW = 150
_USUAL_DEALS = 64


def rows_in_memory(compute: Compute) -> int:
    """How many rows a pass may hold at once."""
    return int(min(_MOST_ROWS_IN_MEMORY, (compute.database_bytes or float("inf")) / _BYTES_PER_ROW))


@contextmanager
def piles_of_users(
    db: Database, labelled: Labelled, end: int, settings: Settings, goals: Sequence[GoalName]
) -> Iterator[list[Callable[[], pa.Table]]]:
    """The rows before the instant `end`, as at least one pile. Each function gives a pile, unsorted."""
    extras = [name for name in labelled.extras if name not in (*ORDER_COLUMNS, "goal_event")]
    for number, goal in enumerate(goals):
        columns = _of_goal(goal, "left_out" in labelled.extras, settings)
        extras += [f"{sql} AS {name}_{number}" for name, sql in columns.items()]
    piles, room = ceil(labelled.size / ROWS_PER_BATCH) or 1, rows_in_memory(settings.compute)
    # Each deal adds a part to each pile, so a large log is dealt in larger steps.
    step, threads = max(ROWS_PER_BATCH, min(labelled.size // _USUAL_DEALS, room // 8)), threads_of(db)
    with TemporaryDirectory(dir=scratch_folder(db)) as folder:

        def dealt_out(rows: pa.RecordBatch | pa.Table) -> Dealt:
            scratch = Path(folder) if labelled.size > room else None
            return deal(pa.table(rows.drop_columns("pile")), rows["pile"].to_numpy(), piles, scratch)

        # A conversion comes last at its instant, so the two share one key.
        reader = db.sql(f"""
            SELECT
                (CASE WHEN user_id IS NULL THEN hash(occurred_at) ELSE hash(user_id) END % {piles})::INTEGER
                    AS pile,
                epoch_us(occurred_at) * 2 + is_conversion::INTEGER AS tick,
                position, user_id, label, coalesce(revenue, 0) AS revenue, {", ".join(extras)}
            FROM {labelled.rows}
            WHERE epoch_us(occurred_at) < {end}
        """).to_arrow_reader(step)
        dealt = [*in_threads(dealt_out, reader, threads)] or [dealt_out(reader.schema.empty_table())]
        yield [partial(gather, dealt, pile) for pile in range(piles)]
        dealt.clear()
    pa.default_memory_pool().release_unused()  # Arrow would keep memory that numpy cannot use.


def _of_goal(goal: GoalName, has_orders: bool, settings: Settings) -> dict[str, str]:
    """SQL for a goal's `ORDER_COLUMNS`, where `left_out` is a place in `OUTCOMES` or `OF_ANOTHER_GOAL`."""
    if not (has_orders or settings.goals):
        return {}
    place = settings.goal_names.index(goal) + 1
    columns = {name: f"{name}[{place}]" for name in ORDER_COLUMNS if has_orders}
    reason = columns.get("left_out", f"if(revenue < 0, {literal(STRAY_REFUND)}, NULL)")
    code = (
        f"CASE WHEN NOT is_conversion THEN 0 "
        f"WHEN NOT {is_of_goal(goal, settings)} OR {reason} = {literal(ANOTHER_GOAL)} THEN {OF_ANOTHER_GOAL} "
        f"ELSE coalesce(list_position({literal(NOT_CONVERTING)}, {reason}), 0) END::TINYINT"
    )
    return columns | {"left_out": code}


def by_user(rows: pa.Table) -> tuple[pa.Table, Ints, Ints]:
    """The rows with each user's together and in order, each row's rising user number, and its user's hash.

    A row with no user is its own. Users are in order of their hashes, however the rows were dealt.
    """
    ids, tick = rows["user_id"].combine_chunks().dictionary_encode(), rows["tick"].to_numpy()
    code = ids.indices.fill_null(-1).to_numpy().astype(np.intp)
    order = sort_order(rows["position"].to_numpy())
    nobody = order[code.take(order) < 0]
    code[nobody] = np.arange(len(nobody)) + len(ids.dictionary)
    hashes = np.append(
        _lasting_hashes(ids.dictionary), _lasting_hashes(pa.array(tick[nobody]).cast(pa.string()))
    )
    began = np.full(len(hashes), np.iinfo(tick.dtype).max)
    np.minimum.at(began, code, tick)
    # Users who share a hash are in order of their first events.
    ranked, number = sort_order(hashes, sort_order(began)), np.empty(len(hashes), np.int32)
    number[ranked] = np.arange(len(ranked))
    key = number.take(code)
    order = sort_order(key, order)
    user = key.take(order)
    # Most exports have each user's rows in order of time already.
    is_unsorted = np.zeros(len(hashes), bool)
    is_unsorted[user[1:][(np.diff(tick.take(order)) < 0) & (user[1:] == user[:-1])]] = True
    again = np.flatnonzero(is_unsorted.take(user))
    order[again] = sort_order(key, sort_order(tick, order[again]))
    rows = rows.set_column(rows.column_names.index("user_id"), "user_id", ids)
    return rows.take(order), user, hashes[ranked].take(user)


def _lasting_hashes(ids: pa.Array) -> Ints:
    """A 32-bit hash of each. DuckDB's own only deals rows, since it can change between releases."""
    checksums = np.fromiter(map(crc32, ids.cast(pa.large_binary()).to_numpy(False)), np.uint64, len(ids))
    # A checksum is linear in its input, so ids that count up need mixing.
    mixed: Ints = (checksums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)
    return mixed
