"""Inputs that are legal but probably not what was meant get a note."""

import io

import pandas as pd
import pytest

from attribution_pipeline import attribute


def frame(text):
    return pd.read_csv(io.StringIO(text))


LOG = frame("user_id,timestamp,channel,conversion,revenue\na,2026-03-01,Email,0,\na,2026-03-04,Search,1,80")


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        (
            {"data": [LOG, LOG.rename(columns={"conversion": "x", "revenue": "y"})]},
            "no column that marks conversions",
        ),
        ({"data": [LOG, LOG.drop(columns="revenue")]}, "no revenue column"),
        ({"conversions": frame("user_id,timestamp\na,2026-03-05 09:00")}, "2026-03-03, 2026-03-05"),
        ({"settings": {"input.conversion_events": "signup,trial"}}, "conversion_events is not used"),
        ({"settings": {"channels.rules": [{"name": "Brand", "channel": "sear"}]}}, "rules for: Brand"),
        ({"spend": frame("channel,spend\nEmail,5")}, "that of 2026-03-01 to 2026-03-04"),
        (
            {"spend": frame("date,channel,spend\n2026-03-01,Search,9")},
            "100% of its touches fall on 2026-03-04",
        ),
        ({"spend": frame("date,channel,spend\n2026-02-01,Search,9")}, "none of it is in the window"),
        ({"spend": frame("channel,spend\nEmail,25000000")}, "absurd beside revenue of 80.00"),
        ({"data": pd.concat([LOG, LOG[1:].assign(revenue=-7.5)])}, "Refunds of 7.50 have no order"),
    ],
)
def test_a_note_says_so(arguments, note):
    assert note not in " ".join(attribute(LOG).notes)
    assert note in " ".join(attribute(**{"data": LOG} | arguments).notes)


def test_a_log_shorter_than_the_lookback():
    assert "has 4 days up to the window's end" in " ".join(attribute(LOG).notes)
    assert "lookback" not in " ".join(attribute(LOG, settings={"journeys.lookback_days": 4}).notes)


@pytest.mark.parametrize(("last_order", "is_noted"), [(10, True), (19, False)])
def test_orders_that_cover_only_part_of_the_window(last_order, is_noted):
    days = pd.date_range("2026-03-01", periods=20)
    touches = pd.DataFrame({"user_id": range(20), "timestamp": days, "channel": "Email"})
    notes = attribute(touches, conversions=touches[:last_order].drop(columns="channel")).notes
    assert any("no orders on 2026-03-11 to 2026-03-20" in note for note in notes) == is_noted
    assert any("no orders" in note for note in notes) == is_noted


def test_the_lookback_that_a_note_offers_holds_the_conversions():
    touches = pd.DataFrame({"user_id": range(10), "timestamp": "2026-01-01 10:00", "channel": "Event"})
    closed = [pd.Timestamp("2026-01-01 11:00") + pd.Timedelta(days=40 + 5 * n) for n in range(10)]
    deals = pd.DataFrame({"user_id": range(10), "timestamp": closed})
    assert "journeys.lookback_days = 86 would hold" in " ".join(attribute(touches, conversions=deals).notes)
    result = attribute(touches, models="linear", conversions=deals, settings={"journeys.lookback_days": 86})
    assert result.credit.set_index("channel").conversions.to_dict() == {"Event": 10}


def test_files_that_a_folder_skips_are_named(tmp_path):
    LOG.to_csv(tmp_path / "events.csv")
    (tmp_path / "more.csv.crdownload").touch()
    assert "Not read: more.csv.crdownload (an unfinished" in " ".join(attribute(tmp_path).notes)


def test_months_given_as_their_first_days_are_spread():
    spend = frame("date,channel,spend\n2026-02-01,Email,280\n2026-03-01,Email,310\n2026-04-01,Email,1")
    assert attribute(LOG, models="linear", spend=spend).credit.spend.max() == pytest.approx(40)


def test_spend_by_campaign_matches_a_log_whose_channels_are_campaigns():
    credit = attribute(LOG, models="linear", spend=frame("campaign,spend\nemail,8")).credit
    assert credit.set_index("channel").roas["Email"] == 5


def test_a_visitor_id_meets_a_customer_id_when_no_file_has_both():
    touches = frame("visitor_id,timestamp,channel\na,2026-03-01 09:00,Email")
    orders = frame("customer_id,timestamp,revenue\na,2026-03-02 09:00,10")
    assert attribute(touches, models="linear", conversions=orders).credit.channel.tolist() == ["Email"]
