"""The view model: all that a reader is shown, worded and ordered, with no markup.

Each file turns results into one section's `blocks`, for one measure. The templates, the terminal and
Dagster's metadata only lay those out, so they cannot disagree, and no part can stay on the other measure.
"""
