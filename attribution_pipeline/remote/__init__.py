"""Buckets and databases. Their rows are fetched into local files, which are then read like any others."""
