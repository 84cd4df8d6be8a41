"""Event logs and order lists. `events.py` has the steps in order."""
