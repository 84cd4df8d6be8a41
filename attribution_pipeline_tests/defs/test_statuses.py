"""What Dagster says of each partition is what the warehouse holds."""

import shutil

from attribution_pipeline.defs.assets import ASSETS
from attribution_pipeline.defs.assets.transition_counts import transition_counts
from attribution_pipeline_tests.defs.ui import NAMES
from attribution_pipeline_tests.projects import add_file, build, command, configure, day

ENDS = [*map(day, range(2, 6))]
SPEND = {"spend": ["spend.csv"]}


def test_a_new_order_marks_the_chain_onward_and_nothing_before(ui):
    assert ui.amiss(ENDS) == {}
    configure(ui.folder, input=SPEND, model={"order": 2})
    onward = [it.name for it in ASSETS if transition_counts in {it, *it.ancestors}]
    assert ui.amiss(ENDS) == {name: {"STALE"} for name in onward}
    assert ui.refresh().success
    assert ui.amiss(ENDS) == {}


def test_a_late_file_records_just_what_it_rebuilt_and_leaves_all_current(ui, tmp_path):
    add_file(ui.folder, "late.csv", f"new,,{day(5)} 10:00,Radio,1,1234.5,x\n")
    spend = ui.folder / "spend.csv"
    spend.write_text(spend.read_text().replace(f"{day(5)},Search,10", f"{day(5)},Search,17"))
    built = build(shutil.copytree(ui.folder, tmp_path / "twin"))
    assert (built["raw_events"], built["channel_spend"]) == ([day(5)], [day(5)])

    events = [it.materialization for it in ui.refresh().get_asset_materialization_events()]
    # An empty partition is recorded again if Dagster would otherwise take it for unsynced.
    recorded = [
        (it.asset_key.path[0], it.partition)
        for it in events
        if it.asset_key.path[0] in built or it.metadata["dagster/partition_row_count"].value
    ]
    assert sorted(recorded) == sorted(
        (asset.name, None if asset.partitions.is_single else str(when))
        for asset in ASSETS
        for when in built.get(asset.name, ())
        if when in ENDS
    )
    assert ui.amiss(ENDS) == {}
    moved = ui.metadata("attribution_report", day(5))["moved"]
    assert "+1 conversions and +1,234.50 revenue, and its spend by +7.00" in moved
    assert moved in [it.user_message for it in ui.last_log()]


def test_a_good_refresh_clears_a_failed_materialize(ui):
    add_file(ui.folder, "bad.csv", "u1,d1,soon,Email,0,,\n")
    assert not ui.materialize(day(4), day(7)).success
    assert ui.amiss(ENDS).keys() == {*NAMES}
    (ui.folder / "events/bad.csv").unlink()
    command("refresh", ui.folder)
    assert ui.amiss(ENDS) == {}
    assert "up to date" in command("refresh", ui.folder).stderr


def test_materializing_the_same_rows_or_past_the_data_changes_nothing(ui):
    page = (ui.folder / "warehouse/reports/latest.html").read_bytes()
    again = ["journeys", "attribution_report", "latest_report"]
    run = ui.materialize(day(3), day(3), *again)
    assert sorted(it.asset_key.path[0] for it in run.get_asset_materialization_events()) == sorted(again)
    assert ui.amiss(ENDS) == {}
    assert ui.materialize(day(9), day(9)).success
    assert ui.amiss(ENDS) == {}
    assert ui.partitions("attribution_report") == [*map(str, ENDS)]
    assert ui.metadata("latest_report")["page"].endswith(str(day(5)))
    assert (ui.folder / "warehouse/reports/latest.html").read_bytes() == page


def test_dropped_windows_are_gone(ui):
    (ui.folder / f"events/{day(5)}.csv").unlink()
    command("refresh", ui.folder, "--accept-removals")
    assert ui.partitions("attribution_report") == ui.partitions("raw_events") == [*map(str, ENDS[:-1])]
    assert ui.amiss(ENDS[:-1]) == {}
    assert ui.metadata("latest_report")["page"].endswith(str(day(4)))


def test_a_refresh_records_what_a_materialize_left_unsynced_and_what_was_stored_without_dagster(ui):
    add_file(ui.folder, "late.csv", f"new,,{day(3)} 10:00,Radio,1,5,x\nnew,,{day(6)} 10:00,Radio,1,5,y\n")
    assert ui.materialize(day(2), day(5), "raw_events", "journeys").success
    build(ui.folder)
    assert ui.amiss([day(6)])["attribution_report"] == {"MISSING"}
    assert "built" not in command("refresh", ui.folder).stderr
    assert ui.amiss([*ENDS, day(6)]) == {}
