import json

import pandas as pd
import pytest

from attribution_pipeline import InputError, attribute
from attribution_pipeline_tests.frames import credit_of

LOG = "user_id,timestamp,channel\na,2026-01-01,Ads\nb,2026-01-01,Email\nc,2026-01-01,Blog\n"
CRM = (
    "Who,Made,Signed On,Region,Year,Amount\na,2025-01-01,2026-01-03,eu "
    ",2026,10\nb,2025-01-01,2026-01-04,UK,2026,20\n"
    "c,2025-01-01,never,US,2026,oops\nc,2025-01-01,2026-01-04,,2026,80\n"
)
DEALS = {"kind": "conversions", "files": "crm.csv", "columns": {"user_id": "Who", "timestamp": "Signed On"}}


def run(*sources, **settings):
    return attribute(settings={"sources": [*sources], "input.events": "*.csv"} | settings)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"Region": ["EU", "UK"]}, {"Ads": 10, "Email": 20}),
        ({"region": "E*", "Year": 2026}, {"Ads": 10}),
        ({"Region": ["", "it's"]}, {"Blog": 80}),
    ],
)
def test_rows_that_are_not_kept_are_counted_and_never_judged(write, where, expected):
    write(log=LOG, crm=CRM)
    result = run(DEALS | {"where": where})
    assert credit_of(result, measure="revenue") == expected
    assert result.reconciliation.set_index("reason").rows["not kept by where"] == 4 - len(expected)


def test_each_source_has_its_own_columns_constants_and_conventions(write):
    write(
        log=LOG,
        mails="Empfänger;Gesendet;channel\na;02/01/2026;x\n;;\n",
        orders="user_id,date,total\na,2026-01-03,10\n",
        bills='date,cost\n2026-01-01,"1,500"\n,\n2026-01-03,0\n',
    )
    mails = {"columns": {"user_id": "Empfänger", "timestamp": "Gesendet"}, "date_order": "dmy"}
    result = run(
        {"kind": "events", "files": "m*.csv", "set": {"channel": "O'Mail"}} | mails,
        {"kind": "conversions", "files": ["orders.csv"]},
        {"kind": "spend", "files": "bills.csv", "set": {"channel": "Ads"}, "decimal": ","},
    )
    assert credit_of(result, "linear", "revenue") == {"Ads": 5, "O'Mail": 5}
    assert credit_of(result, "linear", "spend") == {"Ads": 1.5}


def test_a_file_named_on_the_command_line_keeps_its_entrys_options(write):
    write(log=LOG, crm=CRM)
    settings = {"sources": [DEALS | {"files": "c*.csv", "where": {"Region": "UK"}}]}
    assert credit_of(attribute("log.csv", conversions="crm.csv", settings=settings)) == {"Email": 1}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"where": {"Regio": "EU"}}, "no column is named 'Regio'"),
        ({"where": {"Region": "Europe"}}, "no row has the values of where"),
        (
            {"where": {"Region": "EU"}, "columns": DEALS["columns"] | {"revenue": "Net"}},
            "columns.revenue is 'Net'",
        ),
        ({"kind": "deals"}, r"sources\[1\].kind"),
        ({"filter": {}}, "unknown setting 'filter'"),
        ({"files": "none/*.csv"}, "No data file matches none"),
    ],
)
def test_an_entry_that_fits_no_file_is_refused(write, entry, message):
    write(log=LOG, crm=CRM)
    with pytest.raises(InputError, match=message):
        run(DEALS | entry, **{"input.events": "log.csv"})


def amplitude(written, **more):
    """The keys that matter come only after the rows that a first look sees."""
    cells = [{"page": "home", "seen": True, "note": None}] * 150
    cells += [{"utm_source": "google", "utm_medium": "cpc", "shop": {"plan": "pro"}}, {"revenue": 25.5}]
    events = ["Scrolled"] * 150 + ["Page Viewed", "Purchase"]
    times = pd.date_range("2026-01-01", periods=152, freq="h")
    columns = {"amplitude_id": 1, "user_id": "a", "event_time": times, "event_type": events}
    return pd.DataFrame(columns | {"event_properties": [*map(written, cells)]} | more)


@pytest.mark.parametrize("written", [json.dumps, repr])
@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
def test_a_json_cell_gives_its_keys_as_columns(tmp_path, written, kind):
    data = amplitude(written, user_properties=written({"utm_source": "first", "utm_medium": "email"}))
    if kind != "frame":
        getattr(data, f"to_{kind}")(data := tmp_path / f"log.{kind}", index=False)
    result = attribute(data, segments="plan")
    assert credit_of(result, measure="revenue", segment="pro") == {"Paid Search": 25.5}


def test_any_json_column_serves_a_setting_that_names_its_key():
    log = amplitude(json.dumps, extra='{"it\'s": "Radio"}')
    assert credit_of(attribute(log, settings={"columns.channel": "extra.it's"})) == {"Radio": 1}


@pytest.mark.parametrize("cell", ['{"utm_source": "goo', "utm_source=google"])
def test_a_broken_json_cell_is_an_unreadable_row(tmp_path, cell):
    log = amplitude(json.dumps)
    log.loc[3, "event_properties"] = cell
    log.to_csv(path := tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match="line 5: the row has broken JSON in the column event_properties"):
        attribute(path)
    assert attribute(path, settings={"input.on_bad_rows": "quarantine"}).quarantine.line.tolist() == [5]
