from dataclasses import dataclass

import pytest

from attribution_pipeline import sources
from attribution_pipeline.core.sql import connect
from attribution_pipeline.settings import load_settings
from attribution_pipeline.settings.sources import SourceEntry
from attribution_pipeline.sources.tables import Reading


@dataclass
class Read:
    """Events and spend are dicts without their null and false values; paths are tuples."""

    rows: list
    reading: Reading

    def __getitem__(self, column):
        return [row.get(column) for row in self.rows]

    @property
    def times(self):
        return [time.replace(tzinfo=None).isoformat(" ") for time in self["occurred_at"]]

    @property
    def conversions(self):
        return [row.get("revenue", 0) for row in self.rows if row.get("is_conversion")]

    @property
    def left_out(self):
        return {reason: rows for reason, (rows, _) in self.reading.left_out.items()}


@pytest.fixture(scope="package")
def db():
    with connect(threads=4) as db:
        yield db


@pytest.fixture
def read(db, tmp_path):
    """Read text, bytes, a path or a frame. Other keywords are `[input]` settings, or whole sections."""

    def read(data, role="events", **given):
        if isinstance(data, str | bytes):
            content, data = data.encode() if isinstance(data, str) else data, tmp_path / "file.csv"
            data.write_bytes(content)
        settings = load_settings(
            overrides={key if isinstance(it, dict) else f"input.{key}": it for key, it in given.items()}
        )
        source = sources.open_source(data, settings, SourceEntry.plain(role))
        if source.is_path_table:
            table, reading = sources.read_paths(source)
            columns = (
                table.steps.text().to_pylist(),
                table.conversions,
                table.revenue,
                table.non_conversions,
            )
            rows = list(zip(*columns, strict=True))
        elif role == "spend":
            table, reading = sources.read_table(db, source)
            rows = _filled(table.drop_columns(["names", "campaign_id"]))
        else:
            (reading,) = sources.read_events(db, source, "events")
            table = db.sql("SELECT * EXCLUDE file FROM events").to_arrow_table()
            assert set(table.column_names) == set(reading.columns)
            rows = _filled(table)
        result = Read(rows, reading)
        if role != "spend":
            assert reading.rows_read + reading.rows_made == len(rows) + sum(result.left_out.values())
        return result

    return read


def _filled(table):
    return [{k: v for k, v in row.items() if v is not None and v is not False} for row in table.to_pylist()]
