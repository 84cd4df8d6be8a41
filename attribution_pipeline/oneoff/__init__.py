"""Files or frames -> analysis, in memory and with no project."""
