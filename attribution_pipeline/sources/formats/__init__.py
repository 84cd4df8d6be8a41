"""File formats and frames, each as a `Sheet` that DuckDB can scan."""
