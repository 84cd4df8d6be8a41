"""Keeps copies of a project's tables where they are read: in a Postgres schema, or as Parquet files."""
