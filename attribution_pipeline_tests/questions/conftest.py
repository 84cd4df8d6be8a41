import pytest

from attribution_pipeline.events import ordering


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(ordering, "ROWS_PER_BATCH", 40)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the working folder, by name without .csv."""
    monkeypatch.chdir(tmp_path)

    def write(**files):
        for name, text in files.items():
            (tmp_path / (name if name.endswith("toml") else f"{name}.csv")).write_text(text, encoding="utf-8")

    return write
