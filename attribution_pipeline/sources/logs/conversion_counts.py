"""Rows whose conversion column holds a count, such as a session with two transactions."""

from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.parsers.cells import whole_number
from attribution_pipeline.sources.tables import is_sale

_AMOUNTS = ("revenue", "refunded", "dollars")


def repeat_counted_rows(loader: Loader) -> list[str]:
    """Make a row that counts n conversions into n rows that share its amounts. Returns what was inferred."""
    if "is_conversion_text" not in loader.columns:  # Then every cell was a plain yes or no.
        return []
    count, names = whole_number("is_conversion_text"), loader.columns
    is_counted = f"{is_sale(names)} AND {count} > 1"
    if "conversion_id" in loader.roles:  # An order id names one order, whatever else its session had.
        is_counted += " AND conversion_id IS NULL"
    if not loader.has(is_counted):
        return []
    if shares := [f"{name} = {name} / ({count})" for name in _AMOUNTS if name in names]:
        loader.db.execute(f"UPDATE {loader.table} SET {', '.join(shares)} WHERE {is_counted}")
    for reading, (added,) in zip(loader.readings, loader.each(f"sum({count} - 1)", is_counted), strict=True):
        reading.rows_made += int(added)
    # An order id here is a journey's id, and the copies must not be taken for repeats of one order.
    own_id = " REPLACE (conversion_id || ' #' || (nth + 1) AS conversion_id)" * ("conversion_id" in names)
    loader.db.execute(
        f"INSERT INTO {loader.table} SELECT * EXCLUDE (place, nth){own_id} FROM ("
        f"SELECT *, rowid AS place, unnest(range(1, ({count})::INTEGER)) AS nth "
        f"FROM {loader.table} WHERE {is_counted}) ORDER BY place, nth"
    )
    return ["a count above 1 is that many conversions"]
