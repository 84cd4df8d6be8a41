"""The one sort: DuckDB orders all rows, spilling if it must, and hands them over in whole users."""

from collections.abc import Iterator, Sequence
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attribution_pipeline.core.arrays import Ints
from attribution_pipeline.core.sql import Database, literal
from attribution_pipeline.events.goals import is_of_goal
from attribution_pipeline.events.labelling import Labelled
from attribution_pipeline.events.log import ORDER_COLUMNS
from attribution_pipeline.events.outcomes import ANOTHER_GOAL, NOT_CONVERTING, STRAY_REFUND
from attribution_pipeline.settings import Settings
from attribution_pipeline.settings.goals import GoalName

ROWS_PER_BATCH = 250_000
OF_ANOTHER_GOAL = -1


def sorted_batches(
    db: Database, labelled: Labelled, end: int, settings: Settings, goals: Sequence[GoalName]
) -> Iterator[pa.Table]:
    """Rows before the instant `end`, by user hash and in order. Yields at least once."""
    extras = [name for name in labelled.extras if name not in (*ORDER_COLUMNS, "goal_event")]
    extras += ["position"] * bool(settings.goals)
    for number, goal in enumerate(goals):
        columns = _of_goal(goal, "left_out" in labelled.extras, settings)
        extras += [f"{sql} AS {name}_{number}" for name, sql in columns.items()]
    # Short fixed-width keys sort almost twice as fast as ids do, so time and conversion share one.
    reader = db.sql(f"""
        SELECT
            CASE WHEN user_id IS NULL THEN hash(occurred_at) ELSE hash(user_id) END AS user_hash,
            epoch_us(occurred_at) * 2 + is_conversion::INTEGER AS tick,
            user_id, label, coalesce(revenue, 0) AS revenue, {", ".join(extras)}
        FROM {labelled.rows}
        WHERE epoch_us(occurred_at) < {end}
        ORDER BY user_hash, tick, position
    """).to_arrow_reader(ROWS_PER_BATCH)
    held: list[pa.RecordBatch] = []
    count = 0
    for batch in reader:
        hashes = batch["user_hash"].to_numpy()
        last_user = int(np.searchsorted(hashes, hashes[-1]))
        count += len(batch)
        if last_user and count >= ROWS_PER_BATCH:
            yield pa.Table.from_batches([*held, batch[:last_user]])
            held, batch, count = [], batch[last_user:], 0
        held.append(batch)
    yield pa.Table.from_batches(held, reader.schema)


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


def number_users(rows: pa.Table) -> tuple[pa.Table, Ints]:
    """The rows with each user's together, and a rising number per user. A row with no user is its own."""
    rows = rows.combine_chunks()
    ids, hashes = rows["user_id"], rows["user_hash"].to_numpy()
    differs = pc.not_equal(ids[1:], ids[:-1]).fill_null(True).to_numpy()
    if (differs & (hashes[1:] == hashes[:-1])).any():
        # Ids that share a hash are interleaved. Arrow's sort is stable, so each keeps its order.
        rows = rows.sort_by([("user_hash", "ascending"), ("user_id", "ascending")])
        ids = rows["user_id"]
        differs = pc.not_equal(ids[1:], ids[:-1]).fill_null(True).to_numpy()
    user = np.zeros(rows.num_rows, np.int32)
    np.cumsum(differs, out=user[1:])
    return rows, user


def lasting_hashes(rows: pa.Table, user: Ints) -> Ints:
    """A 32-bit hash of each row's user. DuckDB's own only sorts, since it can change between releases."""
    first = np.flatnonzero(np.diff(user, prepend=-1))
    ids = pc.coalesce(rows["user_id"].take(first), rows["tick"].take(first).cast(rows["user_id"].type))
    checksums = np.fromiter(map(crc32, ids.cast(pa.large_binary()).to_numpy()), np.uint64, len(first))
    # A checksum is linear in its input, so ids that count up need mixing.
    mixed: Ints = (checksums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)
    return mixed[user]
