import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

START = 1772355600_000000
KINDS = {
    "string_value": pa.string(),
    "int_value": pa.int64(),
    "float_value": pa.float64(),
    "double_value": pa.float64(),
}
PARAMS = pa.list_(pa.struct({"key": pa.string(), "value": pa.struct(KINDS)}))


def event(name, second, fields=None, **params):
    kinds = {str: "string_value", int: "int_value", float: "double_value"}
    return {
        "event_timestamp": START + second * 1_000_000,
        "event_name": name,
        "user_pseudo_id": "1.10",
        "traffic_source": {"source": "first ever", "medium": "organic"},
        "event_params": [{"key": key, "value": {kinds[type(it)]: it}} for key, it in params.items()],
        **(fields or {}),
    }


def export(is_new):
    tags = {"source": "google", "medium": "cpc", "gclid": "x"}
    collected = {
        "collected_traffic_source": {"manual_source": "google", "manual_medium": "cpc", "gclid": "x"}
    }
    page = {"ga_session_id": 7, "page_location": "https://shop.example/"}
    order = {"user_id": "u", "ecommerce": {"transaction_id": "T1", "purchase_revenue": 19.99}}
    return [
        event("page_view", 0, collected, **page) if is_new else event("page_view", 0, **page, **tags),
        event(
            "add_to_cart", 1, value=5.0, page_referrer="https://pay.example", ignore_referrer="true", **page
        ),
        event("purchase", 2, order, currency="EUR", **page),
        event("purchase", 3, value=30, transaction_id="(not set)", currency="EUR"),
    ]


def as_table(events):
    names = dict.fromkeys(name for it in events for name in it)
    return pa.table(
        {
            name: pa.array([it.get(name) for it in events], PARAMS if name == "event_params" else None)
            for name in names
        }
    )


def as_parquet(events, folder):
    pq.write_table(as_table(events), folder / "events.parquet")
    return folder / "events.parquet"


def as_inferred(events, folder):
    """A table whose types were guessed from the values has no field for a kind that is always null."""
    return pa.Table.from_struct_array(pa.array(events))


def as_json(events, folder):
    """As BigQuery writes it: whole numbers as text, and no keys for nulls."""
    return "\n".join(json.dumps(json.loads(json.dumps(it), parse_int=str)) for it in events)


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    "save", [as_parquet, as_json, as_inferred, lambda events, _: as_table(events).to_pandas()]
)
def test_the_nested_export(read, tmp_path, save, is_new):
    events = read(save(export(is_new), tmp_path))
    assert events.times == [f"2026-03-01 09:00:0{second}" for second in range(4)]
    assert (events["device_id"], events["user_id"]) == (["1.10"] * 4, [None, None, "u", None])
    assert [events[name] for name in ("source", "medium", "click_id", "referrer")] == [
        [first, None, None, None] for first in ("google", "cpc", "gclid", None)
    ]
    assert [it and float(it) for it in events["session_id"]] == [7, 7, 7, None]
    assert events["revenue"] == [None, None, 19.99, 30]
    assert events["conversion_id"] == [None, None, "T1", None]
    assert events.reading.currencies == ["EUR"]


def test_a_field_of_the_export_can_be_the_level(read, tmp_path):
    events = [event("page_view", 0, {"device": {"category": "mobile"}}, ga_session_id=7)]
    assert read(as_json(events, tmp_path), channels={"by": "device.category"})["detail"] == ["mobile"]


def test_an_export_whose_events_have_no_parameters(read, tmp_path):
    assert read(as_json([event("os_update", 0, {})], tmp_path)).reading.platform == "ga4"
