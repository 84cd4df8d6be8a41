"""Forgotten people: their list of ids, and finding those ids in typed rows and raw files."""
