"""What can become of a row that was read."""

from attribution_pipeline.sources.tables import CANCELLED, NOT_WON

CONVERSION, TOUCH = "conversion", "touch"
COPY = "also in another file"
NETTED_REFUND, STRAY_REFUND = "refund of a known order", "refund with no known order"
LINE_ITEM, REPEATED_ORDER = "further line of an order", "repeated conversion id"
ANOTHER_GOAL = "of another goal"
TAKEN_OFF = "refunds taken off orders"
"""This has only revenue: the rows are the orders' own, and are used."""

NOT_CONVERTING = (NETTED_REFUND, STRAY_REFUND, CANCELLED, NOT_WON, LINE_ITEM, REPEATED_ORDER)
# A row counts under the first of these that fits it.
OUTCOMES = (
    CONVERSION,
    *NOT_CONVERTING,
    TOUCH,
    "touch with no user",
    "impression (clicks only)",
    "later page view of a session",
    "neither touch nor conversion",
    TAKEN_OFF,
    ANOTHER_GOAL,
)
